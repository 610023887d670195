package rules

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// signedVariable is 1 for a PE file that has a certificate table.
const signedVariable = "lodger_pe_signed"

// adapted has the ways in which what adapt changes can start. Most files have none, and need no closer look.
var adapted = []string{`include"`, `include "`, "include  ", "include \t", "include\t", "pe.number_of_signatures", "pe.is_signed"}

// adapt prepares a file for our build of libyara, and keeps its line numbers.
//
// Each include names its file by the number that resolve gives it, as libyara cannot
// look beside a file that is in a zip. The counts of Authenticode signatures, which
// it leaves undefined without OpenSSL, come from a variable.
func adapt(text []byte, resolve func(name string) int) []byte {
	if !slices.ContainsFunc(adapted, func(start string) bool { return bytes.Contains(text, []byte(start)) }) {
		return text
	}
	out := make([]byte, 0, len(text))
	for including := false; len(text) > 0; {
		token := text[:tokenSize(text)]
		switch text = text[len(token):]; {
		case string(token) == "pe.number_of_signatures" || string(token) == "pe.is_signed":
			// The product keeps it undefined for what is no PE file.
			out = append(out, "(pe.number_of_sections * 0 + "+signedVariable+")"...)
		case including && token[0] == '"':
			out = fmt.Appendf(out, `"%d"`, resolve(strings.ReplaceAll(strings.Trim(string(token), `"`), `\`, "/")))
		default:
			out = append(out, token...)
		}
		including = string(token) == "include" || including && (token[0] == ' ' || token[0] == '\t')
	}
	return out
}

// tokenSize measures the comment, string, regular expression, dotted name or other byte that text starts with.
func tokenSize(text []byte) int {
	upto := func(end string, from int) int {
		if i := bytes.Index(text[from:], []byte(end)); i >= 0 {
			return from + i + len(end)
		}
		return len(text)
	}
	size := 1
	switch first := text[0]; {
	case bytes.HasPrefix(text, []byte("//")):
		return upto("\n", 2)
	case bytes.HasPrefix(text, []byte("/*")):
		return upto("*/", 2)
	case first == '"' || first == '/': // YARA divides with a backslash
		for ; size < len(text) && text[size] != '\n'; size++ {
			switch text[size] {
			case first:
				return size + 1
			case '\\':
				size++
			}
		}
	case inName(first):
		// A dot joins a name, but the two of a range do not.
		for size < len(text) && (inName(text[size]) || text[size] == '.' && size+1 < len(text) && inName(text[size+1])) {
			size++
		}
	}
	return min(size, len(text))
}

func inName(b byte) bool {
	return b|0x20 >= 'a' && b|0x20 <= 'z' || b >= '0' && b <= '9' || b == '_' || b == '$'
}
