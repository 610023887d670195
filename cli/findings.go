package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lodger-forensics/lodger/classify"
	"github.com/lodger-forensics/lodger/cli/table"
	"github.com/lodger-forensics/lodger/internal/text"
	"github.com/lodger-forensics/lodger/memimage/evidence"
	"github.com/lodger-forensics/lodger/plugins"
	"github.com/lodger-forensics/lodger/plugins/triage"
)

func writeCaseJSON(to io.Writer, result *triage.Case) error {
	frame, out := *result, bufio.NewWriterSize(to, 64<<10)
	frame.Inputs = nil
	if err := table.WriteFramed(out, frame, "inputs", table.JSON, slices.Values(result.Inputs)); err != nil {
		return err
	}
	return out.Flush()
}

// located is a finding with the input that it was made in.
type located struct {
	*triage.Finding
	input *triage.Input
}

func (a *app) printCase(result *triage.Case) error {
	switch a.style.Format {
	case table.JSON:
		return writeCaseJSON(a.out, result)
	case table.JSONL:
		return nil // it was printed as it came
	}
	var findings []located
	for _, input := range result.Inputs {
		for _, f := range input.Findings {
			if f.Severity != triage.Low || a.style.Format == table.CSV {
				findings = append(findings, located{f, input})
			}
		}
	}
	slices.SortStableFunc(findings, func(x, y located) int { return cmp.Compare(y.Severity.Rank(), x.Severity.Rank()) })
	var err error
	if a.style.Format == "" {
		a.printListing(findings, len(result.Inputs) > 1)
	} else {
		err = a.printRows(findings)
	}
	if a.style.Format == table.CSV || a.style.Format == table.None {
		for _, input := range result.Inputs {
			a.warnIncomplete(input.Path, input.Gaps)
		}
		return err
	}
	a.printSummary(result)
	return err
}

func (a *app) printRows(findings []located) error {
	columns := []string{
		"Severity", "Input", "PID", "Process", "Start", "End", "Verdict", "Family", "Techniques", "Evidence", "SHA256", "File",
		"Cluster", "VirusTotal",
	}
	return printAll(a, findings, columns, func(f located) []any {
		var label triage.Label
		if f.input.VirusTotal != nil {
			label = *f.input.VirusTotal
		}
		return []any{
			string(f.Severity), f.input.Path, plugins.OrNull(f.PID), plugins.OrNull(f.Process), f.Start, f.End, f.Family.Verdict, plugins.OrNull(f.Family.Name),
			strings.Join(f.Techniques, " "), strings.Join(f.Evidence, "; "), f.SHA256, plugins.OrNull(f.File), f.Cluster, label.Family,
		}
	})
}

// printListing is the default output: an aligned line for each finding, with its evidence below.
func (a *app) printListing(findings []located, severalInputs bool) {
	if len(findings) == 0 {
		return
	}
	shown := func(value any) string {
		if value == plugins.Unreadable {
			return "-"
		}
		return text.Printable(fmt.Sprint(value))
	}
	lines := [][]string{{"SEVERITY", "PID", "PROCESS", "REGION", "FAMILY", "TECHNIQUES"}}
	for _, f := range findings {
		lines = append(lines, []string{
			string(f.Severity), shown(plugins.OrNull(f.PID)), shown(plugins.OrNull(f.Process)), fmt.Sprintf("%v-%v", f.Start, f.End),
			shown(strings.TrimSuffix(familyOf(f.Family)+", "+f.Cluster, ", ")), strings.Join(f.Techniques, ", "),
		})
	}
	widths := make([]int, len(lines[0]))
	for _, line := range lines {
		for i, field := range line[:len(line)-1] {
			widths[i] = max(widths[i], utf8.RuneCountInString(field)+2)
		}
	}
	for n, line := range lines {
		for i, field := range line {
			fmt.Fprintf(a.out, "%-*s", widths[i], field)
		}
		a.printf("")
		if n > 0 {
			for _, detail := range findings[n-1].details(severalInputs) {
				a.printf("%*s%s", widths[0], "", detail)
			}
		}
	}
	a.printf("")
}

func (f located) details(severalInputs bool) (lines []string) {
	switch {
	case f.input.DuplicateOf != "":
		return []string{"in " + f.input.Path + ", the same as " + f.input.DuplicateOf}
	case severalInputs:
		lines = append(lines, "in "+f.input.Path)
	}
	if f.User != "" {
		lines = append(lines, "as "+strings.TrimSuffix(f.User+" in container "+f.Container, " in container "))
	}
	for _, line := range f.Evidence {
		lines = append(lines, "- "+line)
	}
	if lines = append(lines, remarksOn(f.Finding)...); *f.input.Format == evidence.FormatRegion { // other inputs have a line of their own
		lines = append(lines, remarksOnInput(f.input)...)
	}
	return lines
}

func familyOf(verdict classify.Verdict) string {
	switch verdict.Verdict {
	case classify.Known:
		return fmt.Sprintf("%s (%.2f)", *verdict.Name, verdict.Confidence)
	case classify.Similar:
		return "similar to " + *verdict.Name
	}
	return verdict.Verdict
}
