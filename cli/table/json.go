package table

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/plugins"
)

// objects writes JSON or JSON Lines: an object for each row, with its subtree in
// "__children". Each top row is written as soon as its subtree ends.
type objects struct {
	*Table
	lines   bool
	keys    []string // quoted, with their colons
	pending []byte   // the open top row
	open    int      // how many rows in pending are not closed yet
	list    *list
}

func (o *objects) begin() {
	for _, column := range o.columns {
		o.keys = append(o.keys, string(appendQuoted(nil, column))+": ")
	}
}

func (o *objects) end() {
	o.closeTo(0)
	o.list.end()
}

func (o *objects) row(row plugins.Row) {
	if o.closeTo(row.Depth) && o.open > 0 {
		o.pending = append(o.pending, ", "...)
	}
	o.pending = append(o.pending, '{')
	for i, cell := range row.Cells {
		o.pending = append(appendJSON(append(o.pending, o.keys[i]...), cell), ", "...)
	}
	if o.Plugin != "" && o.lines {
		o.pending = append(appendQuoted(append(o.pending, `"__plugin": `...), o.Plugin), ", "...)
	}
	if o.Incomplete != nil && o.Incomplete() {
		o.pending = append(o.pending, `"__incomplete": true, `...)
	}
	o.pending = append(o.pending, `"__children": [`...)
	o.open++
}

// closeTo ends the open rows at a depth and below, and reports whether there were any.
func (o *objects) closeTo(depth int) bool {
	if o.open <= depth {
		return false
	}
	for ; o.open > depth; o.open-- {
		o.pending = append(o.pending, "]}"...)
	}
	if o.open == 0 {
		o.list.add(o.pending)
		o.pending = o.pending[:0]
	}
	return true
}

func appendJSON(out []byte, cell any) []byte {
	switch v := cell.(type) {
	case string:
		return appendQuoted(out, v)
	case plugins.Hex:
		return strconv.AppendUint(out, uint64(v), 10)
	case memimage.Addr:
		return strconv.AppendUint(out, uint64(v), 10)
	case bool:
		return strconv.AppendBool(out, v)
	case plugins.Absent:
		return append(out, "null"...)
	case time.Time: // as Python's isoformat
		return appendQuoted(out, strings.Replace(v.UTC().Format("2006-01-02T15:04:05.000000-07:00"), ".000000", "", 1))
	case plugins.HexBytes:
		return appendQuoted(out, fmt.Sprintf("% x", []byte(v)))
	case plugins.Code: // Volatility puts a second pair of quotes around it
		return appendQuoted(out, `"`+string(appendText(nil, v))+`"`)
	}
	return appendText(out, cell)
}

func appendQuoted(out []byte, s string) []byte {
	start := len(out)
	out, _ = jsontext.AppendQuote(out, s) // the only error is invalid UTF-8, which it replaces
	return append(out[:start], escapeHidden(out[start:])...)
}

// escapeHidden escapes the characters that JSON allows but a terminal would act on.
func escapeHidden(encoded []byte) []byte {
	if !slices.ContainsFunc(encoded, func(b byte) bool { return b > '~' }) {
		return encoded
	}
	var out []byte
	for _, r := range bytes.Runes(encoded) {
		if r <= '~' || unicode.IsGraphic(r) {
			out = append(out, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}
