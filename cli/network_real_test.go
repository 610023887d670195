package cli_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gopacket/gopacket/pcapgo"

	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/container"
)

// networkGuest returns the RAM, and another file, of the guest that make-linux-image.sh captured with WORKLOAD=network.
func networkGuest(t *testing.T, name string) (image, file string) {
	return testenv.GuestFile(t, "network", "linux.raw"), testenv.GuestFile(t, "network", name)
}

// procEnd respells an end as /proc/net has it: words of the address in little-endian hexadecimal, and the port.
func procEnd(end string) string {
	words, port, _ := strings.Cut(end, ":")
	address, _ := hex.DecodeString(words)
	for word := range slices.Chunk(address, 4) {
		slices.Reverse(word)
	}
	ip, _ := netip.AddrFromSlice(address)
	number, _ := strconv.ParseUint(port, 16, 16)
	return fmt.Sprint(ip, " ", number)
}

func TestSockstatEqualsTheGuestsListing(t *testing.T) {
	image, truth := networkGuest(t, "truth.txt")
	listed := sections(t, testenv.Guest{Folder: filepath.Dir(truth)})
	got, want := map[string]bool{}, map[string]bool{}
	for table, kind := range map[string]string{"tcp": "STREAM", "tcp6": "STREAM", "udp": "DGRAM", "udp6": "DGRAM", "raw": "RAW", "raw6": "RAW"} {
		for _, line := range listed["/proc/net/"+table][1:] {
			if f := strings.Fields(line); f[9] != "0" { // one without an inode is open nowhere
				want[fmt.Sprint(kind, " ", procEnd(f[1]), " ", procEnd(f[2]), " ", f[3] == "0A")] = true
			}
		}
	}
	for _, line := range listed["/proc/net/unix"][1:] {
		f := append(strings.Fields(line), "<nil>")
		want[f[6]+" "+f[7]] = true
	}
	for _, r := range rows(t, image, "linux.sockstat") {
		switch {
		case r["TID"] != r["PID"]: // the fixture's thread is in another namespace
		case r["Family"] == "AF_UNIX":
			got[fmt.Sprintf("%v %v", r["Source Port"], r["Source Addr"])] = true
		case r["Family"] == "AF_INET" || r["Family"] == "AF_INET6":
			got[fmt.Sprintf("%v %v %v %v %v %v", r["Type"], r["Source Addr"], r["Source Port"], r["Destination Addr"], r["Destination Port"], r["State"] == "LISTEN")] = true
		}
	}
	if !maps.Equal(got, want) || len(want) < 20 {
		t.Errorf("%q\nwant %q", slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
	}
}

func pcapFrames(t *testing.T, path string) (frames [][]byte) {
	reader, err := pcapgo.NewReader(bytes.NewReader(testenv.Read(t, path)))
	if err != nil {
		t.Fatal(err)
	}
	for {
		frame, _, err := reader.ReadPacketData()
		if errors.Is(err, io.EOF) {
			return frames
		} else if err != nil {
			t.Fatal(path, err)
		}
		frames = append(frames, frame)
	}
}

func TestNetcarveRecoversWhatCrossedTheWire(t *testing.T) {
	const ethernetSize, ip4, ip6 = 14, "\x08\x00", "\x86\xdd"
	image, wire := networkGuest(t, "wire.pcap")
	out := t.TempDir()
	flows, capture := fmt.Sprint(rows(t, image, "-o", out, "netcarve")), filepath.Join(out, "netcarve.pcap")
	if !strings.Contains(flows, "HTTP Hosts:loopback.lodger.test") || strings.Contains(flows, "192.168.") {
		t.Error(flows)
	}
	ram, err := container.Open(image, &memimage.Gaps{})
	if err != nil {
		t.Fatal(err)
	}
	defer ram.Close()
	carved, recovered := pcapFrames(t, capture), 0
	for _, frame := range pcapFrames(t, wire) {
		kind, packet := string(frame[ethernetSize-2:ethernetSize]), frame[ethernetSize:]
		// Of a packet whose payload was overwritten, the headers are left.
		headers := packet[:min(len(packet), 48)]
		switch {
		case kind != ip4 && kind != ip6:
		case slices.ContainsFunc(carved, func(c []byte) bool { return bytes.Equal(c, packet) }):
			recovered++
		case slices.ContainsFunc(carved, func(c []byte) bool { return bytes.HasPrefix(packet, c) }):
			if bytes.Contains(ram.Data, packet) {
				t.Errorf("%x is whole in RAM, and was carved in part", headers)
			}
		case kind == ip4 && bytes.Contains(ram.Data, headers) || bytes.Contains(ram.Data, packet):
			t.Errorf("%x is in RAM, and was not carved", headers)
		}
	}
	if t.Logf("%d packets recovered", recovered); recovered < 10 {
		t.Error("that is too few")
	}
	if _, err := exec.LookPath("tshark"); err != nil {
		t.Skip("tshark is not installed")
	}
	tshark := exec.Command("tshark", "-r", capture, "-T", "fields", "-e", "http.host")
	tshark.Env = append(os.Environ(), "HOME="+out)
	if shown, err := tshark.Output(); err != nil || bytes.Count(shown, []byte("\n")) != len(carved) || !bytes.Contains(shown, []byte("loopback.lodger.test")) {
		t.Errorf("tshark: %q, %v", shown, err)
	}
}
