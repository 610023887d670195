package kernel

// Winograd's F(4×4, 3×3) makes a block of 4×4 results from 6×6 inputs with 36
// multiplications in place of 144 (Lavin and Gray, 2015). Its transforms are small
// matrix products of at most six rows, so the tile kernel does those too.
const (
	winogradIn, winogradOut = 6, 4
	winogradPoints          = winogradIn * winogradIn
)

var (
	inputTransform = Matrix{[]float32{
		4, 0, -5, 0, 1, 0,
		0, -4, -4, 1, 1, 0,
		0, 4, -4, -1, 1, 0,
		0, -2, -1, 2, 1, 0,
		0, 2, -1, -2, 1, 0,
		0, 4, 0, -5, 0, 1,
	}, 6, 6, 6, 1}
	weightTransform = Matrix{[]float32{
		1. / 4, 0, 0,
		-1. / 6, -1. / 6, -1. / 6,
		-1. / 6, 1. / 6, -1. / 6,
		1. / 24, 1. / 12, 1. / 6,
		1. / 24, -1. / 12, 1. / 6,
		0, 0, 1,
	}, 6, 3, 3, 1}
	outputTransform = Matrix{[]float32{
		1, 1, 1, 1, 1, 0,
		0, 1, -1, 2, -2, 0,
		0, 1, 1, 4, 4, 0,
		0, 1, -1, 8, -8, 1,
	}, 4, 6, 6, 1}
)

// suitsWinograd reports whether there are enough channels to repay the
// transforms, and enough blocks to repay reading weights of four times the size.
func suitsWinograd(w Window, input, output Shape) bool {
	return w.Y.Size == 3 && w.X.Size == 3 && w.Y.Stride == 1 && w.X.Stride == 1 &&
		input.Channels >= 2*narrow && input.Channels%narrow == 0 && output.Channels%narrow == 0 &&
		output.Height >= 2*winogradOut && output.Width >= 2*winogradOut
}

// transformer multiplies a small matrix by long rows.
type transformer struct{ tile }

// newTransformer reads rows that are srcStep apart and writes rows that are dstStep apart.
func newTransformer(m Matrix, dstStep, srcStep int) *transformer {
	return &transformer{tile{
		a: m.Data, bias: zeros[:], aRows: spaced(0, m.Columns, m.Rows), cRows: spaced(0, dstStep, m.Rows),
		aStep: 1, bStep: srcStep, depth: m.Columns, runs: 1, floor: noFloor,
	}}
}

func (t *transformer) apply(dst, src []float32, length int) {
	whole := length &^ (wide - 1)
	if whole > 0 {
		t.applyEach(dst, src, wide, whole/wide, offsets{b: wide, c: wide})
	}
	if whole < length {
		t.applyEach(dst[whole:], src[whole:], length-whole, 1, offsets{})
	}
}

// applyEach transforms count stretches of a length, which are step apart.
func (t *transformer) applyEach(dst, src []float32, length, count int, step offsets) {
	t.c, t.b = dst, src
	t.repeat(length, count, step)
}

// winogradWeights returns a matrix of input by output channels for each point.
func winogradWeights(weights Matrix) []packed {
	in, out := weights.Rows/9, weights.Columns
	size := in * out
	taps, halfway := borrow(9*size), borrow(winogradIn*3*size)
	defer taps.release()
	defer halfway.release()
	for tap := range 9 {
		pack(taps.values[tap*size:], weights.RowRange(tap*in, in))
	}
	newTransformer(weightTransform, 3*size, 3*size).apply(halfway.values, taps.values, 3*size)
	values := make([]float32, winogradPoints*size)
	across := newTransformer(weightTransform, size, size)
	for i := range winogradIn {
		across.apply(values[i*winogradIn*size:], halfway.values[i*3*size:], size)
	}
	points := make([]packed, winogradPoints)
	for i := range points {
		points[i] = packed{values[i*size:], in, out}
	}
	return points
}

// blocks holds, for each point, a matrix with a row for each block of an image.
type blocks struct {
	*scratch
	down, across, channels int
	pointStep              int
}

func borrowBlocks(down, across, channels int) blocks {
	// An odd number of cache lines keeps the points from competing for one set of the cache.
	step := down*across*channels | narrow
	return blocks{borrow(winogradPoints * step), down, across, channels, step}
}

// at returns the values from a row of blocks on, in the first point of a row of points.
func (b blocks) at(pointRow, y int) []float32 {
	return b.values[pointRow*winogradIn*b.pointStep+y*b.across*b.channels:]
}

func (c *Convolution) convolveWinograd(dst, padded Image) {
	down, across := ceilDiv(dst.Height, winogradOut), ceilDiv(dst.Width, winogradOut)
	inputs, products := borrowBlocks(down, across, padded.Channels), borrowBlocks(down, across, dst.Channels)
	defer inputs.release()
	defer products.release()
	inputs.fill(padded)
	t := &tile{bias: zeros[:], aStep: 1, depth: padded.Channels, runs: 1, floor: noFloor}
	for point, weights := range c.weights {
		t.a = inputs.values[point*inputs.pointStep:]
		for column := 0; column < dst.Channels; column += wide {
			t.c = products.values[point*products.pointStep+column:]
			t.sweep(down*across, weights.aim(t, column), offsets{a: padded.Channels, c: dst.Channels})
		}
	}
	products.drain(dst, c.bias, c.floor)
}

// fill transforms an image: whole lines downwards, then each block across.
func (b blocks) fill(src Image) {
	line := src.Width * src.Channels
	halfway := borrow(winogradIn * line)
	defer halfway.release()
	downwards, sideways := newTransformer(inputTransform, line, line), newTransformer(inputTransform, b.pointStep, b.channels)
	step := offsets{b: winogradOut * b.channels, c: b.channels}
	for y := range b.down {
		downwards.apply(halfway.values, src.Data[y*winogradOut*line:], line)
		for i := range winogradIn {
			for at := 0; at < b.channels; at += piece {
				sideways.applyEach(b.at(i, y)[at:], halfway.values[i*line+at:], min(piece, b.channels-at), b.across, step)
			}
		}
	}
}

// drain transforms products back into an image, leaving out what lies past its edges.
func (b blocks) drain(dst Image, bias []float32, floor float32) {
	line := b.across * b.channels
	halfway := borrow(winogradOut * winogradIn * line)
	defer halfway.release()
	downwards := newTransformer(outputTransform, winogradIn*line, winogradIn*b.pointStep)
	count, step := dst.Width/winogradOut, offsets{b: b.channels, c: winogradOut * b.channels}
	whole := newTransformer(outputTransform, b.channels, line)
	last := newTransformer(outputTransform.RowRange(0, max(1, dst.Width%winogradOut)), b.channels, line)
	whole.bias, whole.floor, last.bias, last.floor = bias, floor, bias, floor
	for y := range b.down {
		for j := range winogradIn {
			downwards.apply(halfway.values[j*line:], b.at(0, y)[j*b.pointStep:], line)
		}
		for i := range min(winogradOut, dst.Height-y*winogradOut) {
			row, src := dst.Row(y*winogradOut+i), halfway.values[i*winogradIn*line:]
			whole.applyEach(row, src, b.channels, count, step)
			if count < b.across {
				last.applyEach(row[count*step.c:], src[count*step.b:], b.channels, 1, step)
			}
		}
	}
}
