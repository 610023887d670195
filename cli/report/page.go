package report

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/lodger-forensics/lodger/internal/parallel"
	"github.com/lodger-forensics/lodger/internal/text"
	"github.com/lodger-forensics/lodger/plugins/triage"
)

// page is what the HTML and Markdown reports show around the findings.
type page struct {
	overview
	Summary      []string
	Families     []*group
	Indicators   some[observable]
	Saved        triage.Case
	SideFiles    some[string]
	ManifestHash string
	Listed       int // findings
}

// Unlisted counts the findings that rank too low to be listed.
func (p page) Unlisted() int { return p.Tally.Serious() + p.Tally.Low - p.Listed }

func (c *Case) page(listed int) page {
	p := page{
		overview: c.overview, Summary: c.summary(), Families: c.overview.families(), Listed: listed, ManifestHash: fmt.Sprintf("%x", c.digest),
		Saved: triage.Case{Lodger: c.saved.Lodger, Library: c.saved.Library, Rules: c.saved.Rules}, SideFiles: first(c.saved.SideFiles, maxGroupInputs),
	}
	for _, wanted := range []bool{true, false} {
		for _, o := range c.observables.list {
			if o.Kind != hashKind && o.Actionable == wanted {
				p.Indicators.add(*o, maxIndicators)
			}
		}
	}
	for i, o := range p.Indicators.Shown {
		p.Indicators.Shown[i].Value = readableIndicator(o.Kind, o.Value)
	}
	return rewritten(p, func(s string) string { return readable(s) })
}

// ranked returns the findings that are listed, in order. The caller may change their own fields.
func (c *Case) ranked() (findings []finding) {
	for i, f := range slices.Concat(c.overview.ranks[:]...) {
		findings = append(findings, *f)
		findings[i].Rank = i + 1
	}
	return findings
}

// maxListing bounds the bytes that the findings take in one report, without their pictures.
const maxListing = 16 << 20

// executor is a template of either package.
type executor interface {
	ExecuteTemplate(out io.Writer, name string, data any) error
}

// listFindings renders findings on all cores, as many as fit in maxListing.
func listFindings(templates executor, findings []finding) (listed [][]byte, err error) {
	const batch = 128
	size := 0
	for part := range slices.Chunk(findings, batch) {
		rendered, failures := make([]bytes.Buffer, len(part)), make([]error, len(part))
		parallel.For(len(part), func(i int) { failures[i] = templates.ExecuteTemplate(&rendered[i], "finding", part[i].readable()) })
		if err := cmp.Or(failures...); err != nil {
			return nil, err
		}
		for i := range rendered {
			if size += rendered[i].Len(); size > maxListing && len(listed) > 0 {
				return listed, nil
			}
			listed = append(listed, bytes.Clone(rendered[i].Bytes()))
		}
	}
	return listed, nil
}

// pageFunctions are those that both templates call.
func pageFunctions() map[string]any {
	return map[string]any{
		"count": text.Count[int], "percent": percent, "size": byteSize, "attack": attackLabel, "base": text.Base, "prose": prose,
		"some": someOf, "endpoint": endpoint,
		"list":          func(items []string) string { return prose(first(items, maxListed)) },
		"outOfScope":    func() string { return OutOfScope },
		"noAttribution": func() string { return noAttribution },
		"commodity":     func() string { return commodity },
	}
}

// someOf is first for a template, which has no generics.
func someOf(list any) (items some[any]) {
	for _, item := range reflect.ValueOf(list).Seq2() {
		items.add(item.Interface(), maxListed)
	}
	return items
}

func endpoint(address string, port uint16) string {
	if address == "" {
		return "-"
	}
	return fmt.Sprintf("%s port %d", address, port)
}

// frame writes the rendered findings between the two halves of a page.
func frame(out *bufio.Writer, templates executor, data any, listed [][]byte) error {
	if err := templates.ExecuteTemplate(out, "before", data); err != nil {
		return err
	}
	for _, finding := range listed {
		_, _ = out.Write(finding) // Flush reports a failure
	}
	return templates.ExecuteTemplate(out, "after", data)
}
