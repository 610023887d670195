//go:build unix

package cli_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/internal/raw"
	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/internal/testimage"
)

// withinCaps runs triage and every plugin that applies, and checks that the injected region is found.
func withinCaps(t *testing.T, path string) {
	runtime.GC() // what other tests left is not to count
	capped(t.Name(), func() {
		if input := triageOne(t, path); len(serious(input)) != 1 || !input.Complete {
			t.Errorf("%q; gaps %q", findingPlaces(input), input.Gaps)
		}
		runEveryPlugin(t, path)
	})
}

func TestHugeImageWithTerabytesReserved(t *testing.T) {
	const base, size = 1 << 44, 8 << 40
	spec := windows10()
	spec.Size, spec.First = 64<<30, 60<<30
	reserved := testimage.Private(base, testimage.ExecuteReadWrite, testimage.ExecuteReadWrite, testimage.Code(5, 0, 8192))
	spec.Processes[2].Allocations = append(spec.Processes[2].Allocations, reserved)
	machine := spec.Make()
	// The builder has no way to reserve without committing, so the last VAD is lengthened in place.
	follow := func(addr uint64, member string) uint64 { return machine.Get(machine.Member(addr, member), 8) }
	const right = "_MMVAD_SHORT.VadNode.Right"
	vad := follow(machine.Process[416], "_EPROCESS.VadRoot")
	for follow(vad, right) != 0 {
		vad = follow(vad, right)
	}
	machine.Put(machine.Member(vad, "_MMVAD_SHORT.EndingVpn"), 4, (base+size)/testimage.Page%(1<<32)-1)
	path := filepath.Join(t.TempDir(), "host.raw")
	if err := machine.Save(path); err != nil {
		t.Fatal(err)
	}
	if runtime.GOARCH == "arm64" && strings.Contains(run("info", path).err, "cannot allocate memory") {
		t.Skip("qemu-user cannot map a file of 32 GB or more")
	}
	if got := column(rows(t, path, "windows.vadinfo", "--address", fmt.Sprint(base)), "End VPN"); fmt.Sprint(got) != fmt.Sprint([]int{base + size - 1}) {
		t.Fatal(got)
	}
	withinCaps(t, path)
}

func TestLinuxProcessWithTerabytesReserved(t *testing.T) {
	const end, size = 0x7002000, 16 << 40
	process := coredProcess()
	process.Threads = nil
	image := testimage.Linux{Processes: []testimage.LinuxProcess{process}}.Build().Bytes()
	before, after := make(raw.Bytes, 8), make(raw.Bytes, 8)
	before.Put(0, 8, end)
	after.Put(0, 8, end+size)
	path := testenv.Write(t, "host.raw", bytes.ReplaceAll(image, before, after))
	if got := column(rows(t, path, "linux.proc.Maps"), "End"); got[2] != fmt.Sprint(end+size) {
		t.Fatal(got)
	}
	withinCaps(t, path)
}

// BenchmarkTriageBySize shows how time grows with ten times the processes, and ten times the regions in each.
func BenchmarkTriageBySize(b *testing.B) {
	for _, size := range [][2]int{{20, 100}, {200, 100}, {20, 1000}} {
		spec := windowsOfBuild(64, 19041, testimage.FourLevel).Populate(size[0], size[1])
		spec.Size = uint64(size[0]*size[1]) << 14
		path := filepath.Join(b.TempDir(), "host.raw")
		if err := spec.Make().Save(path); err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprintf("%d processes of %d regions", size[0], size[1]), func(b *testing.B) {
			start := cpuTime()
			for b.Loop() {
				run("triage", path, "-r", "json")
			}
			b.ReportMetric((cpuTime()-start).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}
