package report

import (
	"bufio"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lodger-forensics/lodger/cli/table"
	"github.com/lodger-forensics/lodger/internal/text"
)

// stixObject has the properties of all the STIX 2.1 objects that a case needs.
type stixObject struct {
	Type        string `json:"type"`
	SpecVersion string `json:"spec_version"`
	ID          string `json:"id"`
	CreatedBy   string `json:"created_by_ref,omitempty"`
	Created     string `json:"created"`
	Modified    string `json:"modified"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`

	IdentityClass  string          `json:"identity_class,omitempty"`
	IsFamily       bool            `json:"is_family,omitzero"`
	Aliases        []string        `json:"aliases,omitempty"`
	Confidence     int             `json:"confidence,omitzero"`
	References     []stixReference `json:"external_references,omitempty"`
	IndicatorTypes []string        `json:"indicator_types,omitempty"`
	Pattern        string          `json:"pattern,omitempty"`
	PatternType    string          `json:"pattern_type,omitempty"`
	ValidFrom      string          `json:"valid_from,omitempty"`
	Relationship   string          `json:"relationship_type,omitempty"`
	Source         string          `json:"source_ref,omitempty"`
	Target         string          `json:"target_ref,omitempty"`
	ReportTypes    []string        `json:"report_types,omitempty"`
	Published      string          `json:"published,omitempty"`
	Objects        []string        `json:"object_refs,omitempty"`
}

type stixReference struct {
	Source string `json:"source_name"`
	ID     string `json:"external_id"`
}

// stixBundle hands the objects of a case to yield.
type stixBundle struct {
	*Case
	time    string
	yield   func(any) bool
	stopped bool
	ids     []string
}

func writeSTIX(out *bufio.Writer, c *Case) error {
	head := struct {
		Type    string `json:"type"`
		ID      string `json:"id"`
		Objects []any  `json:"objects"`
	}{Type: "bundle", ID: c.stixID("bundle")}
	return table.WriteFramed(out, head, "objects", table.JSONL, func(yield func(any) bool) {
		b := &stixBundle{Case: c, time: c.dated.Format("2006-01-02T15:04:05.000Z"), yield: yield}
		b.add(stixObject{Type: "identity", Name: readable(strings.TrimSpace("Lodger " + c.saved.Lodger)), IdentityClass: "system"})
		b.addFamilies()
		b.addIndicators()
		b.add(stixObject{Type: "report", Name: c.title(), Description: c.abstract(), ReportTypes: []string{"threat-report"}, Published: b.time, Objects: b.ids})
	})
}

func (c *Case) stixID(kind string, key ...string) string {
	return kind + "--" + c.uuid(append([]string{kind}, key...)...)
}

// add completes an object, whose key tells it from the others of its type, and returns its id.
func (b *stixBundle) add(object stixObject, key ...string) string {
	object.SpecVersion, object.ID, object.Created, object.Modified = "2.1", b.stixID(object.Type, key...), b.time, b.time
	if len(b.ids) > 0 {
		object.CreatedBy = b.ids[0]
	}
	b.ids, b.stopped = append(b.ids, object.ID), b.stopped || !b.yield(object)
	return object.ID
}

func (b *stixBundle) relate(source, relationship, target, description string) {
	b.add(stixObject{Type: "relationship", Relationship: relationship, Source: source, Target: target, Description: description}, source, target)
}

var attackID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^T\d{4}(\.\d{3})?$`) })

func (b *stixBundle) addFamilies() {
	patterns := map[string]string{}
	pattern := func(id string) string {
		if patterns[id] == "" && attackID().MatchString(id) {
			patterns[id] = b.add(stixObject{Type: "attack-pattern", Name: cmp.Or(attackName(id), id), References: []stixReference{{"mitre-attack", id}}}, id)
		}
		return patterns[id]
	}
	for _, id := range b.observables.attack {
		pattern(id)
	}
	for _, g := range b.allFamilies() {
		entry := valueOf(g.Catalog)
		var software []stixReference
		for _, id := range entry.Attack {
			if strings.HasPrefix(id, "S") {
				software = append(software, stixReference{"mitre-attack", text.Printable(id)})
			}
		}
		malware := b.add(stixObject{
			Type: "malware", Name: text.Printable(g.Name), Description: g.description(), IsFamily: true, References: software,
			Aliases: rewritten(entry.Aliases, text.Printable), Confidence: int(math.Floor(100 * min(1, max(0, g.Most)))),
		}, g.Name)
		for _, id := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(g.Attack, entry.Attack)))) {
			basis := "Reported for the family; not seen in this case."
			if slices.Contains(g.Attack, id) {
				basis = "Seen in this case."
			}
			if target := pattern(id); target != "" {
				b.relate(malware, "uses", target, basis)
			}
		}
	}
}

func (b *stixBundle) addIndicators() {
	for _, o := range b.observables.list {
		comparison := o.stixComparison()
		if comparison == "" {
			continue
		}
		kind := "unknown"
		if o.Actionable && len(o.families) > 0 {
			kind = "malicious-activity"
		} else if o.Actionable {
			kind = "anomalous-activity"
		}
		indicator := b.add(stixObject{
			Type: "indicator", Name: readableIndicator(o.Kind, o.Value), Description: o.description(), IndicatorTypes: []string{kind},
			Pattern: "[" + comparison + "]", PatternType: "stix", ValidFrom: b.time,
		}, o.Kind, o.Value)
		for _, family := range o.families {
			b.relate(indicator, "indicates", b.stixID("malware", family), "")
		}
	}
}

// stixComparison returns the pattern that matches the value, or "" for a kind that STIX lacks.
func (o observable) stixComparison() string {
	equals := func(property, value string) string {
		return fmt.Sprintf("%s = '%s'", property, strings.ReplaceAll(strings.ReplaceAll(value, `\`, `\\`), "'", `\'`))
	}
	switch o.Kind {
	case hashKind:
		return equals("file:hashes.'SHA-256'", o.Value)
	case "url":
		return equals("url:value", o.Value)
	case "domain":
		return equals("domain-name:value", o.Value)
	case "ipv4", "ipv6":
		return equals(o.Kind+"-addr:value", o.Value)
	case "mutex":
		return equals("mutex:name", o.Value)
	case "registry":
		return equals("windows-registry-key:key", withFullHive(o.Value))
	case "pipe":
		return equals("file:name", o.Value)
	case "path":
		name := text.Base(o.Value)
		if folder := len(o.Value) - len(name) - 1; folder > 0 && name != "" {
			return equals("file:name", name) + " AND " + equals("file:parent_directory_ref.path", o.Value[:folder])
		}
		return equals("file:name", o.Value)
	}
	return ""
}

// withFullHive spells out the hive of a key, as STIX demands.
func withFullHive(key string) string {
	hive, _, _ := strings.Cut(key, `\`)
	full := map[string]string{
		"HKLM": "HKEY_LOCAL_MACHINE", "HKCU": "HKEY_CURRENT_USER", "HKCR": "HKEY_CLASSES_ROOT", "HKU": "HKEY_USERS", "HKCC": "HKEY_CURRENT_CONFIG",
	}[strings.ToUpper(hive)]
	return cmp.Or(full, hive) + key[len(hive):]
}
