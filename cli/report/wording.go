package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lodger-forensics/lodger/classify"
	"github.com/lodger-forensics/lodger/internal/text"
	"github.com/lodger-forensics/lodger/plugins/triage"
)

// Sentences that every format uses.
const (
	OutOfScope    = "Out of scope: kernel code, files on disk, and scripts inside interpreters."
	noAttribution = "Reported users are actors that public sources say have used a family. They are not an attribution of this case."
	commodity     = "It is sold, leaked or widely shared, so it points at no actor."
)

// clustered is the verdict of an unnamed finding that shares code with others.
const clustered = "cluster"

// kinship is what a finding belongs to. Its name is a family's or a cluster's, or empty.
type kinship struct{ Verdict, Name string }

func kinshipOf(f *triage.Finding) kinship {
	named := f.Family.Name != nil && *f.Family.Name != ""
	switch {
	case named && f.Family.Verdict == classify.Known:
		return kinship{classify.Known, *f.Family.Name}
	case f.Cluster != "":
		return kinship{clustered, f.Cluster}
	case named && f.Family.Verdict == classify.Similar:
		return kinship{classify.Similar, *f.Family.Name}
	}
	return kinship{Verdict: classify.Unknown}
}

func (k kinship) order() int {
	return slices.Index([]string{classify.Known, classify.Similar, clustered, classify.Unknown}, k.Verdict)
}

// Label names the family, and never gives a mere resemblance as a name.
func (k kinship) Label() string {
	switch k.Verdict {
	case classify.Known:
		return k.Name
	case classify.Similar:
		return "similar to " + k.Name
	case clustered:
		return "unknown, in " + k.Name
	}
	return "unknown"
}

// Resembles reports whether the verdict has a confidence.
func (k kinship) Resembles() bool {
	return k.Verdict == classify.Known || k.Verdict == classify.Similar
}

// Certainty says how sure the verdict is.
func (g *group) Certainty() string {
	confidence := percent(g.Least)
	if most := percent(g.Most); most != confidence {
		confidence += " to " + most
	}
	switch g.Verdict {
	case classify.Known:
		return strings.TrimSuffix("Named, confidence "+confidence+", by "+prose(first(g.Sources, maxListed)), ", by ")
	case classify.Similar:
		return "Not named: a resemblance only, confidence " + confidence
	case clustered:
		return "Not named: these findings share code"
	}
	return "Not named: no family matches"
}

// basis says what a verdict rests on, or "" if it does not say.
func basis(verdict classify.Verdict) string {
	switch source := valueOf(verdict.Source); {
	case verdict.Method == classify.ByContent:
		return "code shared with the library's samples"
	case verdict.Method == classify.ByPicture:
		return "its picture's likeness to the library's samples"
	case source == "library":
		return "the library"
	case source == "config":
		return "its decoded configuration"
	case source == "rule":
		return "a YARA rule, whose confidence is nominal"
	default:
		return source
	}
}

// percent rounds down, so that only certainty reads as 100%.
func percent(fraction float64) string { return fmt.Sprintf("%.0f%%", math.Floor(fraction*100+1e-9)) }

// Headline says what was found. It never calls a host clean.
func (o overview) Headline() string {
	inputs := o.Inputs.Total()
	switch {
	case o.Affected > 0 && inputs > 1:
		return fmt.Sprintf("Suspicious code in %d of %d inputs", o.Affected, inputs)
	case o.Processes > 0:
		return "Suspicious code in " + text.Count(o.Processes, "process")
	case o.Affected > 0:
		return "Suspicious code in " + text.Count(o.Tally.Serious(), "region")
	case o.Failed == inputs:
		return "Nothing could be analysed"
	case o.Failed+o.Incomplete > 0:
		return "Inconclusive: nothing found in the part that could be checked"
	}
	return "No injected user-mode code found"
}

// summary gives, in a few sentences, what was found, which family it is, and how far that can be trusted.
func (c *Case) summary() (sentences []string) {
	o := &c.overview
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	if o.Tally.Serious() > 0 {
		say("Lodger reports %s for a responder to look at: %d high and %d medium.", text.Count(o.Tally.Serious(), "finding"), o.Tally.High, o.Tally.Medium)
		if names := o.familyNames(); len(names) > 0 {
			say("It recognised %s.", prose(first(names, 5)))
		} else if c.saved.Library == nil {
			say("No family was named; no family library was given.")
		} else {
			say("No family could be named.")
		}
	}
	if n := o.Ransomware.Total(); n > 0 {
		say("The sandbox behaviour of %s scores as ransomware.", text.Count(n, "input"))
	}
	if o.Failed > 0 {
		say("%s could not be analysed.", text.Count(o.Failed, "input"))
	}
	if o.Incomplete > 0 {
		say("%s could be checked only in part, so there may be more.", text.Count(o.Incomplete, "input"))
	}
	if o.Tally.Serious() == 0 {
		say("This does not rule out a compromise. %s", OutOfScope)
	}
	return sentences
}

// families returns the groups that have a name, the largest first.
func (o *overview) families() []*group {
	return slices.DeleteFunc(slices.Clone(o.Groups.Shown), func(g *group) bool { return g.Verdict != classify.Known })
}

func (o *overview) familyNames() (names []string) {
	for _, g := range o.families() {
		names = append(names, g.Name)
	}
	return names
}

// prose joins names as a sentence does.
func prose(names some[string]) string {
	items := slices.Clone(names.Shown)
	if names.More > 0 {
		items = append(items, fmt.Sprintf("%d more", names.More))
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// Status says how far an input was analysed.
func (s *source) Status() string {
	switch {
	case s.Error != nil:
		return "not analysed"
	case s.DuplicateOf != "":
		return "the same bytes as " + s.DuplicateOf
	case !s.Complete:
		return "checked in part"
	}
	return "checked"
}

// Opinions gives what the reports beside an input say. They are no part of any verdict.
func (s *source) Opinions() (opinions []string) {
	if label := s.VirusTotal; label != nil {
		opinions = append(opinions, fmt.Sprintf("On VirusTotal, %s agree on %s; Lodger's verdict does not use that.", text.Count(label.Engines, "engine"), label.Family))
	}
	switch score := s.Ransomware; {
	case score == nil:
	case score.Score == nil:
		opinions = append(opinions, "Its sandbox report shows too little behaviour for a ransomware score.")
	case score.Ransomware:
		opinions = append(opinions, fmt.Sprintf("Its sandbox behaviour scores as ransomware (%.2f), led by %s.", *score.Score, prose(first(score.Features, 5))))
	default:
		opinions = append(opinions, fmt.Sprintf("Its sandbox behaviour does not score as ransomware (%.2f).", *score.Score))
	}
	return opinions
}

// Kind says what sort of file an input is.
func (s *source) Kind() string {
	parts := []string{valueOf(s.Format), s.Compression, valueOf(s.OS)}
	if s.Processes > 1 {
		parts = append(parts, text.Count(s.Processes, "process"))
	}
	return cmp.Or(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", "), "not recognised")
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

// whereabouts says in which process a finding lies.
func whereabouts(f *triage.Finding) string {
	switch name := valueOf(f.Process); {
	case f.PID != nil:
		return strings.TrimSpace(fmt.Sprintf("%s (pid %d)", name, *f.PID))
	case name != "":
		return name
	}
	return "a loose region"
}

func byteSize(n uint64) string {
	switch {
	case n >= 1<<20:
		return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20))
	case n >= 1<<10:
		return fmt.Sprintf("%.1f KiB", float64(n)/(1<<10))
	}
	return text.Count(n, "byte")
}
