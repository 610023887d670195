package linux

import (
	"strings"

	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/layout"
)

// Bits of vm_flags, from include/linux/mm.h.
const (
	vmRead, vmWrite, vmExecute = 0x1, 0x2, 0x4
	vmMayShare                 = 0x80
	vmIO, vmRawFrames          = 0x4000, 0x400

	maxAreaName = 80 // ANON_VMA_NAME_MAX_LEN
)

// Area is one line of /proc/PID/maps.
type Area struct {
	memimage.Range
	Protection memimage.Protection
	Shared     bool
	Offset     uint64 // within File
	File       *File  // nil for anonymous memory
	Label      string // such as "[heap]"

	anonymous, special, device bool
}

// Name returns the path or label, as /proc/PID/maps shows it.
func (a *Area) Name() string {
	if a.File != nil {
		return a.File.Shown()
	}
	return a.Label
}

// Areas returns the task's mappings in order of address.
func (t *Task) Areas() []Area {
	if t.mm == 0 {
		if !t.KernelThread && !t.exiting {
			t.kernel.gaps.Addf("pid %d: its address space cannot be read", t.PID)
		}
		return nil
	}
	k, mm, root := t.kernel, t.kernel.At(t.mm), t.root()
	var areas []Area
	found, cut := share(t, memimage.RegionQuota, func(t *Task, limit int) ([]memimage.Addr, int) { return k.areasOf(t.owner().mm, limit) })
	for _, addr := range found {
		if area, ok := k.area(k.At(addr), mm, root); ok {
			areas = append(areas, area)
		}
	}
	areas, _ = memimage.Disjoint(areas, func(a Area) memimage.Range { return a.Range })
	switch count := mm.Uint(k.fields.MM.Count); {
	case cut:
	case mm.Failed || len(areas) == 0 && count == 0: // a live process has a mapping
		k.gaps.Addf("pid %d: its address space cannot be read", t.PID)
	case count != uint64(len(areas)):
		k.gaps.Addf("pid %d: %d mappings could be read where the kernel counts %d", t.PID, len(areas), count)
	}
	return areas
}

func (k *Kernel) area(o, mm *layout.Object, root place) (Area, bool) {
	f := &k.fields.Area
	flags := o.Uint(f.Flags)
	area := Area{
		Range: memimage.Range{Start: o.Pointer(f.Start), End: o.Pointer(f.End)}, Protection: memimage.NoAccess,
		Shared: flags&vmMayShare != 0, anonymous: o.Pointer(f.Operations) == 0, device: flags&(vmIO|vmRawFrames) != 0,
	}
	for i, access := range [...]memimage.Protection{memimage.Read, memimage.Write, memimage.Execute} {
		if flags&[...]uint64{vmRead, vmWrite, vmExecute}[i] != 0 {
			area.Protection |= access
		}
	}
	if o.Pointer(f.MM) != mm.Addr || o.Failed || area.Start.Offset()|area.End.Offset() != 0 || inKernel(area.End) {
		return area, false
	}
	if file := o.Pointer(f.File); file != 0 {
		area.File, area.Offset = k.file(file, root), o.Uint(f.Page)*memimage.PageSize
	} else {
		area.Label, area.special = k.label(area, o, mm)
	}
	return area, true
}

// label names an area without a file, in the order that fs/proc/task_mmu.c does.
func (k *Kernel) label(area Area, o, mm *layout.Object) (label string, special bool) {
	f := &k.fields
	if !area.anonymous {
		if name := k.CString(k.Follow(o.Addr, f.Area.PrivateData, f.Area.SpecialName), maxAreaName); strings.HasPrefix(name, "[") {
			return name, true
		}
		if area.Start == mm.Pointer(f.MM.VDSO) {
			return "[vdso]", true
		}
	}
	switch stack := mm.Pointer(f.MM.Stack); {
	case area.Start < mm.Pointer(f.MM.HeapEnd) && area.End > mm.Pointer(f.MM.HeapStart):
		return "[heap]", false
	case area.Start <= stack && area.End >= stack:
		return "[stack]", false
	}
	if name := o.Pointer(f.Area.Name); name != 0 {
		return "[anon:" + k.CString(name.Add(f.Area.NameText.Size), maxAreaName) + "]", false
	}
	return "", false
}
