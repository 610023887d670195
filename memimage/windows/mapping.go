package windows

import (
	"iter"
	"slices"

	"github.com/lodger-forensics/lodger/memimage"
)

// Mapping is a stretch of pages that are contiguous both virtually and physically.
type Mapping struct {
	memimage.Range
	Frame memimage.Phys
}

// Mappings yields everything in RAM that the page tables reach, in the process's half and then in the kernel's.
func (m *Memory) Mappings(yield func(Mapping) bool) {
	k := m.kernel
	parts := []iter.Seq[Mapping]{m.resident(k.userHalf())}
	for span := range k.Tables.Mode.TopSpans(k.kernelHalf()) {
		switch own := m.walker.Top(span.Start); own {
		case 0:
		case k.Tables.Top(span.Start): // nearly all of the kernel's half is the same in every process
			parts = append(parts, slices.Values(k.commonMappings()[span.Start]))
		default:
			parts = append(parts, m.resident(span))
		}
	}
	joined(parts...)(yield)
}

// readCommonMappings lists the kernel's half as System has it, by the start of each top-level entry.
func (k *Kernel) readCommonMappings() map[memimage.Addr][]Mapping {
	common, memory := map[memimage.Addr][]Mapping{}, k.memory(k.Tables.Root, nil)
	for span := range k.Tables.Mode.TopSpans(k.kernelHalf()) {
		common[span.Start] = slices.Collect(joined(memory.resident(span)))
	}
	return common
}

func (m *Memory) resident(r memimage.Range) iter.Seq[Mapping] {
	return func(yield func(Mapping) bool) {
		for leaf := range m.walker.Leaves(r) {
			if found, _ := m.resolve(leaf, leaf.Start); !leaf.Unread && found.inRAM && found.state == memimage.Resident && !yield(Mapping{leaf.Range, found.frame}) {
				return
			}
		}
	}
}

// joined yields the parts in turn, with neighbours that continue each other as one.
func joined(parts ...iter.Seq[Mapping]) iter.Seq[Mapping] {
	return func(yield func(Mapping) bool) {
		var open Mapping
		for _, part := range parts {
			for next := range part {
				switch {
				case open.End == next.Start && open.Frame+memimage.Phys(open.Size()) == next.Frame && open.Size() > 0:
					open.End = next.End
				case open.Size() > 0 && !yield(open):
					return
				default:
					open = next
				}
			}
		}
		if open.Size() > 0 {
			yield(open)
		}
	}
}
