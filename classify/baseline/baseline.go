// Package baseline finds the rare lines among many. It scores each line by its
// mean cosine similarity to the others (Whiteheart, 2021), and clusters lines into
// templates with their variable parts masked. Time and memory are linear in the text.
package baseline

import (
	"cmp"
	"slices"

	"github.com/lodger-forensics/lodger/internal/hugepage"
	"github.com/lodger-forensics/lodger/internal/parallel"
)

// Result holds what was found about each line.
type Result struct {
	*Lines
	Similarity []float64
	// Cluster indexes Templates. Blank lines have cluster 0, and others count from 1 in the order in which they appear.
	Cluster   []uint32
	Templates []Template
	// New says which lines the known-good ones do not account for. It is nil if none were given.
	New []bool

	shapes []shape
}

// Template is a cluster of lines that differ only in their variable parts.
type Template struct {
	Count, New int
	Rarest     int // the index of its least similar line; of a new one if it has any

	shape     uint32 // of the rarest line
	namesVary bool
}

// Analyse scores and clusters lines, and compares them with known-good ones unless known is nil.
func Analyse(lines, known *Lines) *Result {
	r := &Result{Lines: lines, Cluster: make([]uint32, lines.Len())}
	var all catalog
	var forms, knownForms []form
	// Each half has a part that one core must do alone, and the other half fills the rest.
	parallel.For(2, func(half int) {
		if half == 0 {
			r.Similarity = Similarities(lines, known)
		} else if forms = all.add(lines); known != nil {
			knownForms = all.add(known)
		}
	})
	r.shapes, all = all.shapes, catalog{} // its table is large, and of no more use
	keys := merge(r.shapes)
	if known != nil {
		r.New = newAmong(forms, knownForms, r.shapes, keys)
	}
	r.gather(forms, keys)
	return r
}

// form is a line without its numbers.
type form struct {
	names uint64
	shape uint32
	blank bool
}

// catalog holds each distinct shape once.
type catalog struct {
	ids    interner
	shapes []shape
}

func (c *catalog) add(lines *Lines) []form {
	type work struct {
		outliner
		outlines []outline
		recent   []memo
	}
	forms := hugepage.Make[form](lines.Len())[:0]
	inBlocks(lines, func(w *work, b *block) {
		if w.terms, w.outlines = w.terms[:0], w.outlines[:0]; w.recent == nil {
			w.recent = make([]memo, min(maxMemos, lines.Len()))
		}
		for i := b.first; i < b.end; i++ {
			line := w.flatten(lines.Text(i))
			key := hash(line) | 1
			m := &w.recent[key>>32*uint64(len(w.recent))>>32]
			if m.key != key {
				*m = memo{key, w.outline(line)}
			}
			w.outlines = append(w.outlines, m.outline)
		}
	}, func(w *work, b *block) {
		for i, o := range w.outlines {
			// The terms of an outline that was remembered from an earlier block are gone, but then its shape is not new.
			id, isNew := c.ids.intern(o.shape)
			if isNew {
				c.shapes = append(c.shapes, shape{slices.Clone(w.terms[o.start:o.end]), o.command})
			}
			forms = append(forms, form{o.names, id, o.end-o.start == 1 && isBlank(lines.Text(b.first+i))})
		}
	})
	return forms
}

// memo spares tokenising a line that differs from a recent one only in its numbers.
type memo struct {
	key uint64
	outline
}

const maxMemos = 8192

// minKnownForms is how many forms of a template the known-good lines must have for a further one to be no news.
const minKnownForms = 3

func newAmong(forms, known []form, shapes []shape, keys []uint64) []bool {
	seen, variety := map[form]bool{}, map[uint64]int{}
	for _, f := range known {
		if !seen[f] {
			seen[f] = true
			variety[keys[f.shape]]++
		}
	}
	isNew := make([]bool, len(forms))
	for i, f := range forms {
		isNew[i] = !f.blank && !seen[f] && (shapes[f.shape].command || variety[keys[f.shape]] < minKnownForms)
	}
	return isNew
}

func (r *Result) gather(forms []form, keys []uint64) {
	var clusters interner
	r.Templates = make([]Template, 1, 1+len(keys))
	for i, f := range forms {
		if f.blank {
			r.Templates[0].Count++
			continue
		}
		id, isFirst := clusters.intern(keys[f.shape])
		if isFirst {
			r.Templates = append(r.Templates, Template{Rarest: i, shape: f.shape})
		}
		r.Cluster[i] = id + 1
		t := &r.Templates[id+1]
		t.Count++
		t.namesVary = t.namesVary || f.names != forms[t.Rarest].names
		if r.IsNew(i) {
			t.New++
		}
		if r.IsNew(i) && t.New == 1 || r.IsNew(i) == r.IsNew(t.Rarest) && r.Similarity[i] < r.Similarity[t.Rarest] {
			t.Rarest, t.shape = i, f.shape
		}
	}
}

// IsNew reports whether there are known-good lines, and they do not account for the i-th line.
func (r *Result) IsNew(i int) bool { return r.New != nil && r.New[i] }

// SortRarestFirst orders lines by the size of their templates, then by similarity, then by position.
func (r *Result) SortRarestFirst(lines []int) {
	// Looking the keys up in each comparison would miss the cache.
	type key struct {
		count, line int
		similarity  float64
	}
	keys := make([]key, len(lines))
	for i, line := range lines {
		keys[i] = key{r.Templates[r.Cluster[line]].Count, line, r.Similarity[line]}
	}
	slices.SortFunc(keys, func(a, b key) int {
		switch {
		case a.count != b.count:
			return a.count - b.count
		case a.similarity != b.similarity:
			return cmp.Compare(a.similarity, b.similarity)
		}
		return a.line - b.line
	})
	for i, k := range keys {
		lines[i] = k.line
	}
}

// Template spells a cluster's template, with Mask for each variable part.
func (r *Result) Template(cluster uint32) string {
	if cluster == 0 {
		return ""
	}
	t := r.Templates[cluster]
	var o outliner
	line, kept := o.flatten(r.Text(t.Rarest)), r.shapes[t.shape].terms
	var out []byte
	done := 0
	tokens, _ := tokenize(nil, line)
	for _, token := range tokens {
		out, done = append(out, line[done:token.start]...), token.end
		shown := token.kind == name && !t.namesVary
		if token.kind <= program && term(o.hash(line, token)).hash() == kept[0].hash() {
			shown, kept = true, kept[1:]
		}
		if shown {
			out = appendMasked(out, line[token.start:token.end], token.traits)
		} else {
			out = append(out, Mask...)
		}
	}
	return string(append(out, line[done:]...))
}

// Form returns a key that is equal for lines that differ only in numbers, letter
// case, punctuation and the account in a profile's path. It holds for one run.
func Form(line string) uint64 {
	var o outliner
	result := o.outline(o.flatten([]byte(line)))
	return mix(result.shape, result.names)
}
