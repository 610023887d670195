package baseline_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/classify/baseline"
	"github.com/lodger-forensics/lodger/internal/testenv"
)

func linesOf(texts ...string) *baseline.Lines {
	lines := &baseline.Lines{}
	for i, text := range texts {
		lines.Add(i+1, []byte(text))
	}
	return lines
}

func TestTheArticlesExampleAndTheEdgesOfTheBands(t *testing.T) {
	var article []string
	for n := range 10 {
		article = append(article, fmt.Sprintf("This is line number %d", n+1))
	}
	for want, texts := range map[string][]string{
		"BBBBBBBBBBCCU": append(article, "Something else entirely", "Something else again", "Unique words only"),
		"000U000":       {"a b c", "A  B\tC", "c b a a", " ", "a b c", "a b c", "a b c"},
		"AA":            {"a b c d", "a b c e"},
		"BB":            {"a b c d e f", "a b c x y z"},
		"U":             {"alone"},
	} {
		got := ""
		for _, similarity := range baseline.Similarities(linesOf(texts...), nil) {
			got += baseline.Group(similarity)
		}
		if got != want {
			t.Errorf("%q: %s, want %s", texts, got, want)
		}
	}
}

func cosine(a, b string) float64 {
	set := func(line string) []string {
		return slices.Compact(slices.Sorted(strings.FieldsSeq(strings.ToLower(line))))
	}
	x, y := set(a), set(b)
	shared := len(x) + len(y) - len(set(a+" "+b))
	return float64(shared) / math.Sqrt(float64(len(x)*len(y)))
}

// allPairs is the definition. It leaves out the line at self, and blank ones.
func allPairs(line string, others []string, self int) float64 {
	total, n := 0.0, 0
	for j, other := range others {
		if j != self && strings.TrimSpace(other) != "" && strings.TrimSpace(line) != "" {
			total, n = total+cosine(line, other), n+1
		}
	}
	return total / float64(max(n, 1))
}

func randomLines(random *rand.Rand) (lines []string) {
	words := []string{"a", "A", "Z[", "z{", "@", "`", "É", "é", "seven77", "eight888", "EIGHT888", "sixteen-sixteen-", "\x00", "!", "\x7f", "\xff"}
	for range 1 + random.IntN(12) {
		line := ""
		for range []int{0, 1, 3, 8, 200}[random.IntN(5)] {
			if line += words[random.IntN(len(words))]; random.IntN(2) == 0 {
				line += fmt.Sprint(random.IntN(9))
			}
			line += []string{" ", " ", " ", "  ", "\t", "\u00a0", ""}[random.IntN(7)]
		}
		lines = append(lines, line)
	}
	return lines
}

func TestScoresEqualTheAllPairsDefinition(t *testing.T) {
	for seed := range uint64(60) {
		random := testenv.Random(seed)
		texts, known := randomLines(random), randomLines(random)
		among, against := baseline.Similarities(linesOf(texts...), nil), baseline.Similarities(linesOf(texts...), linesOf(known...))
		for i, text := range texts {
			for got, want := range map[*float64]float64{&among[i]: allPairs(text, texts, i), &against[i]: allPairs(text, known, -1)} {
				if !(math.Abs(*got-want) <= 1e-9) || (*got == 0) != (want == 0) {
					t.Fatalf("seed %d, %q: %g, want %g", seed, text, *got, want)
				}
			}
		}
	}
}

func TestTemplatesMaskValuesAndKeepWhatAHunterNeeds(t *testing.T) {
	for _, c := range []struct{ lines, want []string }{
		{[]string{"sent 12 bytes to 10.0.0.1:80 on Mon", "sent 9 KB bytes to fe80::abcd on Tue"}, []string{"sent <*> bytes to <*>:<*> on <*>"}},
		{[]string{"opened /etc/a/b", "opened /var/c/d", "closed /etc/a/b"}, []string{"opened <*>", "closed /etc/a/b"}},
		{[]string{"login by ann ok", "login by bob ok", "login by eve ok", "login by joe ok", "login by x7 ok"}, []string{"login by <*> ok"}},
		{[]string{"the link is up", "the link is down"}, []string{"the link is up", "the link is down"}},
		{[]string{"a job started", "a job stopped", "a job paused", "a job resumed"}, []string{"a job started", "a job stopped", "a job paused", "a job resumed"}},
		{[]string{"one.example.org", "two.example.org", "one.example.org"}, []string{"one.example.org", "two.example.org"}},
		{
			[]string{`C:\Users\ann\x\up.exe /id 77`, `c:\users\bob\X\up.exe /id 1234`, `C:\Users\Public\x\up.exe /id 1`},
			[]string{`C:\Users\<*>\x\up.exe /id <*>`, `C:\Users\Public\x\up.exe /id <*>`},
		},
		{
			[]string{"rundll32.exe a.dll", "regsvr32.exe a.dll", "cmd.exe /c dir", "cmd.exe /c set", "cmd.exe /c ver", "cmd.exe /c whoami"},
			[]string{"rundll32.exe a.dll", "regsvr32.exe a.dll", "cmd.exe /c dir", "cmd.exe /c set", "cmd.exe /c ver", "cmd.exe /c whoami"},
		},
	} {
		r := baseline.Analyse(linesOf(c.lines...), nil)
		var got []string
		for cluster := range r.Templates[1:] {
			got = append(got, r.Template(uint32(cluster+1)))
		}
		if !slices.EqualFunc(got, c.want, strings.EqualFold) {
			t.Errorf("%q, want %q", got, c.want)
		}
	}
}

func TestNewLinesAreThoseThatNumbersAndKnownVarietyDoNotExplain(t *testing.T) {
	known := linesOf("job 1 done", "login by ann ok", "login by bob ok", "login by eve ok", "ran /opt/a/backup",
		"svchost.exe -k net -s Dns", "svchost.exe -k net -s Dhcp", "svchost.exe -k net -s Bits")
	r := baseline.Analyse(linesOf("job 22 done", "login by joe ok", "SVCHOST.EXE -k net -s dns", "",
		"job 3 lost", "ran /tmp/a/backup", "svchost.exe -k net -s Odd"), known)
	if want := []bool{false, false, false, false, true, true, true}; !slices.Equal(r.New, want) {
		t.Error(r.New)
	}
}

// groupingAccuracy is the share of lines whose cluster has just the lines of their true group.
func groupingAccuracy(r *baseline.Result, truth func(int) string) float64 {
	type pair struct {
		group   string
		cluster uint32
	}
	sizes, shared, right := map[string]int{}, map[pair]int{}, 0
	for i, cluster := range r.Cluster {
		sizes[truth(i)]++
		shared[pair{truth(i), cluster}]++
	}
	for p, n := range shared {
		if n == max(sizes[p.group], r.Templates[p.cluster].Count) {
			right += n
		}
	}
	return float64(right) / float64(r.Len())
}

func serviceLog(n int) (lines *baseline.Lines, events []int) {
	random, lines := testenv.Random(1), &baseline.Lines{}
	formats := []string{"accepted key for %s from 10.0.0.%d", "%[2]d files of user %[1]s were moved", "quota for %s is at 0x%x", "task_%[2]d of %[1]s took long"}
	for i := range n {
		events = append(events, random.IntN(len(formats)))
		lines.Add(i+1, fmt.Appendf(nil, formats[events[i]], []string{"ann", "bob", "eve", "joe", "svc01"}[random.IntN(5)], random.IntN(1e6)))
	}
	return lines, events
}

func TestALogOfManyBlocksIsGroupedAndScoredThroughout(t *testing.T) {
	lines, events := serviceLog(200_000)
	r := baseline.Analyse(lines, nil)
	if accuracy := groupingAccuracy(r, func(i int) string { return fmt.Sprint(events[i]) }); accuracy != 1 || slices.Min(r.Similarity) < 0.05 {
		t.Errorf("accuracy %g in %d templates, lowest similarity %g", accuracy, len(r.Templates), slices.Min(r.Similarity))
	}
}

func TestGroupingAccuracyOnLoghub(t *testing.T) {
	paths, _ := filepath.Glob(testenv.Outside(t, "logs/*.csv"))
	mean := 0.0
	for _, path := range paths {
		column := func(name string) *baseline.Lines {
			lines := &baseline.Lines{}
			if err := lines.Read(bytes.NewReader(testenv.Read(t, path)), name, func(err error) { t.Error(err) }); err != nil {
				t.Fatal(err)
			}
			return lines
		}
		events := column("EventId")
		accuracy := groupingAccuracy(baseline.Analyse(column("Content"), nil), func(i int) string { return string(events.Text(i)) })
		t.Logf("%s %.4f", filepath.Base(path), accuracy)
		mean += accuracy / float64(len(paths))
	}
	if t.Logf("mean %.4f", mean); mean < 0.9 {
		t.Fail()
	}
}

func FuzzReadAndAnalyse(f *testing.F) {
	for _, seed := range []string{"a;b\n1;C:\\Users\\x\\1.exe -k\n", `{"a":{"b":"x 0x1f.."}}` + "\n{", `[{"b":1},2,{"B":null}`, "/a/b ../c http://d:1/ e\n\n%a%\\b"} {
		f.Add(seed, "b")
		f.Add(seed, "")
	}
	f.Fuzz(func(t *testing.T, file, column string) {
		var lines baseline.Lines
		if lines.Read(strings.NewReader(file), column, func(error) {}) != nil {
			return
		}
		r, counted := baseline.Analyse(&lines, &lines), 0
		for cluster, template := range r.Templates {
			counted += template.Count
			r.Template(uint32(cluster))
		}
		if counted != lines.Len() || slices.Contains(r.New, true) || slices.ContainsFunc(r.Similarity, func(s float64) bool { return !(s >= 0 && s <= 1) }) {
			t.Errorf("%d of %d lines, new %v, scores %v", counted, lines.Len(), r.New, r.Similarity)
		}
	})
}

func BenchmarkAnalyse(b *testing.B) {
	lines, _ := serviceLog(1_000_000)
	for b.Loop() {
		baseline.Analyse(lines, nil)
	}
}
