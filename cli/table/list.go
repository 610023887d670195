package table

import (
	"bufio"
	"bytes"
	"fmt"
	"iter"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const indent = "  "

// list writes a JSON array, or JSON Lines, without holding it. The writer keeps the first error, for its owner to report.
type list struct {
	out                         *bufio.Writer
	open, between, close, empty string
	started                     bool
}

func newList(out *bufio.Writer, format string) *list {
	if format == JSONL {
		return &list{out: out, between: "\n", close: "\n"}
	}
	return newArray(out, "", "\n")
}

// newArray starts an array in a line that has a margin. The text after follows it.
func newArray(out *bufio.Writer, margin, after string) *list {
	line := "\n" + margin
	return &list{out: out, open: "[" + line + indent, between: "," + line + indent, close: line + "]" + after, empty: "[]" + after}
}

// add writes one item, or several with l.between between them.
func (l *list) add(encoded []byte) {
	if l.started {
		_, _ = l.out.WriteString(l.between)
	} else {
		_, _ = l.out.WriteString(l.open)
	}
	_, _ = l.out.Write(encoded)
	l.started = true
}

func (l *list) end() {
	if l.started {
		_, _ = l.out.WriteString(l.close)
	} else {
		_, _ = l.out.WriteString(l.empty)
	}
}

// WriteEncoded writes n items as a JSON array or as JSON Lines. It calls encode, which appends the i-th, on all cores.
func WriteEncoded(out *bufio.Writer, format string, n int, encode func(out []byte, i int) ([]byte, error)) error {
	l := newList(out, format)
	err := inBatches(n, func(batch *bytes.Buffer, from, to int) error {
		for i := from; i < to; i++ {
			if i > from {
				batch.WriteString(l.between)
			}
			encoded, err := encode(batch.AvailableBuffer(), i)
			if batch.Write(encoded); err != nil {
				return err
			}
		}
		return nil
	}, l.add)
	if err == nil {
		l.end()
	}
	return err
}

// WriteList is WriteEncoded for values.
func WriteList[T any](out *bufio.Writer, format string, n int, item func(i int) T) error {
	style := styleOf(format, indent)
	return WriteEncoded(out, format, n, func(out []byte, i int) ([]byte, error) {
		encoded, err := marshal(item(i), style)
		return append(out, encoded...), err
	})
}

// WriteFramed writes the JSON of frame, with items in the first empty list that has a name. Each
// item is encoded on its own, indented or on one line as format says, so a large case is never held as text.
func WriteFramed[T any](out *bufio.Writer, frame any, name, format string, items iter.Seq[T]) error {
	encoded, err := Marshal(frame, JSON)
	if err != nil {
		return err
	}
	key := fmt.Sprintf("%q: ", name)
	before, after, found := strings.Cut(string(encoded), indent+key+"[]")
	if !found {
		return fmt.Errorf("internal error: there is no place for the list %q", name)
	}
	margin := before[strings.LastIndex(before, "\n")+1:] + indent
	_, _ = out.WriteString(before + indent + key)
	l, style := newArray(out, margin, after), styleOf(format, margin+indent)
	for item := range items {
		if encoded, err = marshal(item, style); err != nil {
			return err
		}
		l.add(encoded)
	}
	l.end()
	return nil
}

// Marshal encodes a value as a line of JSON Lines, or as indented JSON, ending in a newline.
func Marshal(value any, format string) ([]byte, error) {
	encoded, err := marshal(value, styleOf(format, ""))
	return append(encoded, '\n'), err
}

// styleOf gives the options for a value whose first line has a margin.
func styleOf(format, margin string) json.Options {
	options := json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	if format == JSONL {
		return options
	}
	return json.JoinOptions(options, jsontext.WithIndent(indent), jsontext.WithIndentPrefix(margin))
}

func marshal(value any, style json.Options) ([]byte, error) {
	encoded, err := json.Marshal(value, style)
	return escapeHidden(encoded), err
}
