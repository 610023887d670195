// Package paging walks x86 page tables. It knows what the processor knows;
// entries that are not present mean something only to the operating system.
package paging

import (
	"encoding/binary"
	"iter"

	"github.com/lodger-forensics/lodger/internal/raw"
	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/container"
)

// Entry is a page-table entry.
type Entry uint64

// Bits of a present entry (Intel SDM volume 3, chapter 4).
const (
	Present   Entry = 1 << 0
	Writable  Entry = 1 << 1
	User      Entry = 1 << 2
	Dirty     Entry = 1 << 6
	Large     Entry = 1 << 7
	NoExecute Entry = 1 << 63

	FrameMask Entry = 1<<52 - memimage.PageSize
)

// Has reports whether any of the bits is set.
func (e Entry) Has(bits Entry) bool { return e&bits != 0 }

// Frame returns the physical address in the entry.
func (e Entry) Frame() memimage.Phys { return memimage.Phys(e & FrameMask) }

// Mode is a shape of page tables.
type Mode struct {
	Name      string
	EntrySize uint64
	Bits      uint   // of a virtual address
	shifts    []uint // per level from the root: log2 of the bytes that one entry maps
}

// The paging modes of x86.
var (
	X86       = &Mode{"x86", 4, 32, []uint{22, 12}}
	PAE       = &Mode{"x86 PAE", 8, 32, []uint{30, 21, 12}}
	FourLevel = &Mode{"4-level", 8, 48, []uint{39, 30, 21, 12}}
	FiveLevel = &Mode{"5-level", 8, 57, []uint{48, 39, 30, 21, 12}}
)

// PointerSize returns the size of a kernel pointer in this mode.
func (m *Mode) PointerSize() uint64 {
	if m.Bits == 32 {
		return 4
	}
	return 8
}

// Canonical sign-extends an address as the processor requires.
func (m *Mode) Canonical(addr memimage.Addr) memimage.Addr {
	if m.Bits == 32 {
		return addr & 0xffffffff
	}
	return memimage.Addr(int64(addr) << (64 - m.Bits) >> (64 - m.Bits))
}

// Truncate drops the sign extension, as Volatility does in most of its offset columns.
func (m *Mode) Truncate(addr memimage.Addr) memimage.Addr { return addr & (1<<m.Bits - 1) }

// TopSpans cuts a range where the entries of the root do.
func (m *Mode) TopSpans(r memimage.Range) iter.Seq[memimage.Range] {
	return func(yield func(memimage.Range) bool) {
		for size := uint64(1) << m.shifts[0]; r.Size() > 0; {
			span := memimage.Span(r.Start, min(size-uint64(r.Start)%size, r.Size()))
			if r.Start = span.End; !yield(span) {
				return
			}
		}
	}
}

// entries returns the number of entries in a table of a level.
func (m *Mode) entries(level int) uint64 {
	if level == 0 {
		return 1 << (m.Bits - m.shifts[0])
	}
	return memimage.PageSize / m.EntrySize
}

func (m *Mode) entry(table raw.Bytes, level int, addr memimage.Addr) Entry {
	index := uint64(addr) >> m.shifts[level] & (m.entries(level) - 1)
	if m.EntrySize == 4 {
		return Entry(binary.LittleEndian.Uint32(table[4*index:]))
	}
	return Entry(binary.LittleEndian.Uint64(table[8*index:]))
}

// ends reports whether an entry maps memory itself instead of pointing to a table.
func (m *Mode) ends(e Entry, level int) bool {
	return level == len(m.shifts)-1 || e&(Present|Large) == Present|Large && m.shifts[level] <= 30
}

// Leaf is the entry at which a walk ended.
type Leaf struct {
	memimage.Range       // what the entry maps
	Entry          Entry // zero if nothing is mapped
	// Unread says that the walk ended early, at a table that cannot be read. Entry points to that table.
	Unread bool
}

// Frame returns the physical address of addr under a present leaf.
func (l Leaf) Frame(addr memimage.Addr) memimage.Phys {
	mask := memimage.Phys(l.End-l.Start) - 1
	return l.Entry.Frame()&^mask | memimage.Phys(addr)&mask
}

// Mapped reports whether the processor could reach memory through the leaf.
func (l Leaf) Mapped() bool { return l.Entry.Has(Present) && !l.Unread }

// Tables is one address space.
type Tables struct {
	Memory *container.Memory
	Mode   *Mode
	Root   memimage.Phys
	// Ignore holds address bits that do not select memory, such as AMD's encryption bit.
	Ignore Entry
	// Absent returns the table behind an entry that is not present, or nil, and a number that
	// stands for it: its address if it is in RAM. Absent may be nil itself.
	Absent func(Entry) (raw.Bytes, memimage.Phys)
}

func (t *Tables) root() raw.Bytes {
	size := t.Mode.entries(0) * t.Mode.EntrySize
	return t.Memory.Page(t.Root).Slice(uint64(t.Root%memimage.PageSize), size)
}

func (t *Tables) below(e Entry) (raw.Bytes, memimage.Phys) {
	switch {
	case e.Has(Present):
		return t.Memory.Page(e.Frame()), e.Frame()
	case e != 0 && t.Absent != nil:
		return t.Absent(e)
	}
	return nil, 0
}

func (t *Tables) leaf(e Entry, level int, addr memimage.Addr) Leaf {
	size := uint64(1) << t.Mode.shifts[level]
	return Leaf{
		Range: memimage.Span(addr&^memimage.Addr(size-1), size), Entry: e,
		Unread: e != 0 && !t.Mode.ends(e, level),
	}
}

// Top returns the root's entry for an address, or 0.
func (t *Tables) Top(addr memimage.Addr) Entry {
	if root := t.root(); root != nil {
		return t.Mode.entry(root, 0, addr) &^ t.Ignore
	}
	return 0
}

// Lookup walks the tables for one address.
func (t *Tables) Lookup(addr memimage.Addr) Leaf {
	table := t.root()
	if table == nil || t.Mode.Canonical(addr) != addr {
		return Leaf{Range: memimage.Span(addr.Page(), memimage.PageSize), Unread: table == nil}
	}
	for level := 0; ; level++ {
		e := t.Mode.entry(table, level, addr) &^ t.Ignore
		if !t.Mode.ends(e, level) {
			if table, _ = t.below(e); table != nil {
				continue
			}
		}
		return t.leaf(e, level, addr)
	}
}

// Translate returns the physical address of a mapped virtual one.
func (t *Tables) Translate(addr memimage.Addr) (memimage.Phys, bool) {
	leaf := t.Lookup(addr)
	return leaf.Frame(addr), leaf.Mapped()
}

// Page reads a page as the processor would, which makes Tables a memimage.Pager.
func (t *Tables) Page(addr memimage.Addr) ([]byte, memimage.PageState) {
	frame, mapped := t.Translate(addr)
	if !mapped {
		return nil, memimage.Untouched
	}
	return t.Frame(frame)
}

// Frame reads the physical page that holds frame.
func (t *Tables) Frame(frame memimage.Phys) ([]byte, memimage.PageState) {
	if page := t.Memory.Page(frame); page != nil {
		return page, memimage.Resident
	}
	return nil, memimage.NotInFile
}
