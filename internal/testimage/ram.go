// Package testimage builds small inert memory images and dumps for tests. It
// shares only internal/raw with the readers, so that the two do not agree by construction.
package testimage

import (
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/lodger-forensics/lodger/internal/raw"
)

// Page is the size of a page.
const Page = 4096

// RAM is sparse physical memory.
type RAM struct {
	Size  uint64
	Next  uint64 // the frame that Alloc hands out next
	pages map[uint64]raw.Bytes
}

// NewRAM returns empty memory whose first MiB is left alone, as firmware has it.
func NewRAM(size uint64) *RAM { return &RAM{Size: size, Next: 1 << 20, pages: map[uint64]raw.Bytes{}} }

// Alloc returns the address of n unused frames.
func (r *RAM) Alloc(n uint64) uint64 {
	if r.Next += n * Page; r.Next > r.Size {
		panic("testimage: out of RAM")
	}
	return r.Next - n*Page
}

// At returns the rest of the page from addr on, for reading and writing.
func (r *RAM) At(addr uint64) raw.Bytes {
	if r.pages[addr/Page] == nil {
		r.pages[addr/Page] = make([]byte, Page)
	}
	return r.pages[addr/Page][addr%Page:]
}

// Write stores data at a physical address.
func (r *RAM) Write(addr uint64, data []byte) { scatter(addr, data, r.At) }

func scatter(addr uint64, data []byte, at func(uint64) raw.Bytes) {
	for len(data) > 0 {
		n := copy(at(addr), data)
		addr, data = addr+uint64(n), data[n:]
	}
}

// Frames returns the numbers of the frames in use, in order.
func (r *RAM) Frames() []uint64 { return slices.Sorted(maps.Keys(r.pages)) }

// Bytes returns the memory as a raw image.
func (r *RAM) Bytes() []byte {
	image := make([]byte, r.Size)
	for frame, page := range r.pages {
		copy(image[frame*Page:], page)
	}
	return image
}

// Save writes the memory as a sparse raw image.
func (r *RAM) Save(path string) error { return r.SaveWithout(path, Extent{}) }

// SaveWithout leaves a hole out of the file, so that what lies above it moves down.
func (r *RAM) SaveWithout(path string, hole Extent) error {
	offset := func(addr uint64) int64 {
		if addr >= hole.End {
			addr -= hole.End - hole.Start
		}
		return int64(addr)
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	for _, frame := range r.Frames() {
		if _, err := file.WriteAt(r.pages[frame], offset(frame*Page)); err != nil {
			return errors.Join(err, file.Close())
		}
	}
	return errors.Join(file.Truncate(offset(r.Size)), file.Close())
}

// Paging is a shape of page tables.
type Paging struct {
	EntrySize uint64
	Shifts    []uint64 // from the root down
}

// The shapes.
var (
	X86       = Paging{4, []uint64{22, 12}}
	PAE       = Paging{8, []uint64{30, 21, 12}}
	FourLevel = Paging{8, []uint64{39, 30, 21, 12}}
	FiveLevel = Paging{8, []uint64{48, 39, 30, 21, 12}}
)

// Bits of a page-table entry.
const (
	Present, Writable, UserMode, Accessed, Dirty, LargePage = 1, 2, 4, 0x20, 0x40, 0x80

	NoExecute = 1 << 63
	frameMask = 1<<52 - Page
)

// Space is an address space under construction.
type Space struct {
	*RAM
	Paging
	Root uint64
}

// NewSpace returns an empty address space.
func (r *RAM) NewSpace(paging Paging) *Space { return &Space{r, paging, r.Alloc(1)} }

// Entry returns the entry for addr so many levels above the last, making the tables that lead to it.
func (s *Space) Entry(addr uint64, above int) raw.Bytes {
	table := s.Root
	for level := 0; ; level++ {
		entry := s.At(table + addr>>s.Shifts[level]%(Page/s.EntrySize)*s.EntrySize)[:s.EntrySize]
		if level == len(s.Shifts)-1-above {
			return entry
		}
		if entry.Uint(0, s.EntrySize) == 0 {
			flags := uint64(Present | Writable | UserMode | Accessed | Dirty)
			if s.Shifts[0] == 30 && level == 0 {
				flags = Present // PAE's top entries have no other bits
			}
			entry.Put(0, s.EntrySize, s.Alloc(1)|flags)
		}
		table = entry.Uint(0, s.EntrySize) & frameMask
	}
}

// Set stores the last-level entry for addr.
func (s *Space) Set(addr, entry uint64) { s.Entry(addr, 0).Put(0, s.EntrySize, entry) }

// Physical returns the frame behind addr, mapping a new writable one if there is none.
func (s *Space) Physical(addr uint64) uint64 {
	if large := s.Entry(addr, 1).Uint(0, s.EntrySize); large&(Present|LargePage) == Present|LargePage {
		return large&frameMask + addr%(1<<s.Shifts[len(s.Shifts)-2])
	}
	if s.Entry(addr, 0).Uint(0, s.EntrySize) == 0 {
		s.Set(addr, s.Alloc(1)|Present|Writable|Accessed|NoExecute)
	}
	return s.Entry(addr, 0).Uint(0, s.EntrySize)&frameMask + addr%Page
}

// Store writes data at a virtual address.
func (s *Space) Store(addr uint64, data []byte) {
	scatter(addr, data, func(addr uint64) raw.Bytes { return s.At(s.Physical(addr)) })
}

// Put writes the low size bytes of value at a virtual address.
func (s *Space) Put(addr, size, value uint64) {
	encoded := make(raw.Bytes, size)
	encoded.Put(0, size, value)
	s.Store(addr, encoded)
}

// Get reads a value that does not cross a page.
func (s *Space) Get(addr, size uint64) uint64 { return s.At(s.Physical(addr)).Uint(0, size) }

// Link makes a circular doubly linked list of nodes, the first of which is its head.
func (s *Space) Link(pointerSize uint64, nodes ...uint64) {
	for i, node := range nodes {
		s.Put(node, pointerSize, nodes[(i+1)%len(nodes)])
		s.Put(node+pointerSize, pointerSize, nodes[(i+len(nodes)-1)%len(nodes)])
	}
}
