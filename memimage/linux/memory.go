package linux

import (
	"iter"
	"sync"

	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/paging"
)

// Software bits of a page-table entry, from arch/x86/include/asm/pgtable_types.h.
const (
	// protNone marks a page that is in RAM but must fault: PROT_NONE, or sampled for
	// NUMA balancing. Its frame is stored inverted, against L1TF.
	protNone paging.Entry = 1 << 8
	// savedDirty stands in for the dirty bit on read-only pages, since shadow stacks (6.6).
	savedDirty paging.Entry = 1 << 58

	swapTypeShift = 59
	// Higher swap types are markers and pages on the move, not swap areas.
	maxSwapType = 22
)

// Memory is the address space of a task.
type Memory struct {
	kernel *Kernel
	walker paging.Walker
	areas  []Area
}

// Memory returns the task's address space. Runs and Original need its Areas.
func (t *Task) Memory(areas []Area) *Memory {
	return &Memory{kernel: t.kernel, walker: paging.Walker{Tables: t.tables(), Allowed: sync.OnceValue(t.weigh)}, areas: areas}
}

func (t *Task) tables() *paging.Tables {
	tables := *t.kernel.Tables
	var mapped bool
	if tables.Root, mapped = t.kernel.Tables.Translate(t.kernel.Follow(t.mm, t.kernel.fields.MM.Root)); !mapped {
		tables.Root = ^memimage.Phys(0)
	}
	return &tables
}

// weigh reports whether the task's address space is within its quota.
func (t *Task) weigh() bool {
	_, cut := share(t, t.kernel.Tables.Quota(), func(t *Task, limit int) (none struct{}, used int) {
		return none, t.owner().tables().Weight(1<<(t.kernel.Tables.Mode.Bits-1), limit)
	})
	return !cut
}

func (m *Memory) areaAt(addr memimage.Addr) *Area {
	if i, ok := memimage.Find(m.areas, addr, func(a *Area) memimage.Range { return a.Range }); ok {
		return &m.areas[i]
	}
	return nil
}

// locate returns the frame under a leaf, or the reason why there is none.
func (m *Memory) locate(leaf paging.Leaf, addr memimage.Addr) (memimage.Phys, memimage.PageState) {
	switch {
	case leaf.Mapped():
	case leaf.Entry.Has(paging.Present), leaf.Unread && leaf.Entry == 0:
		return 0, memimage.NotInFile
	case leaf.Entry.Has(protNone):
		if m.walker.Memory.Page(leaf.Frame(addr)) == nil {
			leaf.Entry ^= paging.FrameMask
		}
	case leaf.Entry&^(paging.Dirty|1<<5) == 0: // as pte_none, which ignores stray dirty and accessed bits
		return 0, memimage.Untouched
	default:
		return 0, memimage.PagedOut
	}
	if frame := leaf.Frame(addr); m.walker.Memory.Page(frame) != nil {
		return frame, memimage.Resident
	}
	return 0, memimage.NotInFile
}

// Page implements memimage.Pager. A file's page that the process has not touched comes from the page cache.
func (m *Memory) Page(addr memimage.Addr) ([]byte, memimage.PageState) {
	frame, state := m.locate(m.walker.Lookup(addr), addr)
	if state == memimage.Resident {
		return m.walker.Frame(frame)
	}
	area := m.areaAt(addr)
	switch {
	case state != memimage.Untouched || area == nil:
		return nil, state
	case area.anonymous:
		return memimage.ZeroPage, memimage.DemandZero
	case area.File == nil:
		return nil, state
	}
	if page := m.cached(area, addr); page != nil {
		return page, memimage.Resident
	}
	return nil, memimage.OnDisk
}

func (m *Memory) cached(area *Area, addr memimage.Addr) []byte {
	if area.File == nil {
		return nil
	}
	return m.kernel.cachedPage(area.File.cache, (area.Offset+uint64(addr-area.Start))/memimage.PageSize)
}

// Runs implements memimage.Memory. The area's protection holds for all of its
// pages, but an entry that lacks the no-execute bit is what the processor obeys.
func (m *Memory) Runs(region *memimage.Region) iter.Seq[memimage.Run] {
	return memimage.Coalesce(func(yield func(memimage.Run) bool) {
		area := m.areaAt(region.Start)
		if area == nil || area.device {
			return
		}
		for leaf := range m.walker.Leaves(region.Range) {
			run := memimage.Run{Range: leaf.Intersect(region.Range), Protection: area.Protection}
			if _, run.State = m.locate(leaf, run.Start); run.State == memimage.Untouched {
				continue
			}
			if leaf.Mapped() && !leaf.Entry.Has(paging.NoExecute) && m.kernel.noExecute {
				run.Protection |= memimage.Execute
			}
			if !yield(run) {
				return
			}
		}
	})
}

// Original implements memimage.Memory.
func (m *Memory) Original(addr memimage.Addr) memimage.Original {
	area := m.areaAt(addr)
	if area == nil || area.anonymous {
		return memimage.Original{}
	}
	leaf := m.walker.Lookup(addr)
	original := memimage.Original{Copied: memimage.No}
	switch frame, state := m.locate(leaf, addr); {
	case area.Shared || state == memimage.Untouched:
	case state == memimage.PagedOut && leaf.Entry>>swapTypeShift <= maxSwapType:
		original.Copied = memimage.Yes // a file's own pages are dropped, never swapped
	case state == memimage.Resident:
		if original.Copied = m.kernel.isAnonymous(frame); original.Copied == memimage.Unknown {
			original.Copied = memimage.FactOf(leaf.Entry.Has(paging.Dirty | savedDirty))
		}
	default:
		original.Copied = memimage.Unknown
	}
	if original.Copied == memimage.Yes {
		original.Data = m.cached(area, addr)
	}
	return original
}
