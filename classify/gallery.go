package classify

import (
	"slices"
	"sync"

	"github.com/lodger-forensics/lodger/classify/kdtree"
	"github.com/lodger-forensics/lodger/classify/kernel"
)

// candidates is how many neighbours are taken from the KD-tree.
const candidates = 10

// gallery is the picture method: a head, and the points of all samples, also of those learnt since it was fitted.
type gallery struct {
	*head
	families []string // of each sample
	points   [][]float32
	tree     func() *kdtree.Tree // most verdicts rest on code, and never need it
}

func newGallery(h *head, points [][]float32, families []string) *gallery {
	return &gallery{h, families, points, sync.OnceValue(func() *kdtree.Tree { return kdtree.New(points) })}
}

// guess is the picture method's opinion.
type guess struct {
	family, runnerUp string
	// confidence is 0 unless the regression and the nearest sample agree.
	confidence float64
	neighbors  []kdtree.Neighbor // the first is of family
}

// guess lets the regression and the neighbours vote, each with a total of 1.
func (g *gallery) guess(point []float32) guess {
	if !kernel.Finite(point) { // a damaged basis can overflow
		point = make([]float32, len(point))
	}
	near := g.tree().Nearest(point, candidates)
	votes, total := map[string]float64{}, 0.0
	weight := func(n kdtree.Neighbor) float64 {
		square := n.Distance*n.Distance + 1e-6
		return 1 / (square * square * square)
	}
	for _, n := range near {
		total += weight(n)
	}
	for _, n := range near {
		votes[g.families[n.Index]] += weight(n) / total
	}
	probabilities := g.probabilities(point)
	for family, vote := range votes {
		if _, fitted := probabilities[family]; !fitted {
			probabilities[family] = vote // learnt since, and known to the neighbours alone
		}
	}
	ranked := slices.Clone(near)
	slices.SortStableFunc(ranked, func(a, b kdtree.Neighbor) int {
		first, second := g.families[a.Index], g.families[b.Index]
		return descending(votes[first]+probabilities[first], votes[second]+probabilities[second])
	})
	result := guess{family: g.families[ranked[0].Index], neighbors: toFront(near, slices.Index(near, ranked[0]))}
	if i := slices.IndexFunc(ranked, func(n kdtree.Neighbor) bool { return g.families[n.Index] != result.family }); i >= 0 {
		result.runnerUp = g.families[ranked[i].Index]
	}
	if near[0] == ranked[0] && near[0].Index < g.Count && g.Regression != nil {
		cosine := 1 - near[0].Distance*near[0].Distance/2
		result.confidence = max(cosine, 0) * probabilities[result.family]
	}
	return result
}

func (g *gallery) probabilities(point []float32) map[string]float64 {
	byFamily := map[string]float64{}
	if g.Regression != nil {
		for class, probability := range g.Regression.Probabilities(regressionInput(point)) {
			byFamily[g.Families[class]] = probability
		}
	}
	return byFamily
}

// toFront returns a copy of items that starts with the i-th.
func toFront[T any](items []T, i int) []T {
	return slices.Concat(items[i:i+1], items[:i], items[i+1:])
}
