package cli_test

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/carving"
	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/internal/testimage"
	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/evidence"
	"github.com/lodger-forensics/lodger/plugins"
	"github.com/lodger-forensics/lodger/plugins/triage"
)

// talkativePayload is inert code with a URL and the name of a mutex after it.
func talkativePayload() []byte {
	return append(testimage.Code(2, 0, 4096), "\x00http://qzkvjwpfhg.example/a\x00OnlyOneCopy\x00"...)
}

func connectedLinuxImage(t *testing.T) string {
	at := netip.MustParseAddrPort
	program := linuxProgram("/sbin/init", 4096)
	return testenv.Write(t, "host.bin", testimage.Linux{Processes: []testimage.LinuxProcess{
		{PID: 1, Name: "init", Mappings: []testimage.Mapping{program}, Sockets: []testimage.LinuxSocket{{Local: at("0.0.0.0:22")}}},
		{
			PID: 30, Parent: 1, Name: "xkqzvwjhfp", Threads: []testimage.Thread{{ID: 31}},
			Mappings: []testimage.Mapping{program, {Start: 0x7000000, Flags: "rwx", Data: talkativePayload()}},
			Sockets:  []testimage.LinuxSocket{{Local: at("[::]:8080")}, {Local: at("192.0.2.1:50000"), Remote: at("198.51.100.7:443")}},
		},
	}}.Build().Bytes())
}

func checkNetworkEvidence(t *testing.T, f *triage.Finding, indicators, connections string, remarks ...string) {
	t.Helper()
	if got := fmt.Sprint(f.Indicators); got != indicators {
		t.Errorf("indicators: %s", got)
	}
	if got := fmt.Sprint(f.Connections); got != connections {
		t.Errorf("connections: %s", got)
	}
	if got := slices.DeleteFunc(slices.Clone(f.Evidence), func(e string) bool { return !strings.Contains(e, " looks ") }); !slices.Equal(got, remarks) {
		t.Errorf("evidence: %q", got)
	}
}

const talkativeIndicators = "{url http://qzkvjwpfhg.example/a 0x7001001 ascii false} {domain qzkvjwpfhg.example 0x7001008 ascii true}"

func TestLinuxFindingsHaveIndicatorsAndConnections(t *testing.T) {
	checkNetworkEvidence(t, serious(triageOne(t, connectedLinuxImage(t)))[0], "["+talkativeIndicators+"]",
		"[{TCPv4 192.0.2.1 50000 198.51.100.7 443 ESTABLISHED} {TCPv6 :: 8080  0 LISTEN}]",
		"the name of its process looks random", "it names a domain that looks generated: qzkvjwpfhg.example")
}

func TestWindowsFindingsHaveIndicatorsAndConnections(t *testing.T) {
	spec := windows10()
	victim := &spec.Processes[slices.IndexFunc(spec.Processes, func(p testimage.WindowsProcess) bool { return p.PID == 408 })]
	victim.Allocations = append(victim.Allocations, testimage.Private(0x7000000, testimage.ExecuteReadWrite, testimage.ExecuteReadWrite, talkativePayload()),
		testimage.PE{Bits: 64, Base: 0x20000000, Code: testimage.Code(3, 0, 4096)}.Loaded(`C:\Windows\System32\wqxzkjhvbn.dll`))
	for _, name := range []string{"OnlyOneCopy", "zkxqjvwhgf", "{69fe178f-26e7-43a9-aa7d-2b616b672dde}"} {
		victim.Handles = append(victim.Handles, testimage.Handle{Type: "Mutant", Name: name})
	}
	input := triageOne(t, testenv.Write(t, "host.raw", spec.Make().Bytes()))
	checkNetworkEvidence(t, input.Findings[slices.IndexFunc(input.Findings, coverer(408, 0x7000000))],
		"["+talkativeIndicators+" {mutex OnlyOneCopy 0x700101d ascii false} {mutex zkxqjvwhgf 0x0 handle true}]",
		"[{TCPv6 2001:db8::10 50124 2001:db8::7 8443 ESTABLISHED} {TCPv4 192.0.2.10 50123 198.51.100.7 443 ESTABLISHED}]",
		"its process has a module whose name looks random: wqxzkjhvbn.dll", "a mutex's name looks random: zkxqjvwhgf",
		"it names a domain that looks generated: qzkvjwpfhg.example")
}

func TestServersOfAConfigurationAreIndicators(t *testing.T) {
	annotate, err := triage.Indicators().Begin(&triage.Subject{Host: &plugins.Host{Evidence: &evidence.Evidence{}}})
	found := &carving.Finding{Process: &memimage.Process{}, Signals: []carving.Signal{{Weight: carving.Suspect}}}
	config := &triage.Config{Servers: []string{"CDN.example", "192.0.2.9"}, Pipe: `\\.\pipe\link`, Address: 0x40}
	specimen := &triage.Specimen{Finding: &triage.Finding{Config: config}, Found: found}
	if err = cmp.Or(err, annotate(specimen)); err != nil {
		t.Fatal(err)
	}
	checkNetworkEvidence(t, specimen.Finding,
		`[{domain cdn.example 0x40 config false} {ipv4 192.0.2.9 0x40 config false} {pipe \\.\pipe\link 0x40 config false}]`, "[]")
}

func TestSockstatListsEachThreadAndTakesPIDs(t *testing.T) {
	var got []string
	for _, r := range rows(t, connectedLinuxImage(t), "linux.sockstat", "--pids", "2", "30") {
		got = append(got, fmt.Sprintf("%v %v %v %v %v", r["TID"], r["FD"], r["Family"], r["Destination Port"], r["State"]))
	}
	if !slices.Equal(got, []string{"30 3 AF_INET6 0 LISTEN", "30 4 AF_INET 443 ESTABLISHED", "31 3 AF_INET6 0 LISTEN", "31 4 AF_INET 443 ESTABLISHED"}) {
		t.Errorf("%q", got)
	}
}
