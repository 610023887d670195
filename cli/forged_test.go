//go:build unix

package cli_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/internal/testimage"
	"github.com/lodger-forensics/lodger/plugins/triage"
)

// Each forged image has a crowd of processes that share one address space, in which
// one page of code is mapped over and over. The process with sound structures comes last.
const crowd, vastBase, soundPID = 500, 1 << 32, 40000

// mapEverywhere fills the vast range with the page that is at its start.
func mapEverywhere(space *testimage.Space, vast uint64) {
	entry := space.Entry(vastBase, 0).U64(0)
	for addr := uint64(vastBase); addr < vastBase+vast; addr += testimage.Page {
		space.Set(addr, entry)
	}
}

func forgedLinux(vast uint64) []byte {
	spec, code := testimage.Linux{Maple: true}, testimage.Code(3, 0, testimage.Page)
	spec.Processes = append(spec.Processes, testimage.LinuxProcess{PID: 1, Name: "vast", Mappings: []testimage.Mapping{{Start: vastBase, Flags: "rwx", Data: code}}})
	for pid := range uint64(crowd) {
		spec.Processes = append(spec.Processes, testimage.LinuxProcess{PID: 100 + pid, Parent: 1, Name: "copy"})
	}
	sound := coredProcess()
	sound.PID, sound.Threads, spec.Size = soundPID, nil, 48<<20
	spec.Processes = append(spec.Processes, sound)
	m := spec.Build()
	follow := func(addr uint64, member string) uint64 { return m.Get(m.Member(addr, member), 8) }
	mm := follow(m.Tasks[1], "task_struct.mm")
	leaf := follow(follow(mm, "mm_struct.mm_mt.ma_root")&^0xff, "maple_arange_64.slot") &^ 0xff
	m.Put(m.Member(m.Get(m.Member(leaf, "maple_range_64.slot")+8, 8), "vm_area_struct.vm_end"), 8, vastBase+vast)
	mapEverywhere(&testimage.Space{RAM: m.RAM, Paging: m.Paging, Root: m.Physical(follow(mm, "mm_struct.pgd"))}, vast)
	for pid := range uint64(crowd) {
		m.Put(m.Member(m.Tasks[100+pid], "task_struct.mm"), 8, mm)
	}
	return m.Bytes()
}

func forgedWindows(vast uint64) []byte {
	spec, code := windows10(), testimage.Code(3, 0, testimage.Page)
	spec.Processes[0].Allocations = append(spec.Processes[0].Allocations, testimage.Private(vastBase, testimage.ExecuteRead, testimage.ExecuteRead, code))
	for n := range uint64(crowd) {
		spec.Processes = append(spec.Processes, testimage.WindowsProcess{PID: 1000 + 4*n, Parent: 4, Name: "copy.exe"})
	}
	sound := testimage.Ordinary(64, soundPID, 4, "sound.exe")
	sound.Allocations, spec.Size = append(sound.Allocations, injected), 48<<20
	spec.Processes = append(spec.Processes, sound)
	m := spec.Make()
	follow := func(addr uint64, member string) uint64 { return m.Get(m.Member(addr, member), 8) }
	const root, tree = "_EPROCESS.Pcb.DirectoryTableBase", "_EPROCESS.VadRoot"
	vad := follow(m.Process[400], tree)
	for start := func() uint64 { return m.Get(m.Member(vad, "_MMVAD_SHORT.StartingVpn"), 4) * testimage.Page }; start() != vastBase; {
		vad = follow(vad, "_MMVAD_SHORT.VadNode."+map[bool]string{true: "Right", false: "Left"}[start() < vastBase])
	}
	m.Put(m.Member(vad, "_MMVAD_SHORT.EndingVpn"), 4, (vastBase+vast)/testimage.Page-1)
	mapEverywhere(&testimage.Space{RAM: m.RAM, Paging: m.Paging, Root: follow(m.Process[400], root) &^ (testimage.Page - 1)}, vast)
	for n := range uint64(crowd) {
		for _, member := range []string{root, tree} {
			m.Put(m.Member(m.Process[1000+4*n], member), 8, follow(m.Process[400], member))
		}
	}
	return m.Bytes()
}

func TestForgedCrowdCannotStallOrHideAProcess(t *testing.T) {
	for system, forge := range map[string]func(uint64) []byte{"Linux": forgedLinux, "Windows": forgedWindows} {
		for quota, vast := range map[string]uint64{"address space": 1 << 30, "suspect memory": 8 << 20} {
			path := testenv.Write(t, "host.raw", forge(vast))
			runtime.GC() // what other tests left is not to count
			capped(system+", "+quota, func() {
				input := triageOne(t, path)
				if input.Processes <= crowd || input.Complete || !strings.Contains(fmt.Sprint(input.Gaps), "only part of its "+quota) ||
					!slices.ContainsFunc(serious(input), func(f *triage.Finding) bool { return *f.PID == soundPID }) {
					t.Errorf("%s: %d processes, %q; gaps %.500q", system, input.Processes, findingPlaces(input), fmt.Sprint(input.Gaps))
				}
				runEveryPlugin(t, path)
			})
		}
	}
}
