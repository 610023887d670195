package report

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lodger-forensics/lodger/cli/table"
	"github.com/lodger-forensics/lodger/internal/text"
)

// mispEvent is an event in MISP's core format, which spells numbers as strings.
type mispEvent struct {
	UUID         string          `json:"uuid"`
	Info         string          `json:"info"`
	Date         string          `json:"date"`
	Timestamp    string          `json:"timestamp"`
	Published    bool            `json:"published"`
	Analysis     string          `json:"analysis"`
	ThreatLevel  string          `json:"threat_level_id"`
	Distribution string          `json:"distribution"`
	Tags         []mispTag       `json:"Tag"`
	Attributes   []mispAttribute `json:"Attribute"`
}

type mispTag struct {
	Name string `json:"name"`
}

type mispAttribute struct {
	UUID         string    `json:"uuid"`
	Category     string    `json:"category"`
	Type         string    `json:"type"`
	Value        string    `json:"value"`
	ToIDS        bool      `json:"to_ids"`
	Comment      string    `json:"comment"`
	Timestamp    string    `json:"timestamp"`
	Distribution string    `json:"distribution"`
	Tags         []mispTag `json:"Tag,omitempty"`
}

// Values of MISP's enumerations.
const (
	mispInitialAnalysis = "0"
	mispOwnOrganisation = "0" // sharing is the responder's decision
	mispAsEvent         = "5"
	mispHigh            = "1"
	mispMedium          = "2"
	mispUndefined       = "4"
)

func writeMISP(out *bufio.Writer, c *Case) error {
	event := mispEvent{
		UUID: c.uuid("event"), Info: c.title(), Date: c.dated.Format(time.DateOnly), Timestamp: strconv.FormatInt(c.dated.Unix(), 10),
		Analysis: mispInitialAnalysis, ThreatLevel: mispUndefined, Distribution: mispOwnOrganisation,
	}
	if c.overview.Tally.High > 0 {
		event.ThreatLevel = mispHigh
	} else if c.overview.Tally.Medium > 0 {
		event.ThreatLevel = mispMedium
	}
	for _, id := range c.observables.attack {
		if name := attackName(id); name != "" {
			event.Tags = append(event.Tags, mispTag{fmt.Sprintf(`misp-galaxy:mitre-attack-pattern="%s - %s"`, name, id)})
		}
	}
	attributes := []mispAttribute{{Category: "Other", Type: "comment", Value: c.abstract()}}
	for _, g := range c.allFamilies() {
		event.Tags = append(event.Tags, familyTag(g.Name))
		attributes = append(attributes, mispAttribute{Category: "Payload installation", Type: "malware-type", Value: text.Printable(g.Name), Comment: g.description()})
	}
	return table.WriteFramed(out, map[string]mispEvent{"Event": event}, "Attribute", table.JSONL, func(yield func(any) bool) {
		complete := func(a mispAttribute) mispAttribute {
			a.UUID, a.Timestamp, a.Distribution = c.uuid("attribute", a.Type, a.Value), event.Timestamp, mispAsEvent
			return a
		}
		for _, a := range attributes {
			if !yield(complete(a)) {
				return
			}
		}
		for _, o := range c.observables.list {
			if !yield(complete(o.mispAttribute())) {
				return
			}
		}
	})
}

func familyTag(name string) mispTag {
	return mispTag{`lodger:family="` + strings.ReplaceAll(text.Printable(name), `"`, "'") + `"`}
}

func (o observable) mispAttribute() mispAttribute {
	a := mispAttribute{Category: "Artifacts dropped", Value: o.Value, ToIDS: o.Actionable, Comment: o.description()}
	switch o.Kind {
	case hashKind, "mutex":
		a.Type = o.Kind
	case "pipe":
		a.Type = "named pipe"
	case "path":
		a.Type = "filename"
	case "registry":
		a.Type = "regkey"
	case "url", "domain":
		a.Category, a.Type = "Network activity", o.Kind
	case "ipv4", "ipv6":
		a.Category, a.Type = "Network activity", "ip-dst"
	default:
		a.Category, a.Type = "Other", "text"
	}
	for _, family := range o.families {
		a.Tags = append(a.Tags, familyTag(family))
	}
	return a
}
