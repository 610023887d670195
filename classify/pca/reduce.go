// Package pca standardises features and reduces them to their principal components.
package pca

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/lodger-forensics/lodger/classify/kernel"
)

const (
	// MaxComponents bounds a model, which takes four bytes for each feature of each component.
	MaxComponents = 1024
	// maxOrder bounds the lesser of rows and features: a square matrix of this side takes 4 GB.
	maxOrder = 32768
)

// Options say how much of the variance to keep.
type Options struct {
	// Share is the part of the variance that the components should exceed, such as 0.95.
	Share float64
	// Floor is the least that a deviation is taken to be, so that a feature
	// which hardly varies in a small library cannot outweigh all others.
	Floor float64
	// MaxComponents, if set, is a lower cap than the package's.
	MaxComponents int
}

// Reduce standardises rows and finds the fewest components that explain their
// share of the variance, up to the cap; there is always one. It also returns the
// rows' coordinates. It neither copies nor changes rows.
func Reduce(rows [][]float32, o Options) (*Model, [][]float32, error) {
	if err := check(rows); err != nil {
		return nil, nil, err
	}
	limit := MaxComponents
	if o.MaxComponents > 0 {
		limit = min(limit, o.MaxComponents)
	}
	m := &Model{}
	m.measure(rows, o.Floor)
	product := m.smallerProduct(rows)
	if !kernel.Finite(product.Data) {
		return nil, nil, errors.New("a feature is infinite or not a number")
	}
	total := trace(product)
	values, vectors, err := leading(product, limit, o.Share*total)
	if err != nil {
		return nil, nil, err
	}
	if m.Kept = 1; total > 0 {
		m.Kept = min(floats.Sum(values)/total, 1)
	}
	m.basis = kernel.NewMatrix(len(m.means), len(values))
	if len(rows) < len(m.means) {
		m.combineRows(rows, values, vectors)
	} else {
		kernel.Copy(m.basis, vectors.T())
	}
	m.orient()
	return m, m.Project(rows), nil
}

func check(rows [][]float32) error {
	switch {
	case len(rows) == 0 || len(rows[0]) == 0:
		return errors.New("there are no features to reduce")
	case slices.ContainsFunc(rows, func(row []float32) bool { return len(row) != len(rows[0]) }):
		return errors.New("the samples have different numbers of features")
	case min(len(rows), len(rows[0])) > maxOrder:
		return fmt.Errorf("%d samples of %d features are too many to reduce: one of the two must be at most %d", len(rows), len(rows[0]), maxOrder)
	}
	return nil
}

// measure finds each feature's mean and deviation. A constant feature counts for nothing.
func (m *Model) measure(rows [][]float32, floor float64) {
	m.means, m.factors = make([]float32, len(rows[0])), make([]float32, len(rows[0]))
	eachBlock(len(m.means), func(first int) {
		// Measuring from the first row keeps a large mean from swamping a small variance.
		origin := blockOf(rows[0], first)
		var sums, squares [blockSide]float64
		for _, row := range rows {
			for j, value := range blockOf(row, first) {
				offset := float64(value) - float64(origin[j])
				sums[j] += offset
				squares[j] += offset * offset
			}
		}
		for j, start := range origin {
			mean := sums[j] / float64(len(rows))
			m.means[first+j] = float32(float64(start) + mean)
			if variance := squares[j]/float64(len(rows)) - mean*mean; variance > 0 {
				m.factors[first+j] = float32(min(1/max(math.Sqrt(variance), floor), math.MaxFloat32))
			}
		}
	})
}

// smallerProduct returns XXᵀ or XᵀX, where X is the standardised rows. They have the same eigenvalues.
func (m *Model) smallerProduct(rows [][]float32) kernel.Matrix {
	features := len(m.means)
	order := min(len(rows), features)
	product := kernel.NewMatrix(order, order)
	for first := 0; first < max(len(rows), features); first += blockSide {
		var block kernel.Image
		if len(rows) < features {
			block = m.standardise(rows, first, blockSide)
			addLowerSquare(product, block.Pixels())
		} else {
			block = m.standardise(blockOf(rows, first), 0, features)
			addLowerSquare(product, block.Pixels().T())
		}
		block.Release()
	}
	eachRun(order, strip, func(first int) {
		if next := first + strip; next < order {
			kernel.Copy(product.RowRange(first, strip).ColumnRange(next, order), product.RowRange(next, order).ColumnRange(first, strip).T())
		}
	})
	return product
}

// strip is the width in which the lower half of a symmetric matrix is computed.
const strip = 128

// addLowerSquare adds a·aᵀ to each strip of c, from the diagonal down.
func addLowerSquare(c, a kernel.Matrix) {
	eachRun(c.Rows, strip, func(first int) {
		kernel.AddProduct(c.RowRange(first, c.Rows).ColumnRange(first, strip), a.RowRange(first, c.Rows), a.RowRange(first, strip).T())
	})
}

// combineRows turns eigenvectors of XXᵀ into those of XᵀX, which are Xᵀu / √λ.
func (m *Model) combineRows(rows [][]float32, values []float64, vectors kernel.Matrix) {
	for i, value := range values {
		if value > 0 {
			scale(vectors.Row(i), 1/math.Sqrt(value))
		}
	}
	weights := kernel.NewMatrix(vectors.Columns, vectors.Rows)
	kernel.Copy(weights, vectors.T())
	eachBlock(m.Features(), func(feature int) {
		for first := 0; first < len(rows); first += blockSide {
			block := m.standardise(blockOf(rows, first), feature, blockSide)
			kernel.AddProduct(m.basis.RowRange(feature, blockSide), block.Pixels().T(), weights.RowRange(first, blockSide))
			block.Release()
		}
	})
}

// orient makes the largest entry of each component positive, as scikit-learn does.
func (m *Model) orient() {
	largest, signs := make([]float32, m.Components()), make([]float32, m.Components())
	for i := range m.Features() {
		for j, value := range m.basis.Row(i) {
			if value*value > largest[j] {
				largest[j], signs[j] = value*value, float32(math.Copysign(1, float64(value)))
			}
		}
	}
	zeros := make([]float32, m.Components())
	for i := range m.Features() {
		kernel.MulAdd(m.basis.Row(i), m.basis.Row(i), signs, zeros)
	}
}

func trace(m kernel.Matrix) (total float64) {
	for i := range m.Rows {
		total += float64(m.Row(i)[i])
	}
	return total
}

func scale(values []float32, factor float64) {
	for i := range values {
		values[i] *= float32(factor)
	}
}
