package memimage

import (
	"slices"
	"sync"

	"github.com/lodger-forensics/lodger/internal/parallel"
)

// Quota bounds what all processes together may make Lodger read. A limit for each
// is not enough, as any number of forged processes can share one long list.
type Quota struct {
	What  string // as in "only part of its ... was read"
	Total int
}

// Quotas for every system, several times above what a large server has.
var (
	RegionQuota = Quota{"list of regions", 4 << 20}
	ThreadQuota = Quota{"list of threads", 1 << 20}
)

// Exceeded records that a process was cut off.
func (q Quota) Exceeded(gaps *Gaps, pid uint64) {
	gaps.Addf("pid %d: only part of its %s was read, as the processes together are past the limit, and it is among the largest", pid, q.What)
}

// Reader reads something of a process, and says how much of a quota that used. It stops once
// it has used limit. It must have no other effect, since it may be called again with a higher one.
type Reader[P, T any] func(p P, limit int) (result T, used int)

// Divide reads all processes. Those that use less than an equal share leave the rest to the others, so only the
// largest are cut off, and the same ones at any number of cores. It returns their indexes, and the limit that they met.
func Divide[P, T any](q Quota, processes []P, read Reader[P, T]) (results []T, cut []int, limit int) {
	results, cut = make([]T, len(processes)), make([]int, len(processes))
	for i := range cut {
		cut[i] = i
	}
	used, left := make([]int, len(processes)), q.Total
	// A round must raise the limit by half, which keeps the rounds few.
	for len(cut) > 0 && 2*equalShare(left, len(cut)) >= 3*limit {
		limit = equalShare(left, len(cut))
		parallel.For(len(cut), func(i int) { results[cut[i]], used[cut[i]] = read(processes[cut[i]], limit) })
		cut = slices.DeleteFunc(cut, func(i int) bool {
			if used[i] < limit {
				left -= used[i]
			}
			return used[i] < limit
		})
	}
	return results, cut, limit
}

func equalShare(total, count int) int { return max(1, total/max(1, count)) }

// Group is processes that share each quota, and are read one at a time as they are wanted.
type Group[P any] struct {
	Members []P
	limits  sync.Map // of func() int, by Quota
}

// Share reads one process as Divide would. The others are read only if it needs more than an equal share.
func Share[P, T any](g *Group[P], q Quota, p P, read Reader[P, T]) (result T, cut bool) {
	first := equalShare(q.Total, len(g.Members))
	result, used := read(p, first)
	if used < first {
		return result, false
	}
	settle, _ := g.limits.LoadOrStore(q, sync.OnceValue(func() int {
		_, _, limit := Divide(q, g.Members, func(p P, limit int) (none struct{}, used int) {
			_, used = read(p, limit)
			return none, used
		})
		return limit
	}))
	limit := max(first, settle.(func() int)())
	if limit > first {
		result, used = read(p, limit)
	}
	return result, used >= limit
}
