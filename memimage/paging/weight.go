package paging

import (
	"github.com/lodger-forensics/lodger/internal/raw"
	"github.com/lodger-forensics/lodger/memimage"
)

// largePerTable is how much memory in large pages weighs as much as a table. A database may map most of RAM that way in each of a thousand processes.
const largePerTable = 16 << 20

// Quota bounds the weight of all address spaces together. Real tables each take a page of RAM.
func (t *Tables) Quota() memimage.Quota {
	const spare = 1 << 16
	return memimage.Quota{What: "address space", Total: spare + int(t.Memory.Size()/memimage.PageSize)}
}

// Weight measures in tables what a Walker has to read below an address. It reads none of the last level, and stops at limit.
func (t *Tables) Weight(end memimage.Addr, limit int) int {
	type use struct {
		table memimage.Phys
		level int
	}
	seen, large := map[use]bool{}, uint64(0)
	weight := func() int { return len(seen) + int(large/largePerTable) }
	var weigh func(table raw.Bytes, level int, start memimage.Addr)
	weigh = func(table raw.Bytes, level int, start memimage.Addr) {
		shift := t.Mode.shifts[level]
		for i := range min(t.Mode.entries(level), uint64(end-start-1)>>shift+1) {
			addr := start.Add(i << shift)
			switch e := t.Mode.entry(table, level, addr) &^ t.Ignore; {
			case e == 0:
			case weight() >= limit:
				return
			case t.Mode.ends(e, level):
				large += min(1<<shift, t.Memory.Size())
			default:
				if next, at := t.below(e); next != nil && !seen[use{at, level}] {
					if seen[use{at, level}] = true; level+2 < len(t.Mode.shifts) {
						weigh(next, level+1, addr)
					}
				}
			}
		}
	}
	if root := t.root(); root != nil {
		weigh(root, 0, 0)
	}
	return weight()
}
