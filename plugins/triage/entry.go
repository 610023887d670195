package triage

import (
	"bytes"
	"fmt"
	"hash/crc32"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/snappy"

	"github.com/lodger-forensics/lodger/classify/sketch"
)

// lenient lets through the names in the evidence that are not UTF-8.
var lenient = jsontext.AllowInvalidUTF8(true)

// entry is a finished input, as the journal has it.
type entry struct {
	Number int    `json:"number"` // from 1
	Key    string `json:"key"`    // see keyOf
	Input  *Input `json:"input"`
	// Signatures are those of the findings, in their order. A duplicate has none.
	Signatures []*sketch.Signature `json:"signatures"`
}

// sealed is a line of the journal. What follows the run relies on all that an entry holds, so a damaged one must not pass.
type sealed struct {
	CRC   uint32         `json:"crc"`
	Entry jsontext.Value `json:"entry"`
}

func (e entry) line() ([]byte, error) {
	encoded, err := json.Marshal(e, lenient)
	return fmt.Appendf(nil, `{"crc":%d,"entry":%s}`, crc32.ChecksumIEEE(encoded), encoded), err
}

func parseEntry(line []byte) (e entry, sound bool) {
	var s sealed
	sound = json.Unmarshal(line, &s) == nil && s.CRC == crc32.ChecksumIEEE(s.Entry) && json.Unmarshal(s.Entry, &e) == nil
	return e, sound && e.Input != nil
}

// shelved is an entry that waits for the end of the run. As compressed JSON its input is small, cannot keep
// any evidence in memory, costs the garbage collector nothing, and is just what a resumed run would read.
type shelved struct {
	entry // without its Input
	input []byte
}

func (e entry) shelve() (shelved, error) {
	encoded, err := json.Marshal(e.Input, lenient)
	e.Input = nil
	return shelved{e, bytes.Clone(snappy.Encode(nil, encoded))}, err
}

// fetch returns a new copy of the input.
func (s shelved) fetch() (*Input, error) {
	encoded, err := snappy.Decode(nil, s.input)
	if err != nil {
		return nil, err
	}
	input := &Input{}
	return input, json.Unmarshal(encoded, input)
}
