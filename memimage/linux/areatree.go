package linux

import (
	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/layout"
)

const (
	// maxAreas is the limit that distributions and databases raise vm.max_map_count to.
	maxAreas     = 1 << 20
	maxTreeDepth = 64
)

// Node types and pointer tags from include/linux/maple_tree.h.
const (
	mapleLeaf, mapleRange, mapleARange = 1, 2, 3
	mapleNodeMask                      = 0xff
	internalTag                        = 2
)

// areaWalk collects the vm_area_struct addresses of one address space.
type areaWalk struct {
	*Kernel
	limit int // of areas and nodes together
	seen  map[memimage.Addr]bool
	areas []memimage.Addr
}

// areasOf also returns how many structures it visited.
func (k *Kernel) areasOf(mm memimage.Addr, limit int) ([]memimage.Addr, int) {
	w, f := &areaWalk{Kernel: k, limit: min(limit, 2*maxAreas), seen: map[memimage.Addr]bool{}}, &k.fields
	if root := k.Follow(mm, f.MM.MapleRoot); root&3 == internalTag {
		w.maple(root, ^uint64(0), 0)
	} else {
		w.add(root)
	}
	w.redBlack(k.Follow(mm, f.MM.TreeRoot), 0)
	// Kernels with a red-black tree also keep a list, which reaches past a damaged node.
	area := k.Follow(mm, f.MM.First)
	for listed := map[memimage.Addr]bool{}; !listed[area] && inKernel(area) && len(listed) < w.limit; {
		w.add(area)
		listed[area], area = true, k.Follow(area, f.Area.Next)
	}
	return w.areas, len(w.seen)
}

func (w *areaWalk) first(addr memimage.Addr) bool {
	if !inKernel(addr) || w.seen[addr] || len(w.seen) >= w.limit {
		return false
	}
	w.seen[addr] = true
	return true
}

func (w *areaWalk) add(area memimage.Addr) {
	if w.first(area) {
		w.areas = append(w.areas, area)
	}
}

func (w *areaWalk) redBlack(node memimage.Addr, depth int) {
	if depth < maxTreeDepth && w.first(node) {
		w.redBlack(w.Follow(node, w.fields.Tree.Left), depth+1)
		w.add(layout.Outer(node, w.fields.Area.Node))
		w.redBlack(w.Follow(node, w.fields.Tree.Right), depth+1)
	}
}

// maple walks a node that covers addresses up to last. Slots past the pivot
// that equals last hold stale pointers or metadata.
func (w *areaWalk) maple(tagged memimage.Addr, last uint64, depth int) {
	if depth >= maxTreeDepth || !w.first(tagged) {
		return
	}
	f, node, kind := &w.fields.Tree, w.At(tagged&^mapleNodeMask), tagged>>3&0xf
	pivotField, slotField := f.RangePivots, f.RangeSlots
	switch kind {
	case mapleLeaf, mapleRange:
	case mapleARange:
		pivotField, slotField = f.ARangePivots, f.ARangeSlots
	default:
		return
	}
	pivots, slots := node.Bytes(pivotField), node.Bytes(slotField)
	for at := uint64(0); at < uint64(len(slots)); at += 8 {
		pivot := pivots.U64(at)
		if pivot == 0 && at > 0 {
			pivot = last
		}
		if slot := memimage.Addr(slots.U64(at)); kind == mapleLeaf {
			w.add(slot)
		} else {
			w.maple(slot, pivot, depth+1)
		}
		if pivot >= last {
			return
		}
	}
}
