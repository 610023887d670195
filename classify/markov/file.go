package markov

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// magic starts a model's file. A line of JSON follows; then, as varints, each gram's
// distance from the one before and its count; and last a CRC-32 of all that.
const magic = kind + "1\n"

const kind = "lodger randomness model "

type header struct {
	Method   Method   `json:"method"`
	Alphabet string   `json:"alphabet"`
	Allowed  []string `json:"allowed"`
}

// Save returns the model's file, which has its allow-list too.
func (m *Model) Save() ([]byte, error) {
	line, err := json.Marshal(header{m.method, string(m.alphabet), slices.Sorted(maps.Keys(m.allowed))}, jsontext.AllowInvalidUTF8(true))
	file, last := slices.Concat([]byte(magic), line, []byte("\n")), uint64(0)
	for i, gram := range m.grams {
		file, last = binary.AppendUvarint(binary.AppendUvarint(file, gram-last), m.times[i]), gram
	}
	return binary.LittleEndian.AppendUint32(file, crc32.ChecksumIEEE(file)), err
}

var errDamaged = errors.New("the model is damaged or cut short; copy it or train it again")

// CheckStart reads the start of a file, and fails unless it is that of a model which this release knows.
func CheckStart(file io.Reader) error {
	start := make([]byte, len(magic))
	switch n, _ := io.ReadFull(file, start); {
	case string(start) == magic:
		return nil
	case bytes.HasPrefix(start, []byte(kind)) && n == len(magic):
		return errors.New("a newer Lodger wrote this model; upgrade Lodger")
	}
	return errors.New("this is not a model that randomness --save wrote; to learn from a text, use --train")
}

// Load reads what Save wrote.
func Load(file []byte) (*Model, error) {
	if err := CheckStart(bytes.NewReader(file)); err != nil {
		return nil, err
	}
	end := len(file) - crc32.Size
	if end < len(magic) || crc32.ChecksumIEEE(file[:end]) != binary.LittleEndian.Uint32(file[end:]) {
		return nil, errDamaged
	}
	line, body, _ := bytes.Cut(file[len(magic):end], []byte("\n"))
	var h header
	if json.Unmarshal(line, &h) != nil || h.Method != Default && h.Method != Classic {
		return nil, errDamaged
	}
	c := counts{method: h.Method, alphabet: []rune(h.Alphabet)}
	if !c.read(body) {
		return nil, errDamaged
	}
	m := newModel(c)
	for _, name := range h.Allowed {
		m.allowed[name] = true
	}
	return m, nil
}

func (c *counts) read(body []byte) bool {
	const maxCount = 1 << 48
	limit := gramCount(newAlphabet(c.alphabet).size())
	if c.method == Classic {
		limit = 1 << (3 * runeBits)
	}
	c.grams, c.times = make([]uint64, 0, len(body)/2), make([]uint64, 0, len(body)/2)
	for gram := uint64(0); len(body) > 0; {
		step, stepSize := binary.Uvarint(body)
		times, timesSize := binary.Uvarint(body[max(stepSize, 0):])
		if stepSize <= 0 || timesSize <= 0 || step == 0 || step >= limit-gram || times == 0 || times > maxCount {
			return false
		}
		gram, body = gram+step, body[stepSize+timesSize:]
		c.grams, c.times = append(c.grams, gram), append(c.times, times)
	}
	return len(c.grams) > 0
}
