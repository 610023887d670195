package windows

import (
	"iter"

	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/layout"
	"github.com/lodger-forensics/lodger/memimage/paging"
)

const (
	maxSubsections = 4096
	// maxUntouchedView is how much of an executable view is searched for pages that only other processes have touched.
	maxUntouchedView = 256 << 20
)

// Memory is one address space: a process's half, and the kernel's.
type Memory struct {
	kernel *Kernel
	walker paging.Walker
	vads   func() []VAD // nil where only page tables are to be used
	// searchable says whether executable views may be searched page by page.
	searchable func() bool
}

func (k *Kernel) memory(root memimage.Phys, vads func() []VAD) *Memory {
	tables := *k.Tables
	tables.Root = root
	return &Memory{kernel: k, walker: paging.Walker{Tables: &tables}, vads: vads}
}

func (m *Memory) vadAt(addr memimage.Addr) *VAD {
	if m.vads == nil {
		return nil
	}
	return vadAt(m.vads(), addr)
}

// Page implements memimage.Pager.
func (m *Memory) Page(addr memimage.Addr) ([]byte, memimage.PageState) {
	found, _ := m.resolve(m.walker.Lookup(addr), addr)
	return found.data, found.state
}

// Translate returns the physical address of a page that is in RAM, in whatever state.
func (m *Memory) Translate(addr memimage.Addr) (memimage.Phys, bool) {
	found, _ := m.resolve(m.walker.Lookup(addr), addr)
	return found.frame + memimage.Phys(addr.Offset()), found.inRAM && found.state == memimage.Resident
}

// resolve finds the page under a leaf, and returns the prototype entry through which it did, if any.
func (m *Memory) resolve(leaf paging.Leaf, addr memimage.Addr) (place, paging.Entry) {
	k, e := m.kernel, leaf.Entry
	switch {
	case leaf.Mapped():
		return k.inRAM(leaf.Frame(addr.Page())), 0
	case leaf.Unread && e == 0:
		return place{state: memimage.NotInFile}, 0
	case leaf.Unread:
		// A table that has yet to be made is as good as an empty one.
		if state := k.locate(e).state; state != memimage.DemandZero && state != memimage.Untouched {
			return place{state: max(state, memimage.PagedOut)}, 0
		}
	case e.Has(prototypeBit):
		if at := k.prototypeAddress(e); at != 0 {
			return k.throughPrototype(at)
		}
	case k.format.plain(e) != 0:
		return k.locate(e), 0
	}
	switch vad := m.vadAt(addr); {
	case vad != nil && !vad.Private:
		return k.throughPrototype(k.prototypeFor(vad, addr))
	case vad != nil && vad.committed:
		return place{state: memimage.DemandZero, data: memimage.ZeroPage}, 0
	}
	return place{state: memimage.Untouched}, 0
}

// prototype reads a prototype entry. Those lie in paged pool, whose own entries are never prototypes.
func (k *Kernel) prototype(at memimage.Addr) (paging.Entry, bool) {
	leaf := k.Tables.Lookup(at)
	var page place
	switch {
	case !k.inKernel(at):
	case leaf.Mapped():
		page = k.inRAM(leaf.Frame(at.Page()))
	case !leaf.Unread:
		page = k.locate(leaf.Entry)
	}
	return paging.Entry(page.data.Uint(at.Offset(), k.Tables.Mode.EntrySize)), page.data != nil
}

func (k *Kernel) throughPrototype(at memimage.Addr) (place, paging.Entry) {
	e, ok := k.prototype(at)
	if !ok {
		return place{state: memimage.OnDisk}, 0
	}
	return k.locate(e), e
}

// prototypeFor returns the address of the prototype entry for a page of a view, or 0.
func (k *Kernel) prototypeFor(vad *VAD, addr memimage.Addr) memimage.Addr {
	size := k.Tables.Mode.EntrySize
	offset := uint64(addr-vad.Start) / memimage.PageSize * size
	if at := vad.prototypes.Add(offset); vad.prototypes == 0 || at <= vad.contiguous {
		return at
	}
	// A view of a large file goes on in the array of the next subsection.
	f, started := &k.fields.Section, false
	for subsection, n := vad.subsection, 0; subsection != 0 && n < maxSubsections; n++ {
		o := k.At(subsection)
		array := memimage.Span(o.Pointer(f.Prototypes), o.Uint(f.Count)*size)
		if !started && array.Contains(vad.prototypes) {
			started, offset = true, offset+uint64(vad.prototypes-array.Start)
		}
		if started && offset < array.Size() {
			return array.Start.Add(offset)
		}
		if started {
			offset -= array.Size()
		}
		subsection = o.Pointer(f.Next)
	}
	return 0
}

// Runs implements memimage.Memory.
func (m *Memory) Runs(region *memimage.Region) iter.Seq[memimage.Run] {
	return memimage.Coalesce(func(yield func(memimage.Run) bool) {
		vad := m.vadAt(region.Start)
		if vad != nil && vad.device() {
			return
		}
		for leaf := range m.leaves(region.Range, vad) {
			run := memimage.Run{Range: leaf.Intersect(region.Range)}
			found, prototype := m.resolve(leaf, run.Start)
			if run.State = found.state; run.State == memimage.Untouched || leaf.Unread && !run.State.Lost() {
				continue
			}
			if run.Protection = m.protection(leaf, prototype, vad); !yield(run) {
				return
			}
		}
	})
}

// leaves yields a region's entries. In an executable view of shared memory it
// yields the empty ones too: code that another process wrote there is ready to run.
func (m *Memory) leaves(r memimage.Range, vad *VAD) iter.Seq[paging.Leaf] {
	if vad == nil || !vad.searched() || !m.searchable() {
		return m.walker.Leaves(r)
	}
	return func(yield func(paging.Leaf) bool) {
		for addr := range r.Pages {
			leaf := m.walker.Lookup(addr)
			if !leaf.Mapped() {
				leaf.Range = memimage.Span(addr, memimage.PageSize)
			}
			if !leaf.Mapped() || addr == max(leaf.Start, r.Start) {
				if !yield(leaf) {
					return
				}
			}
		}
	}
}

// protection returns what a page allows now. Only the last level counts: under
// KVA shadow the top one forbids execution of the whole user half.
func (m *Memory) protection(leaf paging.Leaf, prototype paging.Entry, vad *VAD) memimage.Protection {
	k, e := m.kernel, leaf.Entry
	var allocated memimage.Protection
	if vad != nil {
		allocated = vad.Protect.Protection()
	}
	switch {
	case leaf.Mapped():
		return k.presentProtection(e, allocated)
	case leaf.Unread:
		return allocated
	case k.format.plain(e) != 0 && (!e.Has(prototypeBit) || k.Tables.Mode.EntrySize == 8 && k.prototypeAddress(e) == 0):
		return Protect(protectionOf(e)).Protection()
	case vad == nil || !vad.IsImage() && !vad.Private || prototype == 0:
		return allocated
	case prototype.Has(paging.Present):
		return k.presentProtection(prototype, allocated)
	}
	return Protect(protectionOf(prototype)).Protection()
}

func (k *Kernel) presentProtection(e paging.Entry, allocated memimage.Protection) memimage.Protection {
	protection := memimage.Read
	if e.Has(paging.Writable | copyOnWrite | transition) {
		protection |= memimage.Write
	}
	if k.format.noExecute && !e.Has(paging.NoExecute) || !k.format.noExecute && allocated.Allows(memimage.Execute) {
		protection |= memimage.Execute
	}
	return protection
}

// Original implements memimage.Memory. A page is the file's only if it is the very
// page that the prototype has; the bits that say "shared" can be made to lie.
func (m *Memory) Original(addr memimage.Addr) memimage.Original {
	k, vad, leaf := m.kernel, m.vadAt(addr), m.walker.Lookup(addr)
	if vad == nil || vad.Private || leaf.Unread {
		return memimage.Original{}
	}
	at := k.prototypeFor(vad, addr)
	shared, prototype := k.throughPrototype(at)
	original := memimage.Original{Copied: memimage.Yes}
	switch e := leaf.Entry; {
	case leaf.Mapped() && prototype == 0:
		original.Copied = memimage.Unknown
	case leaf.Mapped():
		original.Copied = memimage.FactOf(!shared.inRAM || shared.frame != leaf.Frame(addr.Page()))
	case k.format.plain(e) == 0:
		original.Copied = memimage.No
	case e.Has(prototypeBit): // another prototype is that of combined pages, which were private
		original.Copied = memimage.FactOf(k.prototypeAddress(e) != 0 && k.prototypeAddress(e) != at && at != 0)
	}
	if shared.state == memimage.Resident {
		original.Data = shared.data
	}
	return original
}

// kernelHalf leaves out the last page, whose end would not fit in an address.
func (k *Kernel) kernelHalf() memimage.Range {
	if k.PointerSize == 4 {
		return memimage.Range{Start: k.userHalf().End, End: 1 << 32}
	}
	return memimage.Span(0xffff800000000000, 1<<47-memimage.PageSize)
}

// dword is a 32-bit field at an offset.
func dword(offset uint64) layout.Field { return layout.Field{Offset: offset, Size: 4} }

// OwnPages yields the parts of r whose pages the process's own entries lead to, without a prototype.
func (m *Memory) OwnPages(r memimage.Range) iter.Seq[memimage.Range] {
	return func(yield func(memimage.Range) bool) {
		for leaf := range m.walker.Leaves(r) {
			if (leaf.Mapped() || !leaf.Unread && m.kernel.locate(leaf.Entry).state == memimage.Resident) && !yield(leaf.Intersect(r)) {
				return
			}
		}
	}
}

// StartsDirty reports whether a page of r is marked as written before the first one that is not in RAM.
func (m *Memory) StartsDirty(r memimage.Range) bool {
	for own := range m.OwnPages(r) {
		if own.Start != r.Start {
			break
		}
		if r.Start = own.End; m.walker.Lookup(own.Start).Entry.Has(paging.Dirty) {
			return true
		}
	}
	return false
}
