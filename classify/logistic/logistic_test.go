package logistic_test

import (
	"encoding/json"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/lodger-forensics/lodger/classify/logistic"
	"github.com/lodger-forensics/lodger/internal/testenv"
)

// The expected values are those of scikit-learn 1.9's LogisticRegression(class_weight="balanced").
func TestMatchesScikitLearn(t *testing.T) {
	rows := [][]float64{{0, 0}, {1, 0}, {0, 1}, {1, 1}, {0.5, 2}, {3, 3}, {2, 4}, {4, 0}, {1, 0.5}}
	got := logistic.Fit(rows, []int{0, 0, 0, 0, 0, 1, 1, 2, 2}, 3).Probabilities([]float64{1.5, 1.5})
	if want := []float64{0.42918, 0.21532, 0.35550}; !floats.EqualApprox(got, want, 1e-4) {
		t.Errorf("%v, want %v", got, want)
	}
}

func TestMatchesScikitLearnOnManyUnequalClasses(t *testing.T) {
	const classes, width = 12, 40
	var problem struct {
		Rows   [][]float64
		Labels []int
	}
	random := testenv.Random(1)
	for class := range classes {
		for range 3 + 4*class {
			row := make([]float64, width)
			for axis := range row {
				row[axis] = random.NormFloat64()
			}
			row[class] += 2
			problem.Rows, problem.Labels = append(problem.Rows, row), append(problem.Labels, class)
		}
	}
	input, _ := json.Marshal(problem)
	var want [][]float64
	if err := json.Unmarshal(testenv.Reference(t, "logistic_reference.py", input), &want); err != nil {
		t.Fatal(err)
	}
	model, worst := logistic.Fit(problem.Rows, problem.Labels, classes), 0.0
	for i, row := range problem.Rows {
		for class, p := range model.Probabilities(row) {
			worst = max(worst, math.Abs(p-want[i][class]))
		}
	}
	if t.Log("largest difference in a probability:", worst); !(worst <= 2e-3) {
		t.Fail()
	}
}
