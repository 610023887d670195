package paging

import (
	"iter"
	"slices"
	"sync"

	"github.com/lodger-forensics/lodger/internal/raw"
	"github.com/lodger-forensics/lodger/memimage"
)

// Walker lists the entries of one address space. A table serves one range of
// addresses; one that turns up for a second range is reported as unread. That
// keeps tables that map everything from costing more than one pass over the file.
// A large page may serve a few ranges, as when a garbage collector maps its heap three times.
type Walker struct {
	*Tables
	// Allowed says whether the address space is within its quota. If not, it has no leaves. It may be nil.
	Allowed func() bool

	mutex   sync.Mutex
	serves  map[memimage.Phys]memimage.Range
	aliases map[memimage.Phys][]memimage.Addr // of large pages
}

// maxAliases is how often one address space may map a large page.
const maxAliases = 4

// Leaves yields in order the entries that are not empty and overlap r.
func (w *Walker) Leaves(r memimage.Range) iter.Seq[Leaf] {
	return func(yield func(Leaf) bool) {
		switch root := w.root(); {
		case r.Size() == 0 || w.Mode.Canonical(r.Start) != r.Start || w.Allowed != nil && !w.Allowed():
		case root == nil:
			yield(Leaf{Range: r, Entry: Present, Unread: true})
		default:
			// Windows maps the root as one of its own tables, which would claim all the others a second time.
			if w.Mode != PAE {
				w.claim(w.Root, memimage.Range{})
			}
			w.walk(root, 0, r, yield)
		}
	}
}

func (w *Walker) walk(table raw.Bytes, level int, r memimage.Range, yield func(Leaf) bool) bool {
	size := memimage.Addr(1) << w.Mode.shifts[level]
	for addr := r.Start &^ (size - 1); addr < r.End && w.Mode.Canonical(addr) == addr; addr += size {
		if e := w.Mode.entry(table, level, addr) &^ w.Ignore; e != 0 {
			if !w.visit(w.leaf(e, level, addr), level, r, yield) {
				return false
			}
		}
		if addr+size < addr {
			break
		}
	}
	return true
}

func (w *Walker) visit(leaf Leaf, level int, r memimage.Range, yield func(Leaf) bool) bool {
	switch {
	case leaf.Unread:
		if table, at := w.below(leaf.Entry); table != nil && w.claim(at, leaf.Range) {
			// The End of the last entry of all wraps to 0.
			return w.walk(table, level+1, memimage.Range{Start: max(r.Start, leaf.Start), End: min(r.End-1, leaf.End-1) + 1}, yield)
		}
	case level < len(w.Mode.shifts)-1:
		return w.visitLarge(leaf, level, r, yield)
	}
	return yield(leaf)
}

// visitLarge yields a large page that the file holds only in part as the smaller ones that it holds, and an unread rest.
func (w *Walker) visitLarge(leaf Leaf, level int, r memimage.Range, yield func(Leaf) bool) bool {
	const attribute = 1 << 12 // PAT
	frame := leaf.Frame(leaf.Start)
	// The processor refuses a frame that is not aligned, so the entry is damage. Without PAE those bits extend the address.
	if leaf.Entry.Frame()&^attribute != frame && w.Mode != X86 {
		leaf.Unread = true
	} else if !w.alias(frame, leaf.Start) {
		// Linux maps one large page of zeros wherever a process has only read.
		if page := w.Memory.Page(frame); page != nil && raw.Blank(page) && leaf.Entry&(Writable|NoExecute) == NoExecute {
			return true
		}
		leaf.Unread = true
	}
	if leaf.Unread || frame >= w.Memory.End() || frame+memimage.Phys(leaf.Size()) <= w.Memory.End() {
		return yield(leaf)
	}
	part := Leaf{Range: memimage.Span(leaf.Start, 1<<w.Mode.shifts[level+1])}
	for ; frame+memimage.Phys(part.Size()) <= w.Memory.End(); frame += memimage.Phys(part.Size()) {
		if part.Entry = leaf.Entry&^FrameMask | Entry(frame); part.Overlaps(r) && !yield(part) {
			return false
		}
		part.Range = memimage.Span(part.End, part.Size())
	}
	leaf.Start, leaf.Unread = part.Start, true
	return !leaf.Overlaps(r) || yield(leaf)
}

// alias reports whether a large page may serve the range at start.
func (w *Walker) alias(frame memimage.Phys, start memimage.Addr) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.aliases == nil {
		w.aliases = map[memimage.Phys][]memimage.Addr{}
	}
	if starts := w.aliases[frame]; len(starts) < maxAliases && !slices.Contains(starts, start) {
		w.aliases[frame] = append(starts, start)
	}
	return slices.Contains(w.aliases[frame], start)
}

// claim reports whether a table serves r and no other range.
func (w *Walker) claim(table memimage.Phys, r memimage.Range) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if served, seen := w.serves[table]; seen {
		return served == r
	}
	if w.serves == nil {
		w.serves = map[memimage.Phys]memimage.Range{}
	}
	w.serves[table] = r
	return true
}
