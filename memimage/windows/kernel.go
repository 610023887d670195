// Package windows reads processes out of the RAM of a Windows machine, from XP
// to 11, with no symbols. Kernel globals are reached through exports and scanning.
package windows

import (
	"errors"
	"fmt"
	"sync"

	"github.com/lodger-forensics/lodger/internal/pe"
	"github.com/lodger-forensics/lodger/internal/raw"
	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/layout"
	"github.com/lodger-forensics/lodger/memimage/paging"
	"github.com/lodger-forensics/lodger/memimage/winuser"
)

// ErrNotFound says that no page tables in the memory lead to a Windows kernel.
var ErrNotFound = errors.New("no Windows kernel found")

// Kernel is a Windows kernel whose processes can be read.
type Kernel struct {
	winuser.Space // the kernel's half of memory
	Tables        *paging.Tables
	Image         pe.Image
	Base          memimage.Addr
	Build         uint64 // 0 if it cannot be read
	GUID          string // of its PDB; "" if it cannot be read
	Age           uint64
	// Warnings name what was given and could not be used.
	Warnings []string

	fields    fields
	origin    origin
	format    entryFormat
	pageFiles []raw.Bytes
	gaps      *memimage.Gaps

	system    memimage.Addr // the System process
	processes []*Process
	covered   bool // the list of processes hides none behind damage

	// The layouts of threads and VADs are settled when they are first needed.
	threadBallot          *ballot
	threadsOnce, vadsOnce sync.Once
	types                 func() *objectTypes
	commonMappings        func() map[memimage.Addr][]Mapping
	everywhere, inUse     func() *pool
	files                 sync.Map // control area to *memimage.File
}

func (f *Finder) newKernel(tables *paging.Tables, base memimage.Addr, image pe.Image) *Kernel {
	k := &Kernel{Tables: tables, Image: image, Base: base, pageFiles: f.PageFiles, gaps: &memimage.Gaps{}}
	k.format = plainFormat(tables.Mode)
	tables.Absent = k.absentTable
	k.Space = winuser.In(k.memory(tables.Root, nil), image.Bits)
	k.Image, _ = memimage.OpenPE(k, base)
	k.commonMappings = sync.OnceValue(k.readCommonMappings)
	k.types = sync.OnceValue(k.readTypes)
	k.everywhere = sync.OnceValue(func() *pool { return k.scanPool(true) })
	k.inUse = sync.OnceValue(func() *pool { return k.scanPool(false) })
	return k
}

// load identifies the kernel, settles the layout of its processes, and lists them.
func (k *Kernel) load(f *Finder) error {
	k.GUID, k.Age = k.Image.PDB()
	const sharedBuild = 0x260 // KUSER_SHARED_DATA.NtBuildNumber, since Windows 10
	if k.Build = k.Uint(k.Export("NtBuildNumber"), layout.Field{Size: 2}); k.Build == 0 {
		k.Build = k.Uint(k.SharedData(), layout.Field{Offset: sharedBuild, Size: 2})
	}
	if k.system = k.findSystem(); k.system == 0 {
		return errors.New("its System process cannot be read; the image is damaged or cut short")
	}
	k.chooseLayout(f.layouts(), f.SymbolPaths)
	if err := k.settleProcesses(); err != nil {
		return err
	}
	// The root that was found may be that of a process which is about to end. System's lasts.
	if system := k.ProcessAt(k.system); system != nil && system.mapsKernel() {
		k.Tables.Root = system.root
		k.Space = winuser.In(k.memory(system.root, nil), k.Image.Bits)
	}
	if k.readProcesses(); len(k.processes) == 0 {
		return errors.New("its process list is empty or unreadable; the image is damaged or cut short")
	}
	return nil
}

// Export returns the address of one of the kernel's exports, or 0.
func (k *Kernel) Export(name string) memimage.Addr {
	if rva := k.Image.Lookup(name); rva != 0 {
		return k.Base.Add(rva)
	}
	return 0
}

// SharedData returns the fixed address of KUSER_SHARED_DATA.
func (k *Kernel) SharedData() memimage.Addr {
	if k.PointerSize == 4 {
		return 0xffdf0000
	}
	return 0xfffff78000000000
}

// Major returns the major version of Windows NT.
func (k *Kernel) Major() uint64 { return k.Uint(k.SharedData(), layout.Field{Offset: 0x26c, Size: 4}) }

// inKernel reports whether an address lies in the kernel's half.
func (k *Kernel) inKernel(addr memimage.Addr) bool {
	return addr>>(8*k.PointerSize-1) == 1 && k.Tables.Mode.Canonical(addr) == addr
}

func (k *Kernel) inImage(addr memimage.Addr) bool { return uint64(addr-k.Base) < k.Image.ImageSize }

// maxData is several times the writable data of any kernel.
const maxData = 16 << 20

// globals yields the address and value of each non-zero word of the kernel's writable sections.
func (k *Kernel) globals(yield func(addr, value memimage.Addr) bool) {
	budget := uint64(maxData)
	for _, section := range k.Image.Sections {
		if !section.Writable() {
			continue
		}
		size := min(section.Size, budget)
		budget -= size
		for addr := range memimage.Span(k.Base.Add(section.RVA), size).Pages {
			page, _ := k.Page(addr)
			for at := uint64(0); at < uint64(len(page)); at += k.PointerSize {
				if value := raw.Bytes(page).Uint(at, k.PointerSize); value != 0 && !yield(addr.Add(at), memimage.Addr(value)) {
					return
				}
			}
		}
	}
}

// findSystem returns the System process. If the exports are paged out, the
// variable is still there: it points to a process that has "System" for a name.
func (k *Kernel) findSystem() memimage.Addr {
	if system := k.Pointer(k.Export("PsInitialSystemProcess")); k.isObject(system, processObject) {
		return system
	}
	for _, value := range k.globals {
		if k.isObject(value, processObject) && !k.inImage(value) && containsAligned(memimage.Bytes(k, value, maxStructure), "System\x00") {
			return value
		}
	}
	return 0
}

// Drivers walks the list of loaded kernel modules.
func (k *Kernel) Drivers() []winuser.Entry {
	head := k.Export("PsLoadedModuleList")
	if head == 0 {
		// Before Windows 10 it is not exported, but its first entry is the kernel itself.
		for addr, first := range k.globals {
			if k.inKernel(first) && k.Follow(first, k.Word(1)) == addr && k.EntryBase(first) == k.Base {
				head = addr
				break
			}
		}
	}
	list := k.EntryList(head, winuser.LoadOrder, winuser.MaxModules)
	if !list.Whole {
		k.gaps.Addf("the list of drivers is damaged or cannot be found; try windows.modscan")
	}
	return k.Entries(list)
}

func (k *Kernel) describe(err error) error {
	return fmt.Errorf("this is a memory image of Windows build %d, but %w", k.Build, err)
}
