package memimage

import (
	"slices"
	"testing"

	"github.com/lodger-forensics/lodger/internal/testenv"
)

func TestQuotaCutsOnlyTheLargest(t *testing.T) {
	random, quota := testenv.Random(1), Quota{Total: 10000}
	read := func(size, limit int) (int, int) { return min(size, limit), min(size, limit) }
	for range 500 {
		sizes, wanted := make([]int, 1+random.IntN(60)), 0
		for i := range sizes {
			sizes[i] = random.IntN(2 << random.IntN(14))
			wanted += sizes[i]
		}
		got, cut, limit := Divide(quota, sizes, read)
		group, total := &Group[int]{Members: sizes}, 0
		for _, i := range random.Perm(len(sizes)) {
			alone, wasCut := Share(group, quota, sizes[i], read)
			if total += got[i]; alone != got[i] || wasCut != slices.Contains(cut, i) || wasCut != (sizes[i] >= limit) {
				t.Fatalf("%d of %v: %d together, %d alone; cut at %d: %v", sizes[i], sizes, got[i], alone, limit, cut)
			}
		}
		if total > quota.Total || len(cut) > 0 && 3*wanted < 2*quota.Total {
			t.Fatalf("%v: %d read in all, and %v cut", sizes, total, cut)
		}
	}
}
