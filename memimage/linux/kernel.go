// Package linux reads processes out of the RAM of an x86-64 Linux machine,
// using the symbols (kallsyms) and types (BTF) that the kernel itself carries.
package linux

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/container"
	"github.com/lodger-forensics/lodger/memimage/layout"
	"github.com/lodger-forensics/lodger/memimage/paging"
)

// ErrNotFound says that nothing in the memory looks like a running Linux kernel.
var ErrNotFound = errors.New("no Linux kernel found")

// Kernel is a Linux kernel whose tasks can be read.
type Kernel struct {
	layout.Space
	Tables *paging.Tables
	Types  layout.Types
	// Release is what `uname -r` printed.
	Release string
	// Text is the address of the kernel's first instruction.
	Text memimage.Addr
	// Note is where VMCOREINFO lies; 0 if the kernel was found by its banner.
	Note memimage.Phys
	// SymbolSource and TypeSource say where addresses and layouts came from.
	SymbolSource, TypeSource string

	note      vmcoreinfo
	symbols   map[string]memimage.Addr        // neededSymbols
	lookup    func(name string) memimage.Addr // any other; nil if there is no table
	lookedUp  sync.Map                        // what lookup gave, by name
	fields    fields
	vmemmap   memimage.Addr // the array of struct page; 0 if unknown
	noExecute bool          // the processor and kernel use the no-execute bit
	tasks     []*Task
	group     *memimage.Group[*Task] // of tasks
	problems  []string               // gaps, which count only if this kernel is the one chosen
	gaps      *memimage.Gaps
	files     sync.Map // fileKey to *File
}

// neededSymbols is the symbols that every run looks up, so that kallsyms is read once.
var neededSymbols = []string{
	"_stext", "init_task", "linux_banner", "__start_BTF", "__stop_BTF",
	"vmemmap_base", "max_pfn", "tk_core", "timekeeper_data",
}

// maxKernels bounds the candidates that get the costly part of validation.
const maxKernels = 8

// Finder looks for the kernel in stages, so that a caller can try another
// system's likely places before it searches everywhere.
type Finder struct {
	Memory      *container.Memory
	SymbolPaths []string // ISF files, folders and zips
	Gaps        *memimage.Gaps

	seen    map[string]bool
	tried   int
	damaged *Kernel // the best so far, whose task list is not whole
	failure error
}

// Likely searches where kernels allocate their VMCOREINFO while they boot.
func (f *Finder) Likely() *Kernel {
	return f.search(slices.Concat(f.Memory.ChunksIn(0, likelySpan), f.Memory.ChunksIn(highMemory, highMemory+likelySpan)))
}

// Everywhere searches the rest of memory, and then for the banner of each given ISF.
func (f *Finder) Everywhere() (*Kernel, error) {
	rest := slices.Concat(f.Memory.ChunksIn(likelySpan, highMemory), f.Memory.ChunksIn(highMemory+likelySpan, f.Memory.End()))
	if k := f.search(rest); k != nil {
		return k, nil
	}
	if f.damaged != nil {
		return f.damaged.choose(f.Gaps), nil
	}
	k, err := f.byBanner()
	switch {
	case k != nil:
		return k.choose(f.Gaps), nil
	case f.failure != nil:
		return nil, f.failure
	case err != nil:
		return nil, err
	}
	return nil, ErrNotFound
}

// search returns the first kernel with a whole task list. Notes from earlier
// boots, guests and crash files lie in memory too, and fail before that.
func (f *Finder) search(chunks []container.Chunk) *Kernel {
	if f.seen == nil {
		f.seen = map[string]bool{}
	}
	for note := range container.Search(chunks, notesIn) {
		if f.seen[note.text] || f.tried == maxKernels {
			continue
		}
		k, err := fromNote(f.Memory, note)
		if k != nil {
			f.seen[note.text] = true
			f.tried++
			err = k.load(f.SymbolPaths)
		}
		switch {
		case err == nil && k.whole():
			return k.choose(f.Gaps)
		case err == nil && (f.damaged == nil || len(k.tasks) > len(f.damaged.tasks)):
			f.damaged = k
		case err != nil && (f.failure == nil || k != nil):
			f.failure = fmt.Errorf("this is a memory image of Linux %s, but %w", note.value("OSRELEASE"), err)
		}
	}
	return nil
}

func (k *Kernel) whole() bool { return len(k.problems) == 0 }

// choose makes k the kernel of the image.
func (k *Kernel) choose(gaps *memimage.Gaps) *Kernel {
	k.gaps = gaps
	for _, problem := range k.problems {
		gaps.Addf("%s", problem)
	}
	memory := k.Tables.Memory
	// AVML leaves out blocks of zeros, so only a raw file must reach the last frame.
	if end := memimage.Phys(k.global("max_pfn")) * memimage.PageSize; memory.Format == container.FormatRaw && memory.End() < end {
		gaps.Addf("the file is cut short: it ends at %#x, and the kernel had memory up to %#x", memory.End(), end)
	}
	return k
}

// load finds symbols and types, and reads the task list.
func (k *Kernel) load(symbolPaths []string) error {
	k.readKallsyms()
	var err error
	if k.Types, err = k.readBTF(); err == nil {
		k.TypeSource = "BTF in the image"
		err = k.bind()
	}
	if err == nil || len(symbolPaths) == 0 {
		return err
	}
	table, err := k.matchingISF(symbolPaths)
	if err != nil {
		return err
	}
	k.useISF(table)
	return k.bind()
}

func (k *Kernel) bind() error {
	if err := layout.Bind(k.Types, &k.fields); err != nil {
		return fmt.Errorf("its types (%s) are of no use: %w", k.TypeSource, err)
	}
	k.vmemmap = k.findVmemmap()
	if err := k.readTasks(); err != nil {
		return err
	}
	k.noExecute = k.Tables.Lookup(k.tasks[0].Addr).Entry.Has(paging.NoExecute)
	return nil
}

// global reads a pointer-sized kernel variable; it is 0 if the symbol is unknown.
func (k *Kernel) global(name string) memimage.Addr { return k.Pointer(k.symbols[name]) }

// Banner returns the contents of /proc/version, or "".
func (k *Kernel) Banner() string { return k.CString(k.symbols["linux_banner"], maxBanner) }

// findVmemmap locates the array of struct page. Kernels built without
// KALLSYMS_ALL have no symbol for it, but the first memory section points to it.
func (k *Kernel) findVmemmap() memimage.Addr {
	if base := k.global("vmemmap_base"); base != 0 {
		return base
	}
	section := k.Pointer(k.note.symbol("mem_section"))
	return k.Follow(section, k.fields.SectionMap).Page()
}
