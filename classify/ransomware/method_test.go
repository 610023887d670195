package ransomware_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/classify/ransomware"
	"github.com/lodger-forensics/lodger/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// madeUp has three families. The first few of its columns tell the classes apart, and the rest are noise.
func madeUp(samples, telling, columns int) *ransomware.Dataset {
	random, d := testenv.Random(1), &ransomware.Dataset{}
	for i := range samples {
		d.Samples = append(d.Samples, ransomware.Sample{Ransomware: i%2 == 1, Family: fmt.Sprint("family ", i%3)})
	}
	for c := range columns {
		column := ransomware.Column{Name: fmt.Sprint("f", c)}
		for i := range samples {
			if odds := random.Float64(); c >= telling && odds < 0.2 || c < telling && odds < []float64{0.9, 0.1}[(c+i)%2] {
				column.Cells = append(column.Cells, ransomware.Cell{Sample: int32(i), Value: 1})
			}
		}
		d.Columns = append(d.Columns, column)
	}
	return d
}

func evaluate(d *ransomware.Dataset, settings ransomware.Settings) *ransomware.Evaluation {
	return must(must(d.Plan(settings, 10, []int{70})).Run(func() {}))
}

func small() ransomware.Settings {
	settings := ransomware.Defaults
	settings.Top, settings.Wolves, settings.Rounds = 20, 4, 3
	return settings
}

func TestEveryTestCoversItsSamplesAtAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	e := evaluate(madeUp(120, 10, 100), small())
	split := e.Splits[0]
	if e.Accuracy < 0.95 || e.TP+e.FN != 60 || e.TN+e.FP != 60 || split.TP+split.FN != 18 || split.TN+split.FP != 18 ||
		len(e.LeftOut.Families) != 3 || e.LeftOut.Samples != 60 || e.LeftOut.Rate < 0.9 || e.Selected >= 20 {
		t.Errorf("%+v %+v", e, e.LeftOut)
	}
	runtime.GOMAXPROCS(1)
	if again := evaluate(madeUp(120, 10, 100), small()); !reflect.DeepEqual(e, again) {
		t.Errorf("on one core: %+v", again)
	}
}

// Among so many columns, some fit any labels. Choosing them with the test samples in sight would score above 0.85.
func TestSelectionDoesNotSeeTheTestSamples(t *testing.T) {
	if e := evaluate(madeUp(100, 0, 5000), small()); e.Accuracy > 0.65 || e.Unoptimised.Accuracy > 0.65 {
		t.Errorf("%+v", e.Outcome)
	}
}

func TestMetricsFollowTheirDefinitions(t *testing.T) {
	m := ransomware.Confusion{TP: 6, FN: 2, FP: 3, TN: 9}.Metrics()
	got, want := fmt.Sprintf("%.4f", []float64{m.Accuracy, m.Precision, m.Recall, m.TPR, m.FPR, m.FMeasure, m.MacroF1, m.RMSE}),
		"[0.7500 0.6667 0.7500 0.7500 0.2500 0.7059 0.7442 0.5000]"
	if got != want {
		t.Error(got)
	}
}

func TestOnTheRISSSet(t *testing.T) {
	d := must(ransomware.Reading{Malformed: func(err error) { t.Error(err) }}.ReadRISS(testenv.Outside(t, "ransomware")))
	checkRowsAsReports(t, d)

	settings := ransomware.Defaults
	settings.Wolves = 0 // with the optimiser it takes half a minute
	e := evaluate(d, settings)
	if e.Samples != 1524 || e.Ransomware != 582 || e.Features != 30967 || len(e.LeftOut.Families) != 11 || e.Accuracy < 0.975 || e.FPR > 0.02 || e.LeftOut.Rate < 0.92 {
		t.Errorf("%+v %+v", e, e.LeftOut)
	}

	testenv.Random(1).Shuffle(len(d.Samples), func(i, j int) { d.Samples[i], d.Samples[j] = d.Samples[j], d.Samples[i] })
	for i := range d.Samples {
		d.Samples[i].Family = ""
	}
	shuffled := must(must(d.Plan(settings, 3, nil)).Run(func() {}))
	if balanced := (shuffled.TPR + 1 - shuffled.FPR) / 2; math.Abs(balanced-0.5) > 0.04 {
		t.Errorf("with shuffled labels: %+v", shuffled.Metrics)
	}
}

func readTable(file string) (d *ransomware.Dataset, complaints []string, err error) {
	complain := func(err error) { complaints = append(complaints, err.Error()) }
	d, err = ransomware.Reading{Malformed: complain, Ignored: complain}.ReadTable(strings.NewReader(file))
	return d, complaints, err
}

func TestEachRowThatIsLeftOutIsNamed(t *testing.T) {
	d, complaints, err := readTable("SHA256;a;note;b;Class\nx;oops;t;1;1\ny;0,5;t;TRUE;Benign\nz;1;t;1;maybe\nv;1\nw;1,234;t;0;0\nu;-2;t;0;ransomware\nq;NaN;t;;1\n")
	want := &ransomware.Dataset{
		Samples: []ransomware.Sample{{Line: 3, Name: "y"}, {Line: 7, Name: "u", Ransomware: true}},
		Columns: []ransomware.Column{{Name: "a", Cells: []ransomware.Cell{{Value: 0.5}, {Sample: 1, Value: -2}}}, {Name: "b", Cells: []ransomware.Cell{{Value: 1}}}},
	}
	if err != nil || !reflect.DeepEqual(d, want) || len(complaints) != 6 {
		t.Fatalf("%+v %q %v", d, complaints, err)
	}
	for i, start := range []string{`the column "note"`, "line 2:", "line 4:", "line 5:", "line 6:", "line 8:"} {
		if !strings.HasPrefix(complaints[i], start) {
			t.Errorf("%q, want %q", complaints[i], start)
		}
	}
}

func TestNoColumnThatGivesTheLabelAwayIsAFeature(t *testing.T) {
	if d, _, err := readTable(",ID,Label,Class,Family,a\n0,10,1,1,3,1\n"); err != nil || len(d.Columns) != 1 {
		t.Errorf("%+v %v", d, err)
	}
}

func TestMeasurementsAreCutWhereTheyTell(t *testing.T) {
	random, table := testenv.Random(1), "label,entropy,drift,size\n"
	for i := range 200 {
		y := float64(i % 2)
		table += fmt.Sprintf("%g,%.2f,%.2f,%d\n", y, 4+2*y+2.2*random.Float64(), -y-random.Float64()*1.1, random.IntN(1e6))
	}
	d, _, err := readTable(table)
	if e := evaluate(must(d, err), small()); e.Accuracy < 0.95 {
		t.Errorf("%+v", e.Metrics)
	}
}

func TestASavedModelScoresRowsAndNamesWhatDroveThem(t *testing.T) {
	d := madeUp(120, 10, 30)
	file := must(must(ransomware.Train(d, small())).Encode())
	model := must(ransomware.ReadModel(bytes.NewReader(file)))
	right := 0
	for i, v := range must(model.ScoreRows(d)) {
		if v.Ransomware != (*v.Score > 0.5) {
			t.Errorf("%+v has the score %g", v, *v.Score)
		}
		if v.Ransomware == d.Samples[i].Ransomware {
			right++
		}
	}
	if right < 118 {
		t.Errorf("%d of 120", right)
	}

	before := must(model.ScoreRows(d))[1]
	driver, odds := before.Drivers[0], func(v ransomware.Verdict) float64 { return math.Log(*v.Score / (1 - *v.Score)) }
	for c, column := range d.Columns {
		if column.Name == driver.Name {
			d.Columns[c].Cells = nil
		}
	}
	if after := must(model.ScoreRows(d))[1]; math.Abs(odds(before)-odds(after)-driver.Effect) > 0.05 {
		t.Errorf("without %+v, the score goes from %g to %g", driver, *before.Score, *after.Score)
	}
	d.Columns = d.Columns[20:]
	if _, err := model.ScoreRows(d); err == nil {
		t.Error("a table without the model's columns is scored")
	}
	if _, err := ransomware.ReadModel(bytes.NewReader(file[:len(file)-4])); err == nil {
		t.Error("a model that is cut short is read")
	}
	model.Format = strings.Replace(model.Format, "1", "2", 1)
	if _, err := ransomware.ReadModel(bytes.NewReader(must(model.Encode()))); !strings.Contains(fmt.Sprint(err), "newer") {
		t.Error("a newer model:", err)
	}
}

func FuzzTable(f *testing.F) {
	f.Add("label,API:a,b\n1,1,0\n0,0,1\n1,2,x\n0,-1,1\n1,1,1\n0,0,0\n1,3,0\n")
	f.Fuzz(func(t *testing.T, file string) {
		if d, _, err := readTable(file); err == nil {
			if model, err := ransomware.Train(d, small()); err == nil {
				must(must(ransomware.ReadModel(bytes.NewReader(must(model.Encode())))).ScoreRows(d))
			}
		}
	})
}

func FuzzRISSAndRows(f *testing.F) {
	f.Add("1;ID\n2;Label (1 Ransomware / 0 Goodware)\n3;Ransomware Family\n4;f0\n", "1,1,11,1\n2,0,0,0\n")
	f.Add("1;label\n", "id,f0,f1\na,1,0\n")
	model, ignore := must(ransomware.Train(madeUp(40, 2, 2), small())), func(error) {}
	reading := ransomware.Reading{Malformed: ignore, Ignored: ignore}
	f.Fuzz(func(t *testing.T, names, table string) {
		score := func(d *ransomware.Dataset, err error) {
			if err != nil {
				return
			}
			if verdicts, err := model.ScoreRows(d); err == nil && len(verdicts) != len(d.Samples) {
				t.Errorf("%d verdicts for %d samples", len(verdicts), len(d.Samples))
			}
		}
		score(reading.ReadRISS(testenv.Folder(t, map[string]string{"VariableNames.txt": names, "RansomwareData.csv": table})))
		score(reading.ReadRows(strings.NewReader(table), model))
	})
}

func FuzzModel(f *testing.F) {
	f.Add(`{"format":"lodger ransomware model 1","classifiers":[{"view":"summary","slope":1,"features":[{"name":"DROP:a"}],"vectors":[{"weight":1,"features":[0]}]}]}`)
	report := must(ransomware.ReadReport(strings.NewReader(`{"files_dropped":["x.a"]}`)))
	f.Fuzz(func(t *testing.T, encoded string) {
		var file bytes.Buffer
		packed := must(gzip.NewWriterLevel(&file, gzip.NoCompression))
		must(fmt.Fprint(packed, encoded))
		must(0, packed.Close())
		if model, err := ransomware.ReadModel(&file); err == nil {
			if v, _ := model.Score(report); v.Score != nil && !(*v.Score >= 0 && *v.Score <= 1) {
				t.Error(*v.Score)
			}
		}
	})
}

func BenchmarkTrain(b *testing.B) {
	d := madeUp(1500, 10, 1000)
	for b.Loop() {
		must(ransomware.Train(d, ransomware.Defaults))
	}
}
