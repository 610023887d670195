package classify

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/lodger-forensics/lodger/classify/library"
	"github.com/lodger-forensics/lodger/classify/sketch"
	"github.com/lodger-forensics/lodger/internal/parallel"
)

// Store is a family library on disk. Each of its methods is one transaction.
type Store struct {
	Path string
	// Strip turns a sample into its payload, by the code that findings go through. region is Example.Region.
	Strip func(sample []byte, region bool) []byte
	// StripRecipe names that code's version, so that what it derived is redone when it changes.
	StripRecipe string
	// Extractor, unless nil, takes the place of the one that the library was trained with.
	Extractor *Extractor
	Progress  Progress // may be nil
}

// BenignLabel is the label, in any case of letters, of code that counts for nothing.
const BenignLabel = "benign"

// rememberedPrefix starts the label of a remembered unknown.
const rememberedPrefix = "unknown-"

// Example is a sample to learn.
type Example struct {
	Label, Origin string
	Region        bool // it is a dump of memory, even if it looks like a file
	Read          func() ([]byte, error)
}

// Outcome is what became of an Example.
type Outcome struct {
	Added bool  // false for a sample that the library already had
	Err   error // the sample could not be used; the others still were
}

// Load returns the library's model. What an earlier release derived is computed again, in memory.
func (s Store) Load() (model *Model, err error) {
	err = library.View(s.Path, func(tx *library.Tx) error {
		model, err = (&deriver{Store: s, tx: tx}).model(refitIfUnusable)
		return err
	})
	return model, err
}

// update makes a change, and brings what is derived up to date with it.
func (s Store) update(policy refit, change func(*deriver) error) (model *Model, err error) {
	err = library.Update(s.Path, func(tx *library.Tx) error {
		d := &deriver{Store: s, tx: tx}
		if err := change(d); err != nil {
			return err
		}
		if model, err = d.model(policy); err != nil || d.Extractor == nil {
			return err
		}
		settings, err := d.Extractor.settings()
		if err != nil {
			return err
		}
		return tx.SetSettings(settings)
	})
	return model, err
}

// Learn adds examples. They count at once, and no model is fitted unless the library is small.
func (s Store) Learn(examples []Example) (outcomes []Outcome, model *Model, err error) {
	model, err = s.update(refitIfCheap, func(d *deriver) error {
		outcomes, err = d.addAll(examples)
		return err
	})
	return outcomes, model, err
}

// Train adds examples, of which there may be none, and fits the picture method
// to the whole library. With epochs, it first trains the CNN on it for so many.
func (s Store) Train(examples []Example, epochs int) (outcomes []Outcome, model *Model, err error) {
	model, err = s.update(refitAlways, func(d *deriver) error {
		if outcomes, err = d.addAll(examples); err != nil || epochs == 0 {
			return err
		}
		return d.trainNetwork(epochs)
	})
	return outcomes, model, err
}

// errNothingLearnt rolls back a transaction that could use no example.
var errNothingLearnt = errors.New("no sample could be used")

func (d *deriver) addAll(examples []Example) (outcomes []Outcome, err error) {
	labels, err := d.labeller()
	if err != nil {
		return nil, err
	}
	step, stop := d.Progress.start("reading", len(examples))
	defer stop()
	for batch := range slices.Chunk(examples, batchSize()) {
		ready, failures := make([]prepared, len(batch)), make([]error, len(batch))
		parallel.For(len(batch), func(i int) { ready[i], failures[i] = d.prepare(batch[i]); step() })
		for i, example := range batch {
			sample := library.Sample{Origin: example.Origin, Region: example.Region}
			outcome := Outcome{Err: failures[i]}
			if outcome.Err == nil {
				sample.Kind, sample.Label, outcome.Err = labels.parse(example.Label)
			}
			if outcome.Err == nil {
				if outcome.Added, err = d.add(sample, ready[i]); err != nil {
					return nil, err
				}
			}
			outcomes = append(outcomes, outcome)
		}
	}
	if len(outcomes) > 0 && !slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Err == nil }) {
		return outcomes, errNothingLearnt
	}
	return outcomes, nil
}

// batchSize bounds the samples that are in memory at once.
func batchSize() int { return 8 * runtime.GOMAXPROCS(0) }

// summary is what is derived from each sample for the search for shared code.
type summary struct {
	digest digest
	sketch []byte
}

type prepared struct {
	packed library.Packed
	summary
}

func (s Store) prepare(example Example) (prepared, error) {
	data, payload, err := s.read(example)
	if err != nil {
		return prepared{}, err
	}
	return prepared{library.Pack(data), summarise(payload, kindOf(example.Label))}, nil
}

func (s Store) read(example Example) (data, payload []byte, err error) {
	if data, err = example.Read(); err != nil {
		return nil, nil, err
	}
	if len(data) > library.MaxSampleSize {
		return nil, nil, fmt.Errorf("larger than the %d MiB that a sample may have", library.MaxSampleSize>>20)
	}
	if payload = s.Strip(data, example.Region); len(payload) == 0 {
		return nil, nil, errors.New("it holds nothing but filler")
	}
	return data, payload, nil
}

func summarise(payload []byte, kind library.Kind) summary {
	return summary{sha256.Sum256(payload), sketchAs(payload, kind).Encode()}
}

func sketchAs(payload []byte, kind library.Kind) *sketch.Sketch {
	if kind == library.Benign {
		return sketch.Whole(payload)
	}
	return sketch.Make(payload)
}

func kindOf(label string) library.Kind {
	family := strings.ToLower(strings.TrimSpace(FamilyOf(label)))
	id, prefixed := strings.CutPrefix(family, rememberedPrefix)
	switch {
	case family == BenignLabel:
		return library.Benign
	case prefixed && len(id) == 2*idSize && strings.Trim(id, "0123456789abcdef") == "":
		return library.Remembered
	}
	return library.Family
}

// labeller knows how each family was first spelt, by its name in lower case, so that "PlugX" and "plugx" do not become rivals.
type labeller map[string]string

func (d *deriver) labeller() (labeller, error) {
	samples, err := d.tx.Samples()
	return labellerOf(samples), err
}

// folded is equal for spellings that differ in case, or in how Unicode composes them, as macOS's folder names do.
func folded(name string) string { return strings.ToLower(norm.NFKC.String(name)) }

func labellerOf(samples []library.Sample) labeller {
	labels := labeller{BenignLabel: BenignLabel}
	for _, sample := range samples {
		labels[folded(FamilyOf(sample.Label))] = FamilyOf(sample.Label)
	}
	return labels
}

func (l labeller) parse(label string) (library.Kind, string, error) {
	family, variant, _ := strings.Cut(label, "/")
	if family = strings.TrimSpace(family); family == "" {
		return "", "", fmt.Errorf("the label %q names no family", label)
	}
	if spelt, ok := l[folded(family)]; ok {
		family = spelt
	}
	l[folded(family)] = family
	return kindOf(family), strings.TrimSuffix(family+"/"+strings.TrimSpace(variant), "/"), nil
}
