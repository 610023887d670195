package kernel

// Filter describes a convolution.
type Filter struct {
	Window
	// Weights has a row for each of the window's values, in the order of an Image, and a column for each output channel.
	Weights Matrix
	Bias    []float32 // may be nil
	Rectify bool      // apply ReLU to the result
}

// Then returns a filter whose result, before ReLU, is f's times scale plus shift in each channel.
func (f Filter) Then(scale, shift []float32) Filter {
	weights, bias := NewMatrix(f.Weights.Rows, f.Weights.Columns), make([]float32, len(scale))
	Copy(weights, f.Weights)
	for i := range weights.Rows {
		MulAdd(weights.Row(i), weights.Row(i), scale, bias)
	}
	copy(bias, f.Bias)
	MulAdd(bias, bias, scale, shift)
	f.Weights, f.Bias = weights, bias
	return f
}

// Convolution is a Filter prepared for images of one shape. It is safe for concurrent use.
type Convolution struct {
	// Output is the shape of the result.
	Output Shape

	window  Window
	weights []packed // one, or one for each of Winograd's points
	bias    []float32
	floor   float32
}

// Prepare chooses the faster method for a filter and arranges its weights to suit.
func Prepare(f Filter, input Shape) *Convolution {
	c := &Convolution{Output: f.Over(input), window: f.Window, bias: make([]float32, f.Weights.Columns), floor: noFloor}
	c.Output.Channels = f.Weights.Columns
	copy(c.bias, f.Bias)
	if f.Rectify {
		c.floor = 0
	}
	if suitsWinograd(f.Window, input, c.Output) {
		c.weights = winogradWeights(f.Weights)
	} else {
		c.weights = []packed{pack(make([]float32, packedSize(f.Weights.Rows, f.Weights.Columns)), f.Weights)}
	}
	return c
}

// Apply sets dst, which has the shape Output, to the convolution of src.
func (c *Convolution) Apply(dst, src Image) {
	c.inBands(src, func(top int, band Image) { c.convolve(dst.Band(top, c.bandHeight()), band) })
}

// ApplyHalved is Apply followed by 2×2 max pooling, which it does while each band is still in the cache.
func (c *Convolution) ApplyHalved(dst, src Image) {
	whole := BorrowImage(Shape{c.bandHeight(), c.Output.Width, c.Output.Channels})
	defer whole.Release()
	c.inBands(src, func(top int, band Image) {
		result := whole.Band(0, c.Output.Height-top)
		c.convolve(result, band)
		MaxPool(dst.Band(top/2, result.Height/2), result, Square(2, 2, 0))
	})
}

// bandHeight is how many rows of the result are made at once: enough pixels
// to repay reading the weights, and few enough to stay in the cache.
func (c *Convolution) bandHeight() int {
	pixels := 400
	if len(c.weights) > 1 && c.weights[0].depth >= 256 {
		pixels = 800
	}
	return roundUp(min(ceilDiv(pixels, c.Output.Width), c.Output.Height), winogradOut)
}

// inBands calls work with the padded input of each band of the result.
func (c *Convolution) inBands(src Image, work func(top int, band Image)) {
	y, x := c.window.Y, c.window.X
	for top := 0; top < c.Output.Height; top += c.bandHeight() {
		rows, width := min(c.bandHeight(), c.Output.Height-top), x.Before+src.Width+x.After
		if len(c.weights) > 1 {
			rows, width = roundUp(rows, winogradOut), roundUp(c.Output.Width, winogradOut)+x.Size-1
		}
		band := src.cut(top*y.Stride-y.Before, -x.Before, (rows-1)*y.Stride+y.Size, width)
		work(top, band)
		band.Release()
	}
}

func (c *Convolution) convolve(dst, padded Image) {
	if len(c.weights) > 1 {
		c.convolveWinograd(dst, padded)
	} else {
		c.convolveDirectly(dst, padded)
	}
}

// convolveDirectly takes each window as a row of A, with one run for each of its lines.
func (c *Convolution) convolveDirectly(dst, padded Image) {
	line := padded.Width * padded.Channels
	t := &tile{a: padded.Data, aStep: 1, aRun: line, depth: c.window.X.Size * padded.Channels, runs: c.window.Y.Size, floor: c.floor}
	across, down := c.window.X.Stride*padded.Channels, c.window.Y.Stride*line
	for column := 0; column < dst.Channels; column += wide {
		t.c, t.bias = dst.Data[column:], c.bias[column:]
		columns := c.weights[0].aim(t, column)
		for pixel, pixels := 0, dst.Height*dst.Width; pixel < pixels; {
			x, y := pixel%dst.Width, pixel/dst.Width
			count := max(1, (dst.Width-x)/TileRows) // one tile may go on in the next line
			for i := range TileRows {
				t.aRows[i], t.cRows[i] = y*down+x*across, min(pixel+i, pixels-1)*dst.Channels
				if pixel+i+1 >= pixels {
					continue
				}
				if x++; x == dst.Width {
					x, y = 0, y+1
				}
			}
			t.repeat(columns, count, offsets{a: TileRows * across, c: TileRows * dst.Channels})
			pixel += count * TileRows
		}
	}
}

// AddWeightGradient adds to weights their gradient in a convolution of src
// with a stride of 1 and no padding, given the gradient of its result.
func AddWeightGradient(weights Matrix, src, gradient Image) {
	const lines = 2 // of the gradient, which is read once for every tile
	line, depth := src.Width*src.Channels, (src.Width-gradient.Width+1)*src.Channels
	t := &tile{c: weights.Data, aStep: src.Channels, aRun: line, bStep: gradient.Channels, depth: gradient.Width, floor: noFloor}
	for y := 0; y < gradient.Height; y += lines {
		t.a, t.b, t.runs = src.Data[y*line:], gradient.Band(y, lines).Data, min(lines, gradient.Height-y)
		for first := 0; first < weights.Rows; first += TileRows {
			for i := range TileRows {
				row := min(first+i, weights.Rows-1)
				t.aRows[i], t.cRows[i] = row/depth*line+row%depth, row*weights.RowStep
			}
			t.compute(weights.Columns)
		}
	}
}
