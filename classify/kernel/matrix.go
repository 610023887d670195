package kernel

// Matrix is a view of Data in which the value at row i and column j is Data[i×RowStep + j×ColumnStep].
type Matrix struct {
	Data                []float32
	Rows, Columns       int
	RowStep, ColumnStep int
}

// NewMatrix returns a matrix of zeros, stored row by row.
func NewMatrix(rows, columns int) Matrix {
	return MatrixOf(make([]float32, rows*columns), rows, columns)
}

// MatrixOf views data as a matrix that is stored row by row.
func MatrixOf(data []float32, rows, columns int) Matrix {
	return Matrix{data[:rows*columns], rows, columns, columns, 1}
}

// T returns a transposed view.
func (m Matrix) T() Matrix { return Matrix{m.Data, m.Columns, m.Rows, m.ColumnStep, m.RowStep} }

// Row returns a row of a matrix whose ColumnStep is 1.
func (m Matrix) Row(i int) []float32 { return m.Data[i*m.RowStep:][:m.Columns:m.Columns] }

// RowRange views up to count rows, from the first.
func (m Matrix) RowRange(first, count int) Matrix {
	m.Data, m.Rows = m.Data[first*m.RowStep:], min(count, m.Rows-first)
	return m
}

// ColumnRange views up to count columns, from the first.
func (m Matrix) ColumnRange(first, count int) Matrix { return m.T().RowRange(first, count).T() }

// Multiply returns a·b.
func Multiply(a, b Matrix) Matrix {
	c := NewMatrix(a.Rows, b.Columns)
	AddProduct(c, a, b)
	return c
}

// AddProduct adds a·b to c, whose ColumnStep must be 1. Each sum is taken in
// order, so a value does not depend on how a caller splits c among cores.
func AddProduct(c, a, b Matrix) {
	// A block of b this size stays in the second-level cache while all of a passes by.
	const blockDepth, blockColumns = 384, 4 * wide
	if a.Columns != b.Rows || c.Rows != a.Rows || c.Columns != b.Columns || c.ColumnStep != 1 {
		panic("kernel: the sizes of a product do not agree")
	}
	buffer := borrow(packedSize(min(b.Rows, blockDepth), min(b.Columns, blockColumns)))
	defer buffer.release()
	t := &tile{aStep: a.ColumnStep, runs: 1, floor: noFloor}
	for k := 0; k < b.Rows; k += blockDepth {
		for column := 0; column < b.Columns; column += blockColumns {
			block := pack(buffer.values, b.RowRange(k, blockDepth).ColumnRange(column, blockColumns))
			t.a, t.depth = a.Data[k*a.ColumnStep:], block.depth
			for row := 0; row < a.Rows; row += TileRows {
				t.aRows, t.cRows = spaced(row*a.RowStep, a.RowStep, a.Rows-row), spaced(row*c.RowStep, c.RowStep, a.Rows-row)
				for at := 0; at < block.columns; at += wide {
					t.c = c.Data[column+at:]
					t.compute(block.aim(t, at))
				}
			}
		}
	}
}

// packed is the right side of a product, cut into panels of up to wide columns
// that a kernel reads from start to end.
type packed struct {
	values         []float32
	depth, columns int
}

func roundUp(n, unit int) int { return ceilDiv(n, unit) * unit }

func ceilDiv(n, unit int) int { return (n + unit - 1) / unit }

func packedSize(depth, columns int) int { return depth * roundUp(columns, narrow) }

// panel returns the panel that begins at a column. Its rows are padded to a whole kernel.
func (p packed) panel(column int) Matrix {
	columns := min(wide, p.columns-column)
	return Matrix{p.values[column*p.depth:], p.depth, columns, roundUp(columns, narrow), 1}
}

// aim makes a panel the tile's B, and returns its width.
func (p packed) aim(t *tile, column int) int {
	panel := p.panel(column)
	t.b, t.bStep = panel.Data, panel.RowStep
	t.ahead, t.aheadEnd = p.depth*panel.RowStep, min(p.depth*(panel.RowStep+wide), len(t.b))
	return panel.Columns
}

func pack(into []float32, m Matrix) packed {
	p := packed{into, m.Rows, m.Columns}
	for column := 0; column < m.Columns; column += wide {
		Copy(p.panel(column), m.ColumnRange(column, wide))
	}
	return p
}

// Copy copies src to dst, whose ColumnStep must be 1.
func Copy(dst, src Matrix) {
	if src.ColumnStep == 1 {
		for i := range src.Rows {
			copy(dst.Row(i), src.Row(i))
		}
		return
	}
	// Narrow strips keep the lines that are read in the cache from one row to the next.
	const strip = 8
	for first := 0; first < src.Columns; first += strip {
		for i := range src.Rows {
			row, at := dst.Row(i)[first:min(first+strip, src.Columns)], i*src.RowStep+first*src.ColumnStep
			for j := range row {
				row[j] = src.Data[at+j*src.ColumnStep]
			}
		}
	}
}
