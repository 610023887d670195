package linux

import (
	"cmp"
	"fmt"

	"github.com/lodger-forensics/lodger/internal/parallel"
	"github.com/lodger-forensics/lodger/memimage"
)

// Processes returns every process in the shared model.
func (k *Kernel) Processes() []*memimage.Process {
	return parallel.Map(k.tasks, (*Task).Process)
}

// Process returns the task's process in the shared model.
func (t *Task) Process() *memimage.Process {
	p := &memimage.Process{PID: t.PID, ParentPID: t.ParentPID, Name: t.Name, Bits: 64}
	owner := t.owner()
	for _, thread := range append([]*Task{t}, t.Threads()...) {
		if thread.mm == 0 {
			continue
		}
		registers, bits := thread.userRegisters()
		if p.Threads = append(p.Threads, registers); len(p.Threads) == 1 {
			p.Bits = cmp.Or(bits, 64)
		}
	}
	areas := owner.Areas()
	p.Memory = owner.Memory(areas)
	p.CommandLine, _ = owner.CommandLine()
	if who, known := t.Credentials(); known {
		p.User = fmt.Sprint("uid ", who.UID)
	}
	p.Container = owner.container()
	p.Regions = make([]memimage.Region, len(areas))
	for i := range areas {
		p.Regions[i] = areas[i].Region()
	}
	if program := owner.Executable(); program != nil {
		p.Path, p.Modules = program.Path, owner.preloaded(p, program)
	}
	return p
}

// Region returns the area in the shared model.
func (a *Area) Region() memimage.Region {
	region := memimage.Region{Range: a.Range, Kind: memimage.Private, Offset: a.Offset, Label: a.Label, Current: a.Protection}
	switch {
	case a.anonymous:
	case a.special || a.File == nil || a.device:
		region.Kind = memimage.System
	default:
		region.Kind, region.File = memimage.Mapped, &a.File.File
	}
	return region
}
