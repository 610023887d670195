package pca

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/lodger-forensics/lodger/classify/kernel"
	"github.com/lodger-forensics/lodger/internal/parallel"
)

// Model standardises rows of features and projects them. It is safe for concurrent use.
type Model struct {
	// Kept is the share of the variance that the components explain.
	Kept float64

	means, factors []float32     // a feature's standard value is (value − mean) × factor
	basis          kernel.Matrix // a row for each feature, a column for each component
}

// Features returns the length of the rows that the model takes.
func (m *Model) Features() int { return m.basis.Rows }

// Components returns the length of the points that the model gives.
func (m *Model) Components() int { return m.basis.Columns }

// Work is cut into blocks of rows and features, so that no copy of all rows is ever made.
const blockSide = 384

// eachRun cuts a length into runs, and calls work on all cores with the start of each.
func eachRun(length, run int, work func(first int)) {
	parallel.For((length+run-1)/run, func(i int) { work(i * run) })
}

func eachBlock(length int, work func(first int)) { eachRun(length, blockSide, work) }

func blockOf[T any](items []T, first int) []T { return items[first:min(first+blockSide, len(items))] }

// standardise returns the standard values of some features of rows. The caller releases them.
func (m *Model) standardise(rows [][]float32, first, count int) kernel.Image {
	count = min(count, len(m.means)-first)
	block := kernel.BorrowImage(kernel.Shape{Height: len(rows), Width: 1, Channels: count})
	means, factors := m.means[first:][:count], m.factors[first:][:count]
	for i, row := range rows {
		into := block.Row(i)[:count]
		for j, value := range row[first:][:count] {
			into[j] = (value - means[j]) * factors[j]
		}
	}
	return block
}

// Project returns the coordinates of rows. A row's do not depend on the others.
func (m *Model) Project(rows [][]float32) [][]float32 {
	all, points := kernel.NewMatrix(len(rows), m.Components()), make([][]float32, len(rows))
	eachBlock(len(rows), func(first int) {
		for feature := 0; feature < m.Features(); feature += blockSide {
			block := m.standardise(blockOf(rows, first), feature, blockSide)
			kernel.AddProduct(all.RowRange(first, blockSide), block.Pixels(), m.basis.RowRange(feature, blockSide))
			block.Release()
		}
	})
	for i := range points {
		points[i] = all.Row(i)
	}
	return points
}

// Gradient returns how weights·(a row's coordinates) changes with each of its features.
func (m *Model) Gradient(weights []float32) []float32 {
	gradient := make([]float32, m.Features())
	for i := range gradient {
		gradient[i] = m.factors[i] * kernel.Dot(m.basis.Row(i), weights)
	}
	return gradient
}

const magic = "lodger pca 1\n"

type header struct {
	Features, Components uint32
	Kept                 float64
}

// MarshalBinary returns the model as Unmarshal reads it.
func (m *Model) MarshalBinary() ([]byte, error) {
	data, err := binary.Append([]byte(magic), binary.LittleEndian, header{uint32(m.Features()), uint32(m.Components()), m.Kept})
	data = slices.Grow(data, 4*m.Features()*(m.Components()+2))
	for _, values := range [][]float32{m.means, m.factors, m.basis.Data} {
		data = kernel.AppendValues(data, values)
	}
	return data, err
}

// Unmarshal reads a stored model.
func Unmarshal(data []byte) (*Model, error) {
	var h header
	data, ok := bytes.CutPrefix(data, []byte(magic))
	used, err := binary.Decode(data, binary.LittleEndian, &h)
	if !ok || err != nil || h.Features == 0 || h.Components == 0 || h.Components > MaxComponents ||
		uint64(len(data)-used) != 4*uint64(h.Features)*uint64(h.Components+2) {
		return nil, errors.New("the stored principal components are cut short or of another kind")
	}
	values, n := kernel.DecodeValues(data[used:]), int(h.Features)
	if !kernel.Finite(values) || math.IsNaN(h.Kept) {
		return nil, errors.New("the stored principal components are damaged")
	}
	return &Model{h.Kept, values[:n], values[n : 2*n], kernel.MatrixOf(values[2*n:], n, int(h.Components))}, nil
}
