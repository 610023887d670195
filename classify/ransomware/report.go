package ransomware

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lodger-forensics/lodger/internal/text"
)

// ErrNoBehaviour is for a file that may be sound, but is not a behaviour report.
var ErrNoBehaviour = errors.New("it is not a behaviour report from Cuckoo, CAPE or VirusTotal")

// MaxReportSize is in bytes.
const MaxReportSize = 2 << 30

// Report is what a sample did in a sandbox, as features that are named like those of the RISS set.
type Report struct {
	values   map[string]float32
	observed bool // the file had a behaviour section, however empty
	traced   bool // every API call was logged, and not just the highlights
	strings  bool
}

// fills reports whether the report can have all the kinds of feature that a classifier looks for.
func (r *Report) fills(c *Classifier) bool {
	return c.View == Summarised || r.traced && (c.View == Traced || r.strings)
}

// ReadReport reads the JSON of Cuckoo 1 or 2, of CAPE, or of VirusTotal's behaviours or their summary.
func ReadReport(file io.Reader) (*Report, error) {
	var buffer bytes.Buffer
	if _, err := buffer.ReadFrom(io.LimitReader(text.NewReader(file), MaxReportSize+1)); err != nil {
		return nil, err
	}
	data := buffer.Bytes()
	if int64(len(data)) > MaxReportSize {
		return nil, fmt.Errorf("it is larger than %d GiB", MaxReportSize>>30)
	}
	var sections oneOrMany[section]
	err := json.Unmarshal(data, &sections, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	r := &Report{values: map[string]float32{}}
	for _, s := range sections {
		s.addTo(r)
	}
	// Another tool's JSON may use the same names for other things.
	if _, mismatch := errors.AsType[*json.SemanticError](err); !r.observed && (err == nil || mismatch) {
		return nil, ErrNoBehaviour
	} else if err != nil {
		return nil, locate(err, data)
	}
	return r, nil
}

// locate spells an error in JSON with its line.
func locate(err error, data []byte) error {
	line := func(offset int64) int { return 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte{'\n'}) }
	if bad, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("line %d: the JSON is damaged: %w", line(bad.ByteOffset), bad.Err)
	}
	if bad, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("line %d: %.200s is not what a behaviour report has there", line(bad.ByteOffset), bad.JSONPointer)
	}
	return err
}

// oneOrMany is a JSON array, or a lone value in its place.
type oneOrMany[T any] []T

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (list *oneOrMany[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if kind := decoder.PeekKind(); kind == '[' || kind == 'n' {
		return json.UnmarshalDecode(decoder, (*[]T)(list))
	}
	*list = make([]T, 1)
	return json.UnmarshalDecode(decoder, &(*list)[0])
}

// section is a whole report of any kind, or a part of one of VirusTotal's, which nest in several ways.
type section struct {
	Behavior *cuckooBehavior `json:"behavior"`
	Dropped  []struct {
		Name oneOrMany[string] `json:"name"` // CAPE has a list
	} `json:"dropped"`
	Strings []string `json:"strings"`
	Target  struct {
		File struct {
			Strings []string `json:"strings"`
		} `json:"file"`
	} `json:"target"`

	Data             oneOrMany[section] `json:"data"`
	Attributes       *section           `json:"attributes"`
	virusTotalFields `json:",inline"`
}

func (s *section) addTo(r *Report) {
	for _, inner := range s.Data {
		inner.addTo(r)
	}
	if s.Attributes != nil {
		s.Attributes.addTo(r)
	}
	s.virusTotalFields.addTo(r)
	if s.Behavior == nil {
		return
	}
	s.Behavior.addTo(r)
	for _, file := range s.Dropped {
		r.addExtensions(dropped, file.Name)
	}
	for _, found := range slices.Concat(s.Strings, s.Target.File.Strings) {
		r.values[texts+found], r.strings = 1, true
	}
}

func (r *Report) addFiles(action string, lists ...[]string) {
	r.addParents(folders+action, lists...)
	r.addExtensions(extensions+action, slices.Concat(lists...))
}

// addParents adds each path up to its last backslash, as the RISS set has keys and files.
func (r *Report) addParents(prefix string, lists ...[]string) {
	seen := map[string]bool{}
	for _, path := range slices.Concat(lists...) {
		if end := strings.LastIndexByte(path, '\\'); end > 0 {
			path = path[:end+1]
		}
		if !seen[path] {
			name, _ := canonical(prefix + path)
			r.values[name], seen[path] = 1, true
		}
	}
}

// addExtensions takes what follows the last dot even if that is in a folder's name, as the RISS set does.
func (r *Report) addExtensions(prefix string, paths []string) {
	for _, path := range paths {
		if dot := strings.LastIndexByte(path, '.'); dot >= 0 {
			r.values[prefix+strings.ToLower(path[dot+1:])] = 1
		}
	}
}
