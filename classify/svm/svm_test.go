package svm_test

import (
	"math"
	"slices"
	"testing"

	"github.com/lodger-forensics/lodger/classify/svm"
	"github.com/lodger-forensics/lodger/internal/testenv"
)

// The conditions of Karush, Kuhn and Tucker hold at the optimum and nowhere else, so they need no second solver.
func TestSolutionsAreOptimalUnderTheKernelsDefinition(t *testing.T) {
	const samples, features, slack = 60, 90, 2 * svm.Tolerance
	for seed := range uint64(20) {
		random := testenv.Random(seed)
		kernel, c := svm.Kernel{Gamma: float64(seed % 3)}, []float64{0.1, 1, 10, 100}[seed%4]
		matrix, labels, keep := svm.NewBinary(samples, features), make([]svm.Label, samples), make([]bool, features)
		for f := range keep {
			keep[f] = random.IntN(4) > 0
		}
		vectors := make([][features]float64, samples)
		for i := range labels {
			labels[i] = svm.Label(i%3 - 1)
			var ones []int
			for f := range features {
				if i > 3 && random.IntN(10) < 2+f%2*int(labels[i]) { // the first have no features, and differ in their labels
					if matrix.Set(i, f); keep[f] {
						ones = append(ones, f)
					}
				}
			}
			for _, f := range ones {
				vectors[i][f] = 1 / math.Sqrt(float64(len(ones)))
			}
		}
		solution, balance := svm.Train(matrix.Gram(kernel, keep), labels, c, svm.Tolerance), 0.0
		for i, y := range labels {
			decision := solution.Bias
			for j, weight := range solution.Weights {
				decision += weight * between(kernel, vectors[i][:], vectors[j][:])
			}
			alpha, margin := solution.Weights[i]*float64(y), decision*float64(y)
			balance += solution.Weights[i]
			if !(math.Abs(decision-solution.Decisions[i]) <= slack) || y == svm.Unlabelled && solution.Weights[i] != 0 ||
				y != svm.Unlabelled && (alpha < 0 || alpha > c || alpha < c && margin < 1-slack || alpha > 0 && margin > 1+slack) {
				t.Fatalf("seed %d, sample %d: α %g, margin %g, decision %g for %g", seed, i, alpha, margin, solution.Decisions[i], decision)
			}
		}
		if math.Abs(balance) > 1e-9 {
			t.Errorf("seed %d: the weights add up to %g", seed, balance)
		}
	}
}

func between(kernel svm.Kernel, a, b []float64) float64 {
	var dot, distance float64
	for f := range a {
		dot, distance = dot+a[f]*b[f], distance+(a[f]-b[f])*(a[f]-b[f])
	}
	if kernel.Gamma == 0 {
		return dot
	}
	return math.Exp(-kernel.Gamma * distance)
}

func TestOneClassIsAlwaysPredicted(t *testing.T) {
	for _, y := range []svm.Label{svm.Negative, svm.Positive} {
		got := svm.Train(svm.NewBinary(2, 1).Gram(svm.Kernel{}, []bool{true}), []svm.Label{y, svm.Unlabelled}, 1, svm.Tolerance).Decisions
		if !slices.Equal(got, []float64{float64(y), float64(y)}) {
			t.Errorf("%d: %v", y, got)
		}
	}
}
