package cnn

import (
	"math"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/lodger-forensics/lodger/classify/kernel"
	"github.com/lodger-forensics/lodger/classify/picture"
	"github.com/lodger-forensics/lodger/internal/testenv"
)

// plainImage and the functions below repeat the network in float64, in the
// published order of layers, with none of the kernels.
type plainImage struct {
	side, channels int
	values         []float64
}

func (m plainImage) pixel(y, x int) []float64 { return m.values[(y*m.side+x)*m.channels:][:m.channels] }

func blank(side, channels int) plainImage {
	return plainImage{side, channels, make([]float64, side*side*channels)}
}

func widen(values []float32) (wide []float64) {
	for _, value := range values {
		wide = append(wide, float64(value))
	}
	return wide
}

// addDense adds input·weights to output.
func addDense(output, input, weights []float64) {
	for i, value := range input {
		for j, weight := range weights[i*len(output):][:len(output)] {
			output[j] += value * weight
		}
	}
}

// plainBlock normalises by the batch's statistics, or by the stored ones. It returns the parameters that it did not use.
func plainBlock(batch []plainImage, out int, values []float64, stored bool) ([]plainImage, []float64) {
	side, tap := batch[0].side-2, batch[0].channels*out
	var convolved, pooled []plainImage
	for _, image := range batch {
		result := blank(side, out)
		for i := range side * side {
			for k := range 9 {
				addDense(result.pixel(i/side, i%side), image.pixel(i/side+k/3, i%side+k%3), values[k*tap:])
			}
		}
		convolved = append(convolved, result)
	}
	values = values[9*tap:]
	mean, variance := values[2*out:], values[3*out:]
	if !stored {
		mean, variance = make([]float64, out), make([]float64, out)
		for _, image := range convolved {
			for i, value := range image.values {
				mean[i%out] += value / float64(len(batch)*side*side)
				variance[i%out] += value * value / float64(len(batch)*side*side)
			}
		}
		for c := range out {
			variance[c] -= mean[c] * mean[c]
		}
	}
	for _, image := range convolved {
		result := blank(side/2, out)
		for y := range side / 2 * 2 {
			for x := range side / 2 * 2 {
				for c, value := range image.pixel(y, x) {
					into := &result.pixel(y/2, x/2)[c]
					*into = max(*into, (value-mean[c])/math.Sqrt(variance[c]+epsilon)*values[c]+values[out+c])
				}
			}
		}
		pooled = append(pooled, result)
	}
	return pooled, values[4*out:]
}

// plainLoss takes the blocks' parameters followed by the head's.
func plainLoss(values []float64, batch []plainImage, targets []target, classes int) (loss float64) {
	for _, out := range channels[1:] {
		batch, values = plainBlock(batch, out, values, false)
	}
	for i, image := range batch {
		means, hidden, scores := make([]float64, image.channels), make([]float64, hiddenUnits), make([]float64, classes)
		for j, value := range image.values {
			means[j%image.channels] += value / float64(image.side*image.side)
		}
		addDense(hidden, append(means, 1), values)
		for j := range hidden {
			hidden[j] = max(hidden[j], 0)
		}
		addDense(scores, append(hidden, 1), values[(image.channels+1)*hiddenUnits:])
		total := 0.0
		for _, score := range scores {
			total += math.Exp(score)
		}
		loss += float64(targets[i].weight) * (math.Log(total) - scores[targets[i].class]) / float64(len(batch))
	}
	return loss
}

func TestGradientsPassNumericalCheck(t *testing.T) {
	const side, classes = 64, 3 // leaves 2×2 features, and an odd row for the pooling to drop
	random := testenv.Random(1)
	model := trainee{parameters: New(1).parameters, head: newHead(classes, random)}
	for _, b := range model.blocks {
		for c := range b.scale {
			b.scale[c], b.shift[c] = 0.5+random.Float32(), random.Float32()-0.5
		}
	}
	targets := []target{{0, 0.5}, {2, 1.5}}
	images := borrowImages(len(targets), kernel.Shape{Height: side, Width: side, Channels: 3})
	var batch []plainImage
	for _, image := range images {
		for i := range image.Data {
			image.Data[i] = random.Float32()
		}
		clear(image.Band(0, 6).Data) // black rows make ties for the pooling
		batch = append(batch, plainImage{side, 3, widen(image.Data)})
	}
	var record tally
	ofBody, ofHead, _ := model.gradients(images, targets, &record)
	values, gradient := widen(slices.Concat(model.values, model.head.values)), slices.Concat(ofBody.values, ofHead.values)
	loss := plainLoss(values, batch, targets, classes)
	if got := record.loss / float64(record.examples); !(math.Abs(got-loss) <= 1e-4) {
		t.Errorf("the loss is %f, want %f", got, loss)
	}

	// Each run of parameters is moved along a random direction. The stored statistics must have no gradient.
	var runs []int
	for _, b := range model.blocks {
		runs = append(runs, b.weights.Rows*b.weights.Columns, len(b.scale), 3*len(b.shift))
	}
	start := 0
	for _, length := range append(runs, len(ofHead.hidden.Data), len(ofHead.scores.Data)) {
		const step = 1e-9
		moved, slope, norm := slices.Clone(values), 0.0, 0.0
		for i := start; i < start+length; i++ {
			direction := random.NormFloat64()
			moved[i] += step * direction
			slope += direction * float64(gradient[i])
			norm = math.Hypot(norm, float64(gradient[i]))
		}
		numerical := (plainLoss(moved, batch, targets, classes) - loss) / step
		if norm == 0 || !(math.Abs(slope-numerical) <= 1e-3*norm) {
			t.Errorf("parameters from %d: slope %g, numerically %g, in a gradient of length %g", start, slope, numerical, norm)
		}
		t.Logf("from %6d: off by %.1e of the gradient's length", start, math.Abs(slope-numerical)/norm)
		start += length
	}
}

func TestFeaturesFollowThePublishedLayers(t *testing.T) {
	network, p := Pretrained(), picture.Draw(testenv.Read(t, os.Args[0])[:200000])
	batch, values := []plainImage{{Side, 3, widen(Input(p, Side, Side).Data)}}, widen(network.values)
	for _, out := range channels[1:] {
		batch, values = plainBlock(batch, out, values, true)
	}
	if want := batch[0].values; slices.Max(want) == 0 || !floats.EqualApprox(widen(network.Features(p)), want, 1e-3) {
		t.Fail()
	}
}

func TestClassesWeighTheSame(t *testing.T) {
	targets, classes, err := balance([]int{9, 2, 9, 9, 9})
	if common := (target{1, 0.625}); err != nil || classes != 2 || !slices.Equal(targets, []target{common, {0, 2.5}, common, common, common}) {
		t.Errorf("%v, %d classes, %v", targets, classes, err)
	}
}
