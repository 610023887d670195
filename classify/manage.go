package classify

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/lodger-forensics/lodger/classify/library"
)

// minDigits of a SHA-256 may stand for a sample.
const minDigits = 8

// selected returns the samples that any selector stands for, or all if there is none. A selector
// is a family, a label, the id of a remembered unknown, a sample's origin or the start of its SHA-256.
func selected(tx *library.Tx, selectors []string) ([]library.Sample, error) {
	all, err := tx.Samples()
	if err != nil || len(selectors) == 0 {
		return all, err
	}
	used := make([]bool, len(selectors))
	chosen := slices.DeleteFunc(all, func(s library.Sample) bool {
		matched := false
		for i, selector := range selectors {
			if folded(selector) == folded(s.Label) || folded(selector) == folded(FamilyOf(s.Label)) || selector == s.Origin ||
				len(selector) >= minDigits && strings.HasPrefix(hex.EncodeToString(s.SHA256), strings.ToLower(selector)) {
				matched, used[i] = true, true
			}
		}
		return !matched
	})
	if i := slices.Index(used, false); i >= 0 {
		return nil, fmt.Errorf("%q is no family, label or sample in it; see lodger library list", selectors[i])
	}
	return chosen, nil
}

// List returns the selected samples.
func (s Store) List(selectors []string) (samples []library.Sample, err error) {
	err = library.View(s.Path, func(tx *library.Tx) error {
		samples, err = selected(tx, selectors)
		return err
	})
	return samples, err
}

// Export calls write with the original bytes of each selected sample.
func (s Store) Export(selectors []string, write func(library.Sample, []byte) error) error {
	return library.View(s.Path, func(tx *library.Tx) error {
		samples, err := selected(tx, selectors)
		if err != nil {
			return err
		}
		for _, sample := range samples {
			data, err := tx.Data(sample)
			if err == nil {
				err = write(sample, data)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Payload returns that of a neighbour, or nil if it has been removed since.
func (s Store) Payload(n Neighbor) (payload []byte, err error) {
	sum, err := hex.DecodeString(n.SHA256)
	if err != nil {
		return nil, err
	}
	err = library.View(s.Path, func(tx *library.Tx) error {
		if data, err := tx.Data(library.Sample{SHA256: sum}); err == nil {
			payload = s.Strip(data, n.region)
		}
		return nil
	})
	return payload, err
}

// edit changes each selected sample of a library that must exist, and returns how many there were.
func (s Store) edit(selectors []string, change func(*deriver, []library.Sample) error) (count int, model *Model, err error) {
	if err := library.Exists(s.Path); err != nil {
		return 0, nil, err
	}
	model, err = s.update(refitIfCheap, func(d *deriver) error {
		samples, err := selected(d.tx, selectors)
		if count = len(samples); err != nil {
			return err
		}
		return cmp.Or(change(d, samples), d.tx.Prune(digestName), d.tx.Prune(sketchName), d.tx.Prune(pointName))
	})
	return count, model, err
}

// Remove deletes the selected samples.
func (s Store) Remove(selectors []string) (int, *Model, error) {
	return s.edit(selectors, func(d *deriver, samples []library.Sample) (err error) {
		for i := 0; err == nil && i < len(samples); i++ {
			err = d.tx.Remove(samples[i])
		}
		return err
	})
}

// Relabel gives the selected samples a label. A family that gets a new name keeps its variants.
func (s Store) Relabel(selector, label string) (int, *Model, error) {
	return s.edit([]string{selector}, func(d *deriver, samples []library.Sample) error {
		all, err := d.tx.Samples()
		if err != nil {
			return err
		}
		// The family that is renamed does not fix the spelling, as that may be all that changes.
		labels := labellerOf(slices.DeleteFunc(all, func(s library.Sample) bool { return folded(selector) == folded(FamilyOf(s.Label)) }))
		for _, sample := range samples {
			wanted := label
			if family, variant, _ := strings.Cut(sample.Label, "/"); folded(selector) == folded(family) && !strings.Contains(label, "/") {
				wanted += "/" + variant
			}
			kind, spelt, err := labels.parse(wanted)
			if err == nil {
				err = d.tx.Relabel(sample, kind, spelt)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Merge adds the selected samples of another library, and returns how many were new.
func (s Store) Merge(other string, selectors []string) (added int, model *Model, err error) {
	// The other is read before this one is locked, so that two merges in opposite directions cannot wait for each other.
	var (
		samples  []library.Sample
		contents []library.Packed
	)
	err = library.View(other, func(tx *library.Tx) (err error) {
		samples, err = selected(tx, selectors)
		contents = make([]library.Packed, len(samples))
		for i := 0; err == nil && i < len(samples); i++ {
			contents[i], err = tx.Contents(samples[i])
		}
		return err
	})
	if err != nil {
		return 0, nil, err
	}
	examples := make([]Example, len(samples))
	for i, sample := range samples {
		examples[i] = Example{sample.Label, sample.Origin, sample.Region, contents[i].Unpack}
	}
	model, err = s.update(refitIfCheap, func(d *deriver) error {
		outcomes, err := d.addAll(examples)
		for _, outcome := range outcomes {
			if outcome.Err != nil {
				return fmt.Errorf("cannot take in %s: %w", other, outcome.Err)
			}
			if outcome.Added {
				added++
			}
		}
		return err
	})
	return added, model, err
}
