package ransomware

import (
	"bytes"
	_ "embed" // the built-in model
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/gzip"

	"github.com/lodger-forensics/lodger/internal/parallel"
	"github.com/lodger-forensics/lodger/internal/text"
)

// Model is what training gives. Its file is this as JSON, compressed with gzip.
type Model struct {
	Format      string        `json:"format"`
	Settings    Settings      `json:"settings"`
	Classifiers []*Classifier `json:"classifiers"` // the view with the most features first
	// Behaviours are all that any training sample showed, in order of name. That a classifier has no use for one is knowledge too.
	Behaviours []string `json:"behaviours"`
}

const (
	modelKind   = "lodger ransomware model "
	modelFormat = modelKind + "1"
)

// maxModelSize is in bytes of JSON. The built-in model has 2 MB.
const maxModelSize = 256 << 20

// builtIn was trained on the RISS set (Sgandurra, Muñoz-González, Mohsen and Lupu, 2016); docs/ransomware.md has the command.
//
//go:embed riss.model
var builtIn []byte

// BuiltIn returns the model that comes with Lodger.
var BuiltIn = sync.OnceValues(func() (*Model, error) { return ReadModel(bytes.NewReader(builtIn)) })

// Train fits a classifier for each kind of report that the columns can serve. If
// they are not mostly named like a sandbox's features, it fits one for tables alone.
func Train(d *Dataset, settings Settings) (*Model, error) {
	if err := d.needEach(innerFolds); err != nil {
		return nil, err
	}
	views := d.views()
	m, failures := &Model{modelFormat, settings, make([]*Classifier, len(views)), nil}, make([]error, len(views))
	for _, column := range d.in(Traced).Columns {
		if len(column.Cells) > 0 {
			m.Behaviours = append(m.Behaviours, column.Name)
		}
	}
	slices.Sort(m.Behaviours)
	parallel.For(len(views), func(i int) {
		scorable, needed := d.Scorable(views[i])
		if failures[i] = scorable.needEach(innerFolds); failures[i] != nil {
			return
		}
		if m.Classifiers[i], failures[i] = scorable.train(settings); failures[i] == nil {
			m.Classifiers[i].View, m.Classifiers[i].Needed = views[i], needed
		}
	})
	// A narrower view may have too little to learn from. Its kind of report then gets no score.
	m.Classifiers = slices.DeleteFunc(m.Classifiers, func(c *Classifier) bool { return c == nil })
	return m, failures[0]
}

// views returns the widest view that the columns fill, and each narrower one that differs from it.
func (d *Dataset) views() (views []View) {
	var strs, traces, others int
	for _, column := range d.Columns {
		switch name, usable := canonical(column.Name); {
		case !usable:
		case !isBehaviour(name):
			strs++
		case !isInSummaries(name):
			traces++
		default:
			others++
		}
	}
	if 2*(strs+traces+others) <= len(d.Columns) || traces+others == 0 {
		return []View{AllColumns}
	}
	if strs > 0 {
		views = append(views, Full)
	}
	if traces > 0 {
		views = append(views, Traced)
	}
	if others > 0 {
		views = append(views, Summarised)
	}
	return views
}

// Encode returns the model's file. The same model always gives the same bytes.
func (m *Model) Encode() ([]byte, error) {
	var file bytes.Buffer
	packed, _ := gzip.NewWriterLevel(&file, gzip.BestCompression) // the level is valid
	err := errors.Join(json.MarshalWrite(packed, m), packed.Close())
	return file.Bytes(), err
}

// ReadModel reads what Encode gave.
func ReadModel(file io.Reader) (*Model, error) {
	m := &Model{}
	unpacked, err := gzip.NewReader(file)
	if err == nil {
		err = json.UnmarshalRead(io.LimitReader(unpacked, maxModelSize), m)
	}
	switch {
	case m.Format != modelFormat && strings.HasPrefix(m.Format, modelKind): // it comes first, so it is known even if the rest does not fit
		return nil, errors.New("a newer Lodger wrote this model; upgrade Lodger")
	case err != nil:
		return nil, fmt.Errorf("it is not a ransomware model, or it is damaged: %w", err)
	case m.Format != modelFormat:
		return nil, fmt.Errorf("it is not a %q", modelFormat)
	case len(m.Classifiers) == 0 || !slices.IsSorted(m.Behaviours) || slices.ContainsFunc(m.Classifiers, isUnsound):
		return nil, errors.New("the model is damaged")
	}
	return m, nil
}

func isUnsound(c *Classifier) bool {
	const largest = 1e12
	if c == nil || !slices.Contains(Views, c.View) || c.Kernel.Gamma < 0 || c.Slope <= 0 || max(c.Kernel.Gamma, c.Slope, math.Abs(c.Bias)) > largest {
		return true
	}
	return slices.ContainsFunc(c.Vectors, func(v Vector) bool {
		previous := -1
		for _, f := range v.Features {
			if f <= previous || f >= len(c.Features) {
				return true
			}
			previous = f
		}
		return math.Abs(v.Weight) > largest
	})
}

// Score judges a report with the widest classifier whose features it can have.
func (m *Model) Score(r *Report) (Verdict, error) {
	for _, c := range m.Classifiers {
		if c.View != AllColumns && r.fills(c) {
			return m.judge(c, r.values), nil
		}
	}
	if m.Classifiers[0].View == AllColumns {
		return Verdict{}, errors.New("the model's columns are not named like a sandbox's features, so it scores only tables")
	}
	last := m.Classifiers[len(m.Classifiers)-1]
	return Verdict{View: last.View, Needed: last.Needed}, nil
}

// ScoreRows judges each row of a table, which must have all of the model's features.
func (m *Model) ScoreRows(d *Dataset) ([]Verdict, error) {
	c := m.Classifiers[0]
	rows, present := make([]map[string]float32, len(d.Samples)), map[string]bool{}
	for i := range rows {
		rows[i] = map[string]float32{}
	}
	for _, column := range d.in(c.View).Columns {
		present[column.Name] = true
		for _, cell := range column.Cells {
			rows[cell.Sample][column.Name] = cell.Value
		}
	}
	missing := slices.DeleteFunc(slices.Clone(c.Features), func(f Feature) bool { return present[f.Name] })
	if len(missing) > 0 {
		return nil, fmt.Errorf("it lacks %s of the model, such as %.80q", text.Count(len(missing), "feature"), missing[0].Name)
	}
	return parallel.Map(rows, func(row map[string]float32) Verdict { return m.judge(c, row) }), nil
}
