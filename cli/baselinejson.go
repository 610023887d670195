package cli

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"github.com/lodger-forensics/lodger/classify/baseline"
	"github.com/lodger-forensics/lodger/cli/table"
)

// printLinesAsJSON spells the objects itself, as marshalling a million of them would take longer than the analysis.
func (a *app) printLinesAsJSON(r *baseline.Result) error {
	return table.WriteEncoded(a.out, a.style.Format, r.Len(), func(out []byte, i int) ([]byte, error) { return appendScoredLine(out, r, i), nil })
}

func appendScoredLine(out []byte, r *baseline.Result, i int) []byte {
	out = strconv.AppendInt(append(out, `{"line":`...), int64(r.Number(i)), 10)
	out = appendJSONText(append(out, `,"text":`...), r.Text(i))
	out = strconv.AppendFloat(append(out, `,"similarity":`...), r.Similarity[i], 'g', -1, 64)
	out = append(append(out, `,"group":"`...), baseline.Group(r.Similarity[i])...)
	out = strconv.AppendUint(append(out, `","cluster":`...), uint64(r.Cluster[i]), 10)
	out = strconv.AppendInt(append(out, `,"count":`...), int64(r.Templates[r.Cluster[i]].Count), 10)
	if r.New != nil {
		out = strconv.AppendBool(append(out, `,"new":`...), r.New[i])
	}
	return append(out, '}')
}

// appendJSONText leaves all but printable ASCII to table.Marshal.
func appendJSONText(out, line []byte) []byte {
	start, done := len(out), 0
	out = append(out, '"')
	for at := 0; at < len(line); at++ {
		for at+8 < len(line) && needNoEscape(binary.LittleEndian.Uint64(line[at:])) {
			at += 8
		}
		if b := line[at]; b-' ' > '~'-' ' {
			encoded, _ := table.Marshal(string(line), table.JSONL) // a string cannot fail
			return append(out[:start], bytes.TrimSpace(encoded)...)
		} else if b == '"' || b == '\\' {
			out, done = append(append(out, line[done:at]...), '\\'), at
		}
	}
	return append(append(out, line[done:]...), '"')
}

// needNoEscape reports whether eight bytes are all printable ASCII other than quotes and backslashes.
func needNoEscape(chunk uint64) bool {
	const each = 0x0101010101010101
	return (chunk|(chunk+each)|(chunk-' '*each)|((chunk^'"'*each)-each)|((chunk^'\\'*each)-each))&(0x80*each) == 0
}
