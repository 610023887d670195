package report

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lodger-forensics/lodger/classify"
	"github.com/lodger-forensics/lodger/internal/text"
)

// uuid derives an id from the case and the parts, in the form of version 4, which STIX and MISP ask for.
// A report that is made again therefore updates its first import instead of doubling it.
func (c *Case) uuid(parts ...string) string {
	id := sha256.Sum256(fmt.Appendf(nil, "%x %d %q", c.digest, c.dated.Unix(), parts))
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16])
}

// title names the case in a platform's list of reports.
func (c *Case) title() string {
	title := "Lodger: " + c.overview.Headline()
	if inputs := c.overview.Inputs; inputs.Total() == 1 {
		title += " (" + text.Base(inputs.Shown[0].Path) + ")"
	}
	return readable(title)
}

// abstract is the summary with what could not be checked, so that a partial result says so wherever it goes.
func (c *Case) abstract() string {
	sentences := c.summary()
	for _, g := range first(c.overview.Gaps.Shown, maxListed).Shown {
		sentences = append(sentences, fmt.Sprintf("Not checked in %s: %s.", prose(g.Inputs), g.Reason))
	}
	for _, in := range first(c.overview.Inputs.Shown, maxListed).Shown {
		if in.SHA256 != "" {
			sentences = append(sentences, fmt.Sprintf("The SHA-256 of %s is %s.", in.Path, in.SHA256))
		}
	}
	return strings.Join(rewritten(sentences, func(s string) string { return readable(s) }), " ")
}

// allFamilies returns every known family, by name.
func (c *Case) allFamilies() (families []*group) {
	for _, key := range slices.SortedFunc(maps.Keys(c.overview.groups), func(a, b kinship) int { return strings.Compare(a.Name, b.Name) }) {
		if key.Verdict == classify.Known {
			families = append(families, c.overview.groups[key])
		}
	}
	return families
}

// description says how a family was named and who is said to use it. Actors appear in no other way,
// since a platform would show an object or a tag for one as an attribution.
func (g *group) description() string {
	description := g.Certainty() + "."
	if entry := valueOf(g.Catalog); len(entry.ReportedUsers) > 0 {
		description += " " + noAttribution + " Reported users: " + prose(first(entry.ReportedUsers, maxListed)) + "."
	}
	if g.Catalog != nil && g.Catalog.Commodity {
		description += " " + commodity
	}
	return readable(description)
}
