package classify

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"slices"

	"github.com/lodger-forensics/lodger/classify/cnn"
	"github.com/lodger-forensics/lodger/classify/kernel"
	"github.com/lodger-forensics/lodger/classify/library"
	"github.com/lodger-forensics/lodger/classify/pca"
	"github.com/lodger-forensics/lodger/classify/picture"
	"github.com/lodger-forensics/lodger/classify/sketch"
)

// headRecipe must change whenever features or fitting do.
const headRecipe = "head-1"

// refit says when the picture method is fitted anew.
type refit int

const (
	refitIfUnusable refit = iota
	refitIfCheap
	refitAlways
)

// A refit is cheap for a tiny library, and for a small one each time that it has doubled.
const tinyLibrary, smallLibrary = 16, 256

func (r refit) wanted(h *head, samples []library.Sample) bool {
	changed := h.Count != len(samples) || h.Labels != fingerprint(samples)
	return r == refitAlways ||
		r == refitIfCheap && changed && (len(samples) <= tinyLibrary || h.Count < smallLibrary && len(samples) >= 2*h.Count)
}

// extractor returns the one that was asked for, or else the library's own. A CNN that the library was trained with stays in either.
func (d *deriver) extractor() (*Extractor, error) {
	settings, err := d.tx.Settings()
	if err != nil {
		return nil, err
	}
	own, err := extractorOf(settings)
	if err != nil || d.Extractor == nil {
		return own, err
	}
	d.Extractor = &Extractor{d.Extractor.features, cmp.Or(d.Extractor.trained, own.trained), d.Extractor.backbones}
	return d.Extractor, nil
}

func (d *deriver) rows(e *Extractor, samples []library.Sample) ([]row, error) {
	return analyse(d, "drawing", samples, func(payload []byte) row { return e.row(Draw(payload)) })
}

// gallery gives the model its picture method.
func (d *deriver) gallery(m *Model, policy refit) (err error) {
	if m.extractor, err = d.extractor(); err != nil {
		return err
	}
	samples, recipe := m.named.samples, headRecipe+" "+d.StripRecipe+" "+m.extractor.recipe()
	stored, err := d.tx.Derived(headName, recipe)
	if err != nil {
		return err
	}
	h := decodeHead(stored, m.extractor.widths())
	if h == nil || policy.wanted(h, samples) {
		return d.refit(m, recipe)
	}
	points, err := d.points(m, h, recipe+" "+h.Labels)
	if err != nil {
		return err
	}
	if h.Count > len(samples) || h.Labels != fingerprint(samples[:h.Count]) {
		h.Regression = nil // its classes are gone or renamed, so until the next training only the neighbours vote
	}
	m.gallery, m.named.cohesion = newGallery(h, points, m.named.families()), h.Cohesion
	return nil
}

// encode returns the exported fields, and then each basis.
func (h *head) encode() ([][]byte, error) {
	var fields bytes.Buffer
	err := gob.NewEncoder(&fields).Encode(h)
	parts := [][]byte{fields.Bytes()}
	for i := 0; err == nil && i < len(h.bases); i++ {
		var part []byte
		part, err = h.bases[i].MarshalBinary()
		parts = append(parts, part)
	}
	return parts, err
}

// decodeHead returns nil unless all sizes and values fit, since the file may be damaged.
func decodeHead(parts map[int64][]byte, widths []int) *head {
	h := &head{}
	if gob.NewDecoder(bytes.NewReader(parts[0])).Decode(h) != nil || h.Count <= 0 || len(h.Whitenings) != len(widths) {
		return nil
	}
	for block, width := range widths {
		basis, err := pca.Unmarshal(parts[int64(1+block)])
		if err != nil || basis.Features() != width || !isSound(h.Whitenings[block], basis.Components(), basis.Components()) {
			return nil
		}
		h.bases = append(h.bases, basis)
	}
	if !isSound(h.Regression, len(h.Families), h.dimensions()+1) {
		return nil
	}
	return h
}

// isSound also rules out values that are no numbers, or so large that their products would not be.
func isSound[T float32 | float64](matrix [][]T, rows, columns int) bool {
	const largest = 1e12
	return len(matrix) == rows && !slices.ContainsFunc(matrix, func(row []T) bool {
		return len(row) != columns || slices.ContainsFunc(row, func(value T) bool { return !(-largest < value && value < largest) })
	})
}

func (d *deriver) refit(m *Model, recipe string) error {
	samples := m.named.samples
	d.rederived = max(d.rederived, len(samples))
	rows, err := d.rows(m.extractor, samples)
	if err != nil {
		return err
	}
	sketchOf := func(member int) (*sketch.Sketch, error) {
		s, err := d.sketch(samples[member])
		if err != nil {
			return nil, err
		}
		return s.Without(m.benign), nil
	}
	if err := m.fitGallery(rows, sketchOf, d.Progress); err != nil {
		return err
	}
	parts, err := m.gallery.encode()
	if err != nil {
		return err
	}
	if err := d.setParts(headName, recipe, parts); err != nil {
		return err
	}
	return d.setPoints(samples, m.gallery.points, recipe+" "+m.gallery.Labels)
}

// points returns those of the named samples, and projects the ones that were learnt since the head was fitted.
func (d *deriver) points(m *Model, h *head, recipe string) ([][]float32, error) {
	stored, err := d.tx.Derived(pointName, recipe)
	if err != nil {
		return nil, err
	}
	samples := m.named.samples
	points := make([][]float32, len(samples))
	for i, sample := range samples {
		points[i] = kernel.DecodeValues(stored[sample.ID])
	}
	_, missing := partition(len(samples), func(i int) bool { return !isSound(points[i:i+1], 1, h.dimensions()) })
	projected, err := analyse(d, "drawing", pick(samples, missing), func(payload []byte) []float32 {
		return h.embed([]row{m.extractor.row(Draw(payload))})[0]
	})
	if err != nil {
		return nil, err
	}
	for n, i := range missing {
		points[i] = projected[n]
	}
	return points, d.setPoints(pick(samples, missing), projected, recipe)
}

func (d *deriver) setPoints(samples []library.Sample, points [][]float32, recipe string) error {
	for i, sample := range samples {
		if err := d.tx.SetDerived(pointName, recipe, sample.ID, kernel.AppendValues(nil, points[i])); err != nil {
			return err
		}
	}
	return nil
}

// trainNetwork trains the CNN on the library, and makes it the library's own.
func (d *deriver) trainNetwork(epochs int) error {
	all, err := d.tx.Samples()
	if err != nil {
		return err
	}
	e, err := d.extractor()
	if err != nil {
		return err
	}
	named := collection{samples: ofKind(all, library.Family)}
	pictures, err := analyse(d, "drawing", named.samples, e.networkInput)
	if err == nil {
		d.Extractor, err = e.withTraining(pictures, named.families(), epochs, d.Progress)
	}
	return err
}

// networkInput is a payload's picture at the size at which the CNN sees it.
func (e *Extractor) networkInput(payload []byte) *picture.Picture {
	return e.seen(Draw(payload)).Shrink(cnn.Side)
}

// withTraining returns a copy of the extractor whose CNN has been trained further.
func (e *Extractor) withTraining(pictures []*picture.Picture, families []string, epochs int, progress Progress) (*Extractor, error) {
	names, classes := classesOf(families)
	if len(names) < 2 || !e.uses(FeatureCNN) {
		return nil, errors.New("to train the network, --epochs needs at least two families, and cnn among the features")
	}
	step, stop := func() {}, func() {}
	defer func() { stop() }()
	network, err := e.network().Train(cnn.Training{
		Labels: classes, Picture: func(i int) *picture.Picture { return pictures[i] }, Epochs: epochs, Seed: 1,
		Progress: func(p cnn.Progress) {
			if p.Done == 1 {
				step, stop = progress.start("training", p.Total)
			}
			step()
		},
	})
	return &Extractor{e.features, network, e.backbones}, err
}
