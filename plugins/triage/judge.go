package triage

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/glaslos/tlsh"

	"github.com/lodger-forensics/lodger/carving"
	"github.com/lodger-forensics/lodger/carving/junk"
	"github.com/lodger-forensics/lodger/classify"
	"github.com/lodger-forensics/lodger/internal/parallel"
	"github.com/lodger-forensics/lodger/internal/text"
	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/plugins"
)

// judge turns the detectors' findings into those of a case.
type judge struct {
	analysis   *carving.Analysis
	program    []byte // the file from which the input was laid out, if it was
	annotators []Annotator
	output     *plugins.Output // nil to write no files
	number     int             // of the input, which names its folders
}

// all returns the findings in order of rank.
func (j *judge) all(found []*carving.Finding) ([]*Finding, error) {
	findings, failures := make([]*Finding, len(found)), make([]error, len(found))
	parallel.For(len(found), func(i int) { findings[i], failures[i] = j.one(found[i]) })
	slices.SortStableFunc(findings, func(a, b *Finding) int { return cmp.Compare(b.priority(), a.priority()) })
	return findings, cmp.Or(failures...)
}

func (j *judge) one(found *carving.Finding) (*Finding, error) {
	data, holes := found.Read()
	f := describe(found)
	s := &Specimen{f, found, data, junk.Strip(data), sync.OnceValue(func() []carving.Carved { return j.carve(found) }), j}
	f.Payload = cmp.Or(found.Focus, memimage.Range{Start: found.Start.Add(uint64(s.Stripped.Start)), End: found.Start.Add(uint64(s.Stripped.End))})
	f.SHA256, f.Missing = fmt.Sprintf("%x", sha256.Sum256(data)), missing(holes)
	for _, annotate := range j.annotators {
		if err := annotate(s); err != nil {
			return f, err
		}
	}
	if f.weigh(found); f.Severity != Low {
		// One large finding has these to keep the cores busy.
		jobs := []func(){func() { f.TLSH = similarityHash(s.Stripped.Bytes) }, s.listImages, s.sign}
		parallel.For(len(jobs), func(i int) { jobs[i]() })
	}
	if j.output == nil {
		return f, nil
	}
	return f, j.save(s)
}

func (s *Specimen) listImages() {
	for _, file := range s.Files() {
		s.Images = append(s.Images, &Image{
			Base: file.Start, Format: file.Format, Bits: file.Bits, Rebuilt: file.Rebuilt, Missing: missing(file.Holes),
			SHA256: fmt.Sprintf("%x", sha256.Sum256(file.Data)), Imphash: orNull(file.Imphash), TLSH: similarityHash(file.Data),
		})
	}
}

// carve returns the images in a finding. For a program that was laid out it is the file
// itself, with the hashes under which others know it.
func (j *judge) carve(found *carving.Finding) []carving.Carved {
	files := j.analysis.Carve(found)
	if j.program != nil && len(files) > 0 && files[0].Start == found.Process.Regions[0].Start {
		files[0].Data, files[0].Rebuilt = j.program, nil
	}
	return files
}

// describe says where a finding is.
func describe(found *carving.Finding) *Finding {
	p := found.Process
	f := &Finding{
		Process: orNull(p.Name), User: p.User, Container: p.Container, Start: found.Start, End: found.End,
		Family: classify.Verdict{Verdict: classify.Unknown},
	}
	if !p.Anonymous {
		f.PID = &p.PID
	}
	if p.Bits != 0 {
		f.Bits = &p.Bits
	}
	return f
}

// weigh sets the severity, and gives the evidence for it.
func (f *Finding) weigh(found *carving.Finding) {
	f.Severity, f.Explanation = severity(found, f.Family), found.Explanation
	for _, technique := range found.Techniques() {
		f.Techniques = append(f.Techniques, technique.Name)
		if technique.Attack != "" && !slices.Contains(f.Attack, technique.Attack) {
			f.Attack = append(f.Attack, technique.Attack)
		}
	}
	for _, signal := range found.Signals {
		f.Evidence = append(f.Evidence, signal.Evidence)
	}
	if found.Explanation != "" {
		f.Evidence = append(f.Evidence, found.Explanation)
	}
	for _, other := range found.Others {
		f.AlsoIn = append(f.AlsoIn, other.PID)
	}
	if len(f.AlsoIn) > 0 {
		f.Evidence = append(f.Evidence, "it is the same in "+text.Count(len(f.AlsoIn), "other process"))
	}
}

func missing(holes []memimage.Hole) (parts []Missing) {
	for _, hole := range holes {
		parts = append(parts, Missing{hole.Start, hole.End, hole.State.String()})
	}
	return parts
}

// similarityHash returns the TLSH digest in its current spelling, or nil for data that is too short or too plain for one.
func similarityHash(data []byte) *string {
	const minSize, minVaried = 50, 16
	varied := map[byte]bool{}
	for i := 0; i < len(data) && len(varied) < minVaried; i++ {
		varied[data[i]] = true
	}
	if len(data) < minSize || len(varied) < minVaried {
		return nil
	}
	var digest *tlsh.Tlsh
	// The library divides by a count that sparse data leaves at zero.
	if parallel.Guard(func() (err error) { digest, err = tlsh.HashBytes(data); return err }) != nil {
		return nil
	}
	return new("T1" + strings.ToUpper(digest.String()))
}

func severity(found *carving.Finding, family classify.Verdict) Severity {
	switch weight := found.Weight(); {
	case weight == carving.Decisive || family.Verdict == classify.Known:
		return High
	case found.Explanation != "" || weight == carving.Supporting:
		return Low
	case weight == carving.Suspect:
		return High
	}
	return Medium
}

// priority ranks by severity, then by a name, then by the number of techniques that agree.
func (f *Finding) priority() int {
	named := 0
	if f.Family.Verdict == classify.Known {
		named = 1
	}
	return f.Severity.Rank()<<16 | named<<8 | len(f.Techniques)
}
