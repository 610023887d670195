package classify

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lodger-forensics/lodger/classify/kernel"
	"github.com/lodger-forensics/lodger/classify/logistic"
	"github.com/lodger-forensics/lodger/classify/pca"
	"github.com/lodger-forensics/lodger/classify/smote"
)

const (
	explainedVariance = 0.95
	// maxComponents of each block keeps a large library quick to open and to search.
	maxComponents = 128
	// maxFitted rows are enough to find that many components, and to calibrate.
	maxFitted = 1500
	// deviationFloor is about the sampling noise of a histogram of 64 KB.
	deviationFloor = 0.002
	// regressionScale is the length that the regression sees points at, which sets how strongly it is regularised.
	regressionScale = 10
	// maxOversampled is the size up to which SMOTE fills a class. Class weights do the rest.
	maxOversampled = 32
)

// head is what the picture method fits to a library.
type head struct {
	bases      []*pca.Model // one for each block
	Whitenings []whitening  // likewise
	Families   []string     // sorted; an index is a class of the regression
	Regression logistic.Model
	Limits     limits
	Cohesion   map[string]float64 // that of the collection, which is measured at the same time
	// It was fitted to the first Count samples, when their labels had this digest.
	Count  int
	Labels string
}

// fitHead standardises and reduces rows and fits the regression. It returns the rows' points too.
func fitHead(rows []row, families []string) (*head, [][]float32, error) {
	h := &head{Count: len(rows)}
	var classes []int
	h.Families, classes = classesOf(families)
	points := make([][]float32, len(rows))
	for block := range rows[0] {
		options := pca.Options{Share: explainedVariance, Floor: deviationFloor, MaxComponents: maxComponents}
		basis, parts, err := pca.Reduce(column(pick(rows, spread(len(rows), maxFitted)), block), options)
		if err != nil {
			return nil, nil, err
		}
		if len(parts) < len(rows) {
			parts = basis.Project(column(rows, block))
		}
		h.bases, h.Whitenings = append(h.bases, basis), append(h.Whitenings, fitWhitening(parts, classes, len(h.Families)))
		h.extend(points, parts, block, len(rows[0]))
	}
	h.fitRegression(points, classes)
	return h, points, nil
}

func (h *head) fitRegression(points [][]float32, classes []int) {
	members, largest := make([][][]float32, len(h.Families)), 0
	for i, class := range classes {
		members[class] = append(members[class], points[i])
		largest = max(largest, len(members[class]))
	}
	var (
		inputs [][]float64
		labels []int
	)
	random := rand.New(rand.NewPCG(1, 1))
	for class, own := range members {
		for _, point := range append(own, smote.Oversample(own, min(largest, maxOversampled), random)...) {
			inputs, labels = append(inputs, regressionInput(point)), append(labels, class)
		}
	}
	h.Regression = logistic.Fit(inputs, labels, len(h.Families))
}

func regressionInput(point []float32) []float64 {
	input := make([]float64, len(point))
	for i, value := range point {
		input[i] = regressionScale * float64(value)
	}
	return input
}

// embed projects rows to points.
func (h *head) embed(rows []row) [][]float32 {
	points := make([][]float32, len(rows))
	for block, basis := range h.bases {
		h.extend(points, basis.Project(column(rows, block)), block, len(h.bases))
	}
	return points
}

// extend appends the components of one of so many blocks to points, which end up with length 1. Without that,
// new samples would all lie near the origin, since components found in few samples fit those far better than others.
func (h *head) extend(points, parts [][]float32, block, blocks int) {
	for i, part := range parts {
		part = h.Whitenings[block].apply(part)
		length := float32(math.Sqrt(float64(kernel.Dot(part, part))*float64(blocks)) + 1e-12)
		for _, value := range part {
			points[i] = append(points[i], value/length)
		}
	}
}

func (h *head) dimensions() (sum int) {
	for _, basis := range h.bases {
		sum += basis.Components()
	}
	return sum
}

// classesOf numbers names by their place among the sorted, distinct ones.
func classesOf(names []string) (distinct []string, classes []int) {
	distinct, classes = slices.Compact(slices.Sorted(slices.Values(names))), make([]int, len(names))
	for i, name := range names {
		classes[i], _ = slices.BinarySearch(distinct, name)
	}
	return distinct, classes
}

func column(rows []row, block int) [][]float32 {
	values := make([][]float32, len(rows))
	for i, r := range rows {
		values[i] = r[block]
	}
	return values
}

// spread returns at most limit indexes below n, evenly apart.
func spread(n, limit int) []int {
	indexes := make([]int, min(n, limit))
	for i := range indexes {
		indexes[i] = i * n / len(indexes)
	}
	return indexes
}

func pick[T any](items []T, indexes []int) []T {
	picked := make([]T, len(indexes))
	for n, i := range indexes {
		picked[n] = items[i]
	}
	return picked
}
