package windows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/internal/testimage"
	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/winuser"
)

func TestBrokenProcessListLosesNoProcess(t *testing.T) {
	const links = "_EPROCESS.ActiveProcessLinks"
	for name, damage := range map[string]func(m *testimage.WindowsImage){
		"a wild link": func(m *testimage.WindowsImage) { m.Put(m.Member(m.Process[416], links), 8, 0xffffdead00000000) },
		"a loop": func(m *testimage.WindowsImage) {
			m.Put(m.Member(m.Process[432], links), 8, m.Member(m.Process[408], links))
		},
		"a short cut": func(m *testimage.WindowsImage) {
			m.Put(m.Member(m.Process[408], links), 8, m.Member(m.Process[440], links))
		},
		"System cut off": func(m *testimage.WindowsImage) { m.Put(m.Member(m.Process[4], links), 8, 0) },
		"both ways": func(m *testimage.WindowsImage) {
			m.Put(m.Member(m.Process[408], links), 8, 0)
			m.Put(m.Member(m.Process[448], links)+8, 8, 0)
		},
	} {
		machine := windows10().Populate(9, 0).Make()
		damage(machine)
		k := mustOpen(t, machine.Bytes(), nil)
		if gaps := fmt.Sprint(k.gaps.List()); len(k.Processes()) != 10 || !strings.Contains(gaps, "the process list breaks after pid") {
			t.Errorf("%s: %d processes; %s", name, len(k.Processes()), gaps)
		}
		for _, p := range k.Models() {
			if p.Unlinked {
				t.Errorf("%s: damage makes pid %d look hidden", name, p.PID)
			}
		}
	}
}

func TestMemoryWithoutAVADIsStillARegion(t *testing.T) {
	spec := windows10().Populate(1, 0)
	hidden := testimage.Private(0x3000000, testimage.ReadWrite, testimage.ExecuteRead, testimage.Code(1, 0, 8192))
	hidden.NoVAD = true
	spec.Processes[0].Allocations = append(spec.Processes[0].Allocations, hidden)
	region := processOf(t, mustOpen(t, spec.Make().Bytes(), nil), 400).Model().RegionAt(0x3000000)
	if region == nil || region.Size() != 8192 || region.Label != memimage.Undescribed {
		t.Errorf("%+v", region)
	}
}

func TestVADLostToDamageIsAGap(t *testing.T) {
	machine := windows10().Populate(9, 0).Make()
	last := slices.MaxFunc(processOf(t, mustOpen(t, machine.Bytes(), nil), 416).VADs(), func(a, b VAD) int { return cmp.Compare(a.Start, b.Start) })
	root := machine.Get(machine.Member(machine.Process[416], "_EPROCESS.VadRoot"), 8)
	machine.Put(machine.Member(root, "_MMVAD_SHORT.VadNode.Right"), 8, 0xffffdead00000000)
	k := mustOpen(t, machine.Bytes(), nil)
	vad := processOf(t, k, 416).VADAt(last.Start)
	if gaps := fmt.Sprint(k.gaps.List()); vad != nil || !strings.Contains(gaps, "pid 416: its VAD tree is damaged") {
		t.Error(vad, gaps)
	}
}

func TestCutOffImageIsIncomplete(t *testing.T) {
	k := mustOpen(t, windows10().Populate(3, 0).Make().Bytes()[:8<<20], nil)
	if gaps := fmt.Sprint(k.gaps.List()); len(k.Processes()) != 4 || !strings.Contains(gaps, "cut short") {
		t.Error(gaps)
	}
}

func FuzzKernel(f *testing.F) {
	var damagers []*testimage.Damager
	for _, l := range []Layout{nearest(Layouts(), 64, 19041, "")[0], nearest(Layouts(), 32, 2600, "")[0]} {
		damagers = append(damagers, testimage.NewDamager(machineFor(l).Populate(4, 6).Make().BitmapDump()))
	}
	for seed := range uint64(100) {
		f.Add(testenv.Noise(testenv.Random(seed), 10*int(seed)+int(seed)%2))
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		damagers[len(script)%2].With(script, func(image []byte) {
			k, err := open(image, nil)
			if err != nil {
				return
			}
			if len(k.Processes()) < 5 && !k.gaps.Any() {
				t.Errorf("%d processes, and no gap", len(k.Processes()))
			}
			walkEverything(k)
		})
	})
}

func walkEverything(k *Kernel) {
	for _, p := range k.Models() {
		for i := range p.Regions {
			for run := range p.Memory.Runs(&p.Regions[i]) {
				p.Memory.Page(run.Start)
				p.Memory.Original(run.Start)
			}
		}
	}
	for _, p := range k.ScanProcesses() {
		for _, h := range p.Handles() {
			k.Name(h)
		}
		for _, peb := range p.PEBs(p.Memory()) {
			peb.Environment()
			peb.Modules(winuser.InitOrder)
		}
		for range p.Memory().Mappings {
		}
		p.Session()
	}
	k.ScanThreads()
	k.ScanFiles()
	k.ScanMutants()
	k.ScanDrivers()
	k.ScanSockets(true)
	k.Drivers()
	k.DebuggerBlocks()
}
