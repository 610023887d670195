package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lodger-forensics/lodger/internal/testenv"
)

// onEverySet repeats a seeded check with each instruction set that the processor has.
func onEverySet(t *testing.T, rounds int, check func(t *testing.T, random *rand.Rand)) {
	defer func(best instructionSet) { active = best }(active)
	for _, active = range supported() {
		t.Run(active.name, func(t *testing.T) {
			random := testenv.Random(1)
			for range rounds {
				check(t, random)
			}
		})
	}
}

func noise(random *rand.Rand, n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = 2*random.Float32() - 1
	}
	return values
}

func noisyImage(random *rand.Rand, s Shape) Image {
	return Image{Shape: s, Data: noise(random, s.Size())}
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (m Matrix) at(i, j int) float32 { return m.Data[i*m.RowStep+j*m.ColumnStep] }

func (m Image) pixel(y, x int) []float32 { return m.Pixels().Row(y*m.Width + x) }

func checkClose(t *testing.T, what any, got, want []float32, tolerance float64) {
	t.Helper()
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= tolerance) {
			t.Fatalf("%+v: value %d is %g, want %g", what, i, got[i], want[i])
		}
	}
}

func TestKernelsMatchTheirTwins(t *testing.T) {
	onEverySet(t, 200, func(t *testing.T, random *rand.Rand) {
		kernel, column, rows := oneOf(random, active.tiles...), random.IntN(9), 1+random.IntN(TileRows)
		got := tile{
			a: noise(random, 400), b: noise(random, 3000), c: noise(random, 500), bias: oneOf(random, nil, noise(random, 80)),
			aRows: spaced(random.IntN(9), random.IntN(30), rows), cRows: spaced(random.IntN(9), 80, rows),
			aStep: random.IntN(5), aRun: random.IntN(40), bStep: random.IntN(90),
			depth: 1 + random.IntN(9), runs: 1 + random.IntN(3), floor: oneOf(random, 0, noFloor),
			moved: offsets{random.IntN(9), random.IntN(9), random.IntN(9)},
		}
		want := got
		want.c = slices.Clone(got.c)
		kernel.run(&got, column)
		for at := 0; at < kernel.width; at += narrow {
			tilePortable(&want, column+at)
		}
		checkClose(t, kernel.width, got.c, want.c, 1e-5)

		n := random.IntN(100)
		a, b, c, rest := noise(random, n), noise(random, n), noise(random, n), noise(random, 120)
		dst := slices.Clone(rest)
		MulAdd(dst[:n], a, b, c)
		mulAddPortable(rest[:n], a, b, c)
		checkClose(t, "MulAdd", dst, rest, 1e-6)
		Maximum(dst[:n], a, b)
		maximumPortable(rest[:n], a, b)
		checkClose(t, "Maximum", dst, rest, 0)
	})
}

func TestProductsOfAnyShape(t *testing.T) {
	onEverySet(t, 40, func(t *testing.T, random *rand.Rand) {
		matrix := func(rows, columns int) Matrix {
			values := noise(random, rows*columns)
			return oneOf(random, MatrixOf(values, rows, columns), MatrixOf(values, columns, rows).T())
		}
		rows, depth, columns := 1+random.IntN(14), oneOf(random, 1, 7, 400), oneOf(random, 1, 17, 112, 300)
		a, b := matrix(rows, depth), matrix(depth, columns)
		c := MatrixOf(noise(random, rows*(columns+2)), rows, columns+2)
		want := slices.Clone(c.Data)
		for i := range rows {
			for j := range columns {
				for k := range depth {
					want[i*c.RowStep+1+j] += a.at(i, k) * b.at(k, j)
				}
			}
		}
		AddProduct(c.ColumnRange(1, columns), a, b)
		checkClose(t, []int{rows, depth, columns}, c.Data, want, 1e-4)
		row := a.Data[:depth]
		checkClose(t, "Dot", []float32{Dot(row, row)}, Multiply(MatrixOf(row, 1, depth), MatrixOf(row, depth, 1)).Data, 1e-3)
	})
}

func randomWindow(random *rand.Rand) Window {
	span := func() Span {
		size := 1 + random.IntN(4)
		return Span{size, 1 + random.IntN(3), random.IntN(size), random.IntN(size)}
	}
	return Window{span(), span()}
}

// eachTap calls visit with every place of a window that lies within src.
func eachTap(w Window, src Image, visit func(y, x, tap int, pixel []float32)) {
	out := w.Over(src.Shape)
	for i := range out.Height * out.Width {
		for tap := range w.Y.Size * w.X.Size {
			y, x := i/out.Width*w.Y.Stride-w.Y.Before+tap/w.X.Size, i%out.Width*w.X.Stride-w.X.Before+tap%w.X.Size
			if y >= 0 && y < src.Height && x >= 0 && x < src.Width {
				visit(i/out.Width, i%out.Width, tap, src.pixel(y, x))
			}
		}
	}
}

func checkConvolution(t *testing.T, random *rand.Rand, w Window, input Shape, channels int) *Convolution {
	depth, src := w.Y.Size*w.X.Size*input.Channels, noisyImage(random, input)
	f := Filter{w, MatrixOf(noise(random, depth*channels), depth, channels), noise(random, channels), random.IntN(2) == 0}
	c := Prepare(f, input)
	got, want := noisyImage(random, c.Output), Image{Shape: c.Output, Data: slices.Repeat(f.Bias, c.Output.Height*c.Output.Width)}
	eachTap(w, src, func(y, x, tap int, pixel []float32) {
		sums := want.pixel(y, x)
		for i, value := range pixel {
			for j, weight := range f.Weights.Row(tap*len(pixel) + i) {
				sums[j] += value * weight
			}
		}
	})
	if f.Rectify {
		maximumPortable(want.Data, want.Data, make([]float32, len(want.Data)))
	}
	c.Apply(got, src)
	checkClose(t, []any{w, input, channels}, got.Data, want.Data, 5e-4)

	half := Square(2, 2, 0).Over(c.Output)
	halved, pooled := noisyImage(random, half), noisyImage(random, half)
	c.ApplyHalved(halved, src)
	MaxPool(pooled, got, Square(2, 2, 0))
	checkClose(t, "halved", halved.Data, pooled.Data, 0)
	return c
}

func TestDirectConvolution(t *testing.T) {
	onEverySet(t, 30, func(t *testing.T, random *rand.Rand) {
		input := Shape{4 + random.IntN(40), 4 + random.IntN(40), 1 + random.IntN(4)}
		checkConvolution(t, random, randomWindow(random), input, oneOf(random, 1, 16, 37, 80))
	})
}

func TestWinogradConvolution(t *testing.T) {
	onEverySet(t, 6, func(t *testing.T, random *rand.Rand) {
		input := Shape{10 + random.IntN(24), 10 + random.IntN(24), oneOf(random, 32, 48)}
		if c := checkConvolution(t, random, Square(3, 1, random.IntN(3)), input, oneOf(random, 16, 80)); len(c.weights) != winogradPoints {
			t.Errorf("%v is not convolved by Winograd's method", input)
		}
	})
}

func TestWeightGradient(t *testing.T) {
	onEverySet(t, 10, func(t *testing.T, random *rand.Rand) {
		w, src := Square(3, 1, 0), noisyImage(random, Shape{3 + random.IntN(9), 3 + random.IntN(9), 1 + random.IntN(5)})
		shape := w.Over(src.Shape)
		shape.Channels = oneOf(random, 5, 32, 70)
		gradient := noisyImage(random, shape)
		got, want := NewMatrix(9*src.Channels, shape.Channels), NewMatrix(9*src.Channels, shape.Channels)
		eachTap(w, src, func(y, x, tap int, pixel []float32) {
			for i, value := range pixel {
				for j, slope := range gradient.pixel(y, x) {
					want.Row(tap*len(pixel) + i)[j] += value * slope
				}
			}
		})
		AddWeightGradient(got, src, gradient)
		checkClose(t, shape, got.Data, want.Data, 1e-4)
	})
}

func TestPooling(t *testing.T) {
	onEverySet(t, 30, func(t *testing.T, random *rand.Rand) {
		w, src := randomWindow(random), noisyImage(random, Shape{4 + random.IntN(6), 4 + random.IntN(6), oneOf(random, 3, 32, 530)})
		shape, countPadding := w.Over(src.Shape), random.IntN(2) == 0
		constant := func(value float32) Image {
			return Image{Shape: shape, Data: slices.Repeat([]float32{value}, shape.Size())}
		}
		got, greatest, means, counts := constant(9), constant(-1), constant(0), constant(0)
		eachTap(w, src, func(y, x, _ int, pixel []float32) {
			high, sum, count := greatest.pixel(y, x), means.pixel(y, x), counts.pixel(y, x)
			for c, value := range pixel {
				high[c], sum[c], count[c] = max(high[c], value), sum[c]+value, count[c]+1
			}
		})
		for i, count := range counts.Data {
			if countPadding {
				count = float32(w.Y.Size * w.X.Size)
			}
			means.Data[i] /= count
		}
		MaxPool(got, src, w)
		checkClose(t, w, got.Data, greatest.Data, 0)
		AveragePool(got, src, w, countPadding)
		checkClose(t, w, got.Data, means.Data, 1e-6)
	})
}

func BenchmarkProduct(b *testing.B) {
	const n = 768
	m := MatrixOf(noise(testenv.Random(1), n*n), n, n)
	defer func(best instructionSet) { active = best }(active)
	for _, active = range supported() {
		b.Run(active.name, func(b *testing.B) {
			for b.Loop() {
				Multiply(m, m)
			}
			b.ReportMetric(2*n*n*n*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
		})
	}
}
