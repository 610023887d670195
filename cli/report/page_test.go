package report_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/plugins/triage"
)

var pages = []string{"html", "markdown"}

func TestPagesTellTheCaseInOrder(t *testing.T) {
	reports := render(t, save(t, madeUpCase[any](t)))
	for _, name := range pages {
		inOrder(t, name, reports[name],
			"Suspicious code in 2 of 4 inputs", "1 high and 2 medium", "It recognised demo-birch.", "1 input could not be analysed",
			"Named, confidence 96%, by code shared", "similar to demo-cedar", "a resemblance only", "unknown, in cluster-1",
			"svchost.exe (pid 2044)", "writable and executable", "services.exe (pid 560)", "push rbp", "Demo_Birch", "pipe", "ESTABLISHED",
			"notepad.exe (pid 880)", "9 engines agree on demo-alder", "chrome.exe (pid 1200)",
			"not an attribution", "Betula", "Demo Group One", "T1071.001",
			"What could not be checked", "breaks after pid 612", "PDF document", "unknown module hash", "not triaged", "Out of scope",
			"0.1.0", "5f1c0e7a9b42d863", "c07d33a1e5f8b290", strings.Repeat("a1", 32), "the same bytes as dumps/empty.dmp")
		inOrder(t, name, reports[name], "Configuration", "front[.]example", "60000 ms", "1234")
	}
	if n := strings.Count(reports["html"], `href="data:image/jpeg;base64,`); n != 4 {
		t.Errorf("%d pictures are embedded, want 4", n)
	}
}

func TestPeopleReadNoLiveIndicator(t *testing.T) {
	reports := render(t, save(t, madeUpCase[any](t)))
	for _, name := range []string{"html", "markdown", "csv"} {
		lacks(t, name, reports[name], "relay.example", "front.example", "maybe.example", "203.0.113.9", "198.51.100.7", "2001:db8", "http://", "https://")
		inOrder(t, name, reports[name], "hxxps://relay[.]example/submit.php")
	}
}

func TestNoReportCallsAHostClean(t *testing.T) {
	for headline, input := range map[string]*triage.Input{
		"No injected user-mode code found": {Path: "a", Complete: true},
		"Inconclusive":                     {Path: "a", Gaps: []string{"it is cut short"}},
		"Nothing could be analysed":        {Path: "a", Error: new("it is empty")},
	} {
		reports := render(t, save(t, triage.Case{Version: 1, Inputs: []*triage.Input{input}}))
		delete(reports, "csv")
		for name, text := range reports {
			inOrder(t, name, text, slices.Concat([]string{headline, "does not rule out", "Out of scope"}, input.Gaps)...)
			lacks(t, name, strings.ToLower(text), "clean")
		}
	}
}

// poison replaces every string of a manifest that is free text.
func poison(value any, hostile string) any {
	switch v := value.(type) {
	case string:
		return hostile
	case []any:
		for i := range v {
			v[i] = poison(v[i], hostile)
		}
	case map[string]any:
		for key := range v {
			if !slices.Contains([]string{"start", "end", "base", "address", "severity", "verdict", "kind", "dated", "picture", "neighbor_pictures"}, key) {
				v[key] = poison(v[key], hostile)
			}
		}
	}
	return value
}

func TestHostileTextStaysText(t *testing.T) {
	const hostile = "=1+1;@A1 \" onclick='x' <b1></noscript> `[a](b) | \x1b[2J\n# forged ../\u202e\u009b"
	reports := render(t, save(t, poison(madeUpCase[any](t), hostile)))
	for name, text := range reports {
		lacks(t, name, text, "\x1b", "\u202e", "\u009b", "\n# forged")
		inOrder(t, name, text, "forged")
	}
	lacks(t, "html", reports["html"], "<b1", "</noscript", `" onclick`, "'x'")
	lacks(t, "csv", reports["csv"], ",=1", `"=1`, ";@")
	for line := range strings.Lines(reports["markdown"]) {
		if lacks(t, "markdown", line, "<"); !strings.HasPrefix(line, "    ") {
			lacks(t, "markdown", line, "[a](b)", " `[", "(b) |")
		}
	}
}

func TestOnlyPicturesInsideTheCaseAreEmbedded(t *testing.T) {
	outside := testenv.Write(t, "secret.png", somePNG(t, 20))
	huge := somePNG(t, 4600)
	for name, prepare := range map[string]func(dir string) string{
		"inside":   func(string) string { return "pictures/own.png" },
		"absolute": func(string) string { return outside },
		"climbing": func(dir string) string { path, _ := filepath.Rel(dir, outside); return path },
		"linked": func(dir string) string {
			if err := os.Symlink(outside, filepath.Join(dir, "link.png")); err != nil {
				t.Log(err) // Windows allows links to few users
			}
			return "link.png"
		},
		"no picture": func(string) string { return triage.Manifest },
		"a folder":   func(string) string { return "pictures" },
		"huge":       func(dir string) string { return filepath.Base(testenv.WriteIn(t, dir, "huge.png", huge)) },
		"cut short":  func(dir string) string { return filepath.Base(testenv.WriteIn(t, dir, "cut.png", somePNG(t, 20)[:50])) },
	} {
		dir := save(t, nil)
		manifest := fmt.Sprintf(`{"version": 1, "inputs": [{"findings": [{"severity": "high", "picture": %q}]}]}`, prepare(dir))
		testenv.WriteIn(t, dir, triage.Manifest, []byte(manifest))
		if embedded := strings.Contains(render(t, dir)["html"], "data:image"); embedded != (name == "inside") {
			t.Errorf("%s: embedded is %v", name, embedded)
		}
	}
}

// crowded returns a case of many inputs with one finding each.
func crowded(inputs int, finding triage.Finding) triage.Case {
	saved := triage.Case{Version: 1}
	for n := range inputs {
		f := finding
		f.SHA256 = fmt.Sprintf("%064x", n)
		saved.Inputs = append(saved.Inputs, &triage.Input{Path: fmt.Sprint("dumps/", n), Gaps: []string{fmt.Sprint("gap ", n)}, Findings: []*triage.Finding{&f}})
	}
	return saved
}

func TestLargeCaseListsTheWorstAndCountsTheRest(t *testing.T) {
	saved := crowded(3200, triage.Finding{Severity: triage.Medium})
	saved.Inputs[3199].Findings[0].Severity = triage.High
	reports := render(t, save(t, saved))
	for _, name := range pages {
		inOrder(t, name, reports[name], "1 high and 3199 medium", "and 3180 more", "200 more findings", "dumps/3199", "dumps/0", "3000 more are in", "2200 more are in")
		lacks(t, name, reports[name], "dumps/2999")
	}
	if rows := strings.Count(reports["csv"], "\nsha256,"); rows != 3200 {
		t.Errorf("the CSV has %d hashes, want all", rows)
	}
}

func TestPageIsBoundedWhateverFindingsHold(t *testing.T) {
	wordy := triage.Finding{Severity: triage.High, Evidence: slices.Repeat([]string{strings.Repeat("'", 2100)}, 45)}
	page := render(t, save(t, crowded(60, wordy)))["html"]
	if inOrder(t, "html", page, "more findings of lower rank", "…", "5 more are in"); len(page) > 17<<20 {
		t.Errorf("the page has %d bytes", len(page))
	}
}

func BenchmarkReports(b *testing.B) {
	dir := save(b, crowded(2000, *madeUpCase[triage.Case](b).Inputs[0].Findings[1]))
	for b.Loop() {
		render(b, dir)
	}
}
