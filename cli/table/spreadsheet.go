package table

import "strings"

// Inert keeps a spreadsheet from evaluating a CSV field, also where it splits lines at semicolons, as in much of Europe.
func Inert(field string) string {
	if !strings.Contains(field, ";") && !isFormula(field) {
		return field
	}
	parts := strings.Split(field, ";")
	for i, part := range parts {
		if isFormula(part) {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

func isFormula(field string) bool {
	field = strings.TrimSpace(strings.TrimLeft(field, `" `))
	return len(field) > 1 && strings.IndexByte("=+-@", field[0]) >= 0
}
