// Package kernel is the float32 arithmetic under the networks and PCA: matrix
// products, convolution and pooling. Nearly all of it runs through one vector
// kernel, which computes a tile of a product. Nothing here starts a goroutine,
// and sizes that do not agree are a bug in the caller, so they panic.
package kernel

import "math"

const (
	// TileRows is the height of a tile. Products are fastest in multiples of it.
	TileRows = 6
	// narrow and wide are the least and the greatest width of a tile.
	narrow, wide = 16, 64
)

// noFloor leaves every value as it is, where a floor of zero would be ReLU.
var noFloor = float32(math.Inf(-1))

// tile describes six rows of the product C = max(start + A·B, floor).
// A row of A lies in several runs, which lets a convolution read its windows
// straight from the image. A row may be named twice, to fill a short tile.
// The assembly depends on the order of the fields.
type tile struct {
	a, b, c      []float32
	bias         []float32     // the start of every row; if nil, rows start from C
	aRows, cRows [TileRows]int // where each row begins
	aStep, aRun  int           // from one value of A to the next, and from one run to the next
	bStep        int           // from one row of B to the next
	depth, runs  int           // values in a run, and runs in a row: at least 1
	floor        float32
	moved        offsets // from where the slices begin
	// Weights come from main memory. For each row of B that it reads, a kernel may prefetch
	// a cache line of the part of b from ahead to aheadEnd, which later tiles will need.
	ahead, aheadEnd int
}

// offsets are counts of values in A, B and C.
type offsets struct{ a, b, c int }

// instructionSet holds the kernels for one kind of processor.
type instructionSet struct {
	name    string
	tiles   []tileKernel // widest first, down to narrow
	mulAdd  func(dst, a, b, c []float32)
	maximum func(dst, a, b []float32)
}

// tileKernel computes so many columns of a tile, from the given one.
type tileKernel struct {
	width int
	run   func(t *tile, column int)
}

var portable = instructionSet{"portable", []tileKernel{{narrow, tilePortable}}, mulAddPortable, maximumPortable}

// active is the best set that this processor runs. Only tests change it.
var active = supported()[0]

// compute fills the tile's first columns.
func (t *tile) compute(columns int) { t.repeat(columns, 1, offsets{}) }

// repeat computes the tile at count places that are step apart. It checks the
// bounds that the assembly trusts, given that rows are in ascending order.
func (t *tile) repeat(columns, count int, step offsets) {
	last := count - 1
	_ = t.a[t.aRows[0]]
	_ = t.a[last*step.a+t.aRows[TileRows-1]+(t.runs-1)*t.aRun+(t.depth-1)*t.aStep]
	_ = t.b[last*step.b+(t.runs*t.depth-1)*t.bStep+columns-1]
	_ = t.c[last*step.c+t.cRows[TileRows-1]+columns-1]
	if t.bias != nil {
		_ = t.bias[columns-1]
	}
	for column, kernels := 0, active.tiles; column < columns; column += kernels[0].width {
		for len(kernels) > 1 && column+kernels[0].width > columns {
			kernels = kernels[1:]
		}
		run := kernels[0].run
		if columns-column < narrow {
			run = func(t *tile, column int) { t.computeEdge(column, columns) }
		}
		for i := range count {
			t.moved = offsets{i * step.a, i * step.b, i * step.c}
			run(t, column)
			if t.ahead += t.runs * t.depth * narrow; t.ahead >= t.aheadEnd {
				t.ahead, t.aheadEnd = 0, 0
			}
		}
	}
}

// computeEdge fills fewer columns than any kernel does.
func (t *tile) computeEdge(from, to int) {
	if len(t.b) < t.moved.b+(t.runs*t.depth-1)*t.bStep+from+narrow {
		t.computePortable(from, to)
		return
	}
	// B can be read past the edge, so a whole tile is computed aside.
	var c [TileRows * narrow]float32
	aside := *t
	aside.b, aside.c, aside.bias, aside.moved.c = t.b[from:], c[:], nil, 0
	for i := range TileRows {
		aside.cRows[i] = i * narrow
		copy(c[i*narrow:], t.start(i)[from:to])
	}
	active.tiles[len(active.tiles)-1].run(&aside, 0)
	for i, at := range t.cRows {
		copy(t.c[t.moved.c+at:][from:to], c[i*narrow:])
	}
}

func (t *tile) start(row int) []float32 {
	if t.bias != nil {
		return t.bias
	}
	return t.c[t.moved.c+t.cRows[row]:]
}

// tilePortable is the twin that tests hold every tile kernel to.
func tilePortable(t *tile, column int) { t.computePortable(column, column+narrow) }

func (t *tile) computePortable(from, to int) {
	var sums [TileRows][narrow]float32
	for i, first := range t.aRows {
		row := sums[i][:to-from]
		copy(row, t.start(i)[from:to])
		for run := range t.runs {
			for k := range t.depth {
				a := t.a[t.moved.a+first+run*t.aRun+k*t.aStep]
				for j, b := range t.b[t.moved.b+(run*t.depth+k)*t.bStep+from:][:len(row)] {
					row[j] += a * b
				}
			}
		}
	}
	for i, at := range t.cRows {
		for j, sum := range sums[i][:to-from] {
			t.c[t.moved.c+at+from+j] = max(sum, t.floor)
		}
	}
}

// spaced returns the starts of count evenly spaced rows, with the last repeated to fill a tile.
func spaced(first, step, count int) (rows [TileRows]int) {
	for i := range rows {
		rows[i] = first + min(i, count-1)*step
	}
	return rows
}

// sweep computes evenly spaced rows.
func (t *tile) sweep(rows, columns int, step offsets) {
	whole := rows / TileRows
	if whole > 0 {
		t.aRows, t.cRows = spaced(0, step.a, TileRows), spaced(0, step.c, TileRows)
		t.repeat(columns, whole, offsets{a: TileRows * step.a, c: TileRows * step.c})
	}
	if done := whole * TileRows; done < rows {
		t.aRows, t.cRows = spaced(done*step.a, step.a, rows-done), spaced(done*step.c, step.c, rows-done)
		t.compute(columns)
	}
}
