package pca_test

import (
	"encoding/json"
	"math"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/lodger-forensics/lodger/classify/kernel"
	"github.com/lodger-forensics/lodger/classify/pca"
	"github.com/lodger-forensics/lodger/internal/testenv"
)

var usual = pca.Options{Share: 0.95}

// mixed returns rows made from hidden factors whose variance falls as 1/rank, in features of many scales.
func mixed(count, features, factors int) (rows [][]float32) {
	random := testenv.Random(1)
	mixing := kernel.NewMatrix(factors, features)
	for i := range mixing.Data {
		mixing.Data[i] = float32(random.NormFloat64() * float64(1+i%features%7) / math.Sqrt(float64(1+i/features)))
	}
	for len(rows) < count {
		hidden := kernel.NewMatrix(min(600, count-len(rows)), factors)
		for i := range hidden.Data {
			hidden.Data[i] = float32(random.NormFloat64())
		}
		block := kernel.Multiply(hidden, mixing)
		for i := range block.Rows {
			kernel.Add(block.Row(i), block.Row(i), mixing.Row(0))
			rows = append(rows, block.Row(i))
		}
	}
	return rows
}

func reduced(t testing.TB, rows [][]float32, o pca.Options) (*pca.Model, [][]float32) {
	t.Helper()
	model, points, err := pca.Reduce(rows, o)
	if err != nil {
		t.Fatal(err)
	}
	return model, points
}

var shapes = [][3]int{{90, 901, 60}, {500, 41, 60}, {30, 30, 5}}

func TestMatchesScikitLearn(t *testing.T) {
	for _, shape := range shapes[:2] {
		rows := mixed(shape[0], shape[1], shape[2])
		input, _ := json.Marshal(rows)
		var want [][]float64
		if err := json.Unmarshal(testenv.Reference(t, "pca_reference.py", input), &want); err != nil {
			t.Fatal(err)
		}
		model, points := reduced(t, rows, usual)
		if model.Components() != len(want[0]) {
			t.Fatalf("%v: %d components, want %d", shape, model.Components(), len(want[0]))
		}
		worst := 0.0
		for i, point := range points {
			for j, value := range point {
				worst = max(worst, math.Abs(float64(value)-want[i][j]))
			}
		}
		if t.Logf("%v: %d components, off by %.1e", shape, model.Components(), worst); !(worst < 1e-3) {
			t.Fail()
		}
	}
}

func TestMatchesSingularValueDecomposition(t *testing.T) {
	for _, shape := range shapes {
		rows := mixed(shape[0], shape[1], shape[2])
		x, column := mat.NewDense(shape[0], shape[1], nil), make([]float64, shape[0])
		for j := range shape[1] {
			for i, row := range rows {
				column[i] = float64(row[j])
			}
			mean, deviation := stat.PopMeanStdDev(column, nil)
			for i, value := range column {
				x.Set(i, j, (value-mean)/deviation)
			}
		}
		var svd mat.SVD
		var u mat.Dense
		svd.Factorize(x, mat.SVDThinU)
		svd.UTo(&u)
		model, points := reduced(t, rows, usual)
		kept := 0.0
		for j, value := range svd.Values(nil)[:model.Components()] {
			if kept > usual.Share {
				t.Errorf("%v: component %d is not needed", shape, j)
			}
			kept += value * value / float64(shape[0]*shape[1])
			for i, point := range points {
				if want := math.Abs(value * u.At(i, j)); !(math.Abs(math.Abs(float64(point[j]))-want) < 1e-3) {
					t.Fatalf("%v: point %d, component %d is %f, want ±%f", shape, i, j, point[j], want)
				}
			}
		}
		if kept <= usual.Share || math.Abs(kept-model.Kept) > 1e-5 {
			t.Errorf("%v: keeps %f, and claims %f", shape, kept, model.Kept)
		}
	}
}

// checkUncorrelated holds what makes components principal, where no reference is at hand.
func checkUncorrelated(t *testing.T, model *pca.Model, points [][]float32, varying int) {
	t.Helper()
	all := kernel.MatrixOf(slices.Concat(points...), len(points), model.Components())
	products, kept := kernel.Multiply(all.T(), all), 0.0
	for i := range products.Rows {
		for j, value := range products.Row(i) {
			if i == j {
				kept += float64(value) / float64(len(points)*varying)
			} else if !(math.Abs(float64(value)) < 1e-4*float64(products.Data[0])) {
				t.Fatalf("components %d and %d are correlated", i, j)
			}
		}
	}
	if !(math.Abs(kept-model.Kept) < 1e-4) {
		t.Errorf("keeps %f, and claims %f", kept, model.Kept)
	}
}

// Repeating rows changes no component, but takes the fit past the size that is decomposed whole.
func TestRandomisedMethodAgreesWithExact(t *testing.T) {
	for _, distinct := range []int{8, 320} {
		rows, o := mixed(distinct, 700, 300), pca.Options{Share: 0.95, MaxComponents: 40}
		exact, _ := reduced(t, rows, o)
		model, points := reduced(t, slices.Repeat(rows, 640/distinct), o)
		if model.Components() != exact.Components() || math.Abs(model.Kept-exact.Kept) > 1e-4 {
			t.Errorf("%d components keep %f, want %d and %f", model.Components(), model.Kept, exact.Components(), exact.Kept)
		}
		checkUncorrelated(t, model, points, 700)
	}
}

func TestEqualVariancesGiveDistinctComponents(t *testing.T) {
	rows := make([][]float32, 40)
	for i := range rows {
		rows[i] = make([]float32, 50)
		rows[i][i] = 1
	}
	model, points := reduced(t, rows, usual)
	if checkUncorrelated(t, model, points, 40); model.Components() != 38 {
		t.Errorf("%d components", model.Components())
	}
}

func TestSmallAndBadInput(t *testing.T) {
	for _, rows := range [][][]float32{{{1, 2}}, {{3}}, {{1, 2}, {1, 2}, {1, 2}}} {
		if model, points := reduced(t, rows, usual); model.Components() != 1 || points[0][0] != 0 {
			t.Errorf("%v gives %v", rows, points)
		}
	}
	if _, points := reduced(t, [][]float32{{1}, {3}}, pca.Options{Share: 1, Floor: 4}); !reflect.DeepEqual(points, [][]float32{{-0.25}, {0.25}}) {
		t.Errorf("a floor of 4 gives %v", points)
	}
	for _, rows := range [][][]float32{nil, {{}}, {{1}, {1, 2}}, {{1}, {float32(math.NaN())}}, {{1}, {float32(math.Inf(1))}}, slices.Repeat([][]float32{make([]float32, 40000)}, 40000)} {
		if _, _, err := pca.Reduce(rows, usual); err == nil {
			t.Errorf("%d bad rows are accepted", len(rows))
		}
	}
}

func TestSameOnAnyCoresAndAfterStoring(t *testing.T) {
	rows := mixed(400, 800, 30)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	_, points := reduced(t, rows, usual)
	runtime.GOMAXPROCS(3)
	model, _ := reduced(t, rows, usual)
	data, _ := model.MarshalBinary()
	model, err := pca.Unmarshal(data)
	if err != nil || !slices.Equal(model.Project(rows[399:400])[0], points[399]) {
		t.Fatalf("the projection differs: %v", err)
	}
	if _, err := pca.Unmarshal(data[:len(data)-4]); err == nil {
		t.Error("a short model is accepted")
	}
}

func TestGradientPredictsChange(t *testing.T) {
	rows := mixed(20, 70, 9)
	model, points := reduced(t, rows, usual)
	weights := points[2]
	gradient := model.Gradient(weights)
	got, want := kernel.Dot(gradient, rows[0])-kernel.Dot(gradient, rows[1]), kernel.Dot(weights, points[0])-kernel.Dot(weights, points[1])
	if !(math.Abs(float64(got/want-1)) < 1e-4) {
		t.Errorf("the score changes by %f, not %f", want, got)
	}
}

func FuzzUnmarshal(f *testing.F) {
	model, _ := reduced(f, mixed(4, 3, 2), usual)
	data, _ := model.MarshalBinary()
	f.Add(data)
	f.Fuzz(func(_ *testing.T, data []byte) {
		if model, err := pca.Unmarshal(data); err == nil {
			model.Gradient(model.Project([][]float32{make([]float32, model.Features())})[0])
		}
	})
}

func benchmarkReduce(b *testing.B, count, features, limit int) {
	rows := mixed(count, features, 1000)
	for b.Loop() {
		model, _ := reduced(b, rows, pca.Options{Share: usual.Share, MaxComponents: limit})
		b.ReportMetric(float64(model.Components()), "components")
		b.ReportMetric(model.Kept, "kept")
	}
}

func BenchmarkReduce1000x18458(b *testing.B) { benchmarkReduce(b, 1000, 18458, 0) }

func BenchmarkReduce1500x18458To128(b *testing.B) { benchmarkReduce(b, 1500, 18458, 128) }

// The size of the talk's data set. It takes minutes, and 4.5 GB for the rows alone.
func BenchmarkReduce12000x94746(b *testing.B) {
	if testing.Short() {
		b.Skip()
	}
	benchmarkReduce(b, 12000, 94746, 0)
}
