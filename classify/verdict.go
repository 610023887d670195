package classify

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/lodger-forensics/lodger/classify/library"
)

// The verdicts.
const (
	Known   = "known"   // the family is named
	Similar = "similar" // not named with confidence; Name is the family that it most resembles
	Unknown = "unknown"
)

// The methods.
const (
	Auto      = "auto"    // shared code first, then the picture
	ByContent = "content" // shared code
	ByPicture = "picture"
)

// Neighbor is a library sample that lies close to the payload.
type Neighbor struct {
	Family   string  `json:"family"`
	Variant  string  `json:"variant,omitempty"`
	Sample   string  `json:"sample"`
	Distance float64 `json:"distance"`         // from 0 to 1
	Method   string  `json:"method,omitempty"` // by which the distance is measured
	SHA256   string  `json:"sha256,omitempty"`

	region bool // the sample is a dump of memory
}

func neighbor(sample library.Sample, distance float64, method string) Neighbor {
	family, variant, _ := strings.Cut(sample.Label, "/")
	return Neighbor{family, variant, sample.Origin, round(distance), method, fmt.Sprintf("%x", sample.SHA256), sample.Region}
}

// Verdict is what can be said about a payload's family.
type Verdict struct {
	Verdict    string  `json:"verdict"`
	Name       *string `json:"name"`
	Confidence float64 `json:"confidence"`
	Source     *string `json:"source"`
	Method     string  `json:"method,omitempty"` // by which the library gave the name
	// Neighbors start with the nearest sample of the family that ranks first, even if that is not named.
	Neighbors []Neighbor `json:"neighbors"`
	RunnerUp  *string    `json:"runner_up,omitempty"`
	Shared    []Shared   `json:"shared,omitempty"`
	// Notes qualify the verdict in plain words.
	Notes  []string `json:"notes,omitempty"`
	Packed bool     `json:"packed,omitempty"`
	// Remembered is the id under which the library keeps this unknown.
	Remembered string `json:"remembered,omitempty"`
	// SeenBefore names the earlier cases in which this unknown was remembered.
	SeenBefore []string `json:"seen_before,omitempty"`
}

// Shared is a stretch of the payload that a library sample has too. Start and End
// are offsets in the input for classify, and addresses in a finding.
type Shared struct {
	Family string   `json:"family"`
	Sample string   `json:"sample"`
	Start  Position `json:"start"`
	End    Position `json:"end"`
}

// Position is an offset or an address, which JSON spells in hex.
type Position uint64

// MarshalText implements encoding.TextMarshaler.
func (p Position) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%#x", uint64(p)), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Position) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 0, 64)
	*p = Position(n)
	return err
}

// Relocate turns the offsets of shared ranges, which Classify gives within the payload, into others.
func (v *Verdict) Relocate(place func(offset int) uint64) {
	for i, shared := range v.Shared {
		start, end := place(int(shared.Start)), place(int(shared.End)-1)+1
		v.Shared[i].Start, v.Shared[i].End = Position(start), Position(max(end, start+1))
	}
}

func (v *Verdict) name(verdict, family, method string, confidence float64) {
	v.Verdict, v.Name, v.Source, v.Method, v.Confidence = verdict, &family, new("library"), method, round(confidence)
}

func (v *Verdict) notef(format string, args ...any) {
	v.Notes = append(v.Notes, fmt.Sprintf(format, args...))
}

// round keeps the last digits of floating-point sums, which vary between processors, out of the output.
func round(x float64) float64 { return math.Round(x*1e3) / 1e3 }
