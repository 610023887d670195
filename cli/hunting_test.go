package cli_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/internal/testimage"
)

type baselineLine struct {
	Line, Cluster int
	Text, Group   string
	Similarity    float64
	New           bool
}

func baselineOf(t *testing.T, file string, args ...string) []baselineLine {
	t.Helper()
	return runJSON[[]baselineLine](t, append([]string{"baseline", testenv.Write(t, "log", []byte(file))}, args...)...)
}

func TestBaselineReadsEveryKindOfFileAlike(t *testing.T) {
	const plain = "job 1 done\njob 2 done\nodd \"é\" one\n"
	want := baselineOf(t, plain)
	if len(want) != 3 || want[0].Cluster != want[1].Cluster || want[2] != (baselineLine{3, 2, `odd "é" one`, "U", 0, false}) {
		t.Fatalf("%+v", want)
	}
	wide := testenv.UTF16(strings.ReplaceAll(plain, "\n", "\r\n"))
	for file, column := range map[string]string{
		wide: "", strings.ReplaceAll(plain, "\n", "\r"): "",
		"#TYPE x\nId;Command Line\n1;job 1 done\n2;job 2 done\n3;\"odd \"\"é\"\" one\"\n":                        "commandline",
		`{"p":{"c":"job 1 done"}}` + "\n\n" + `{"P":{"C":"job 2 done"}}` + "\n" + `{"p.c":"odd \"\u00e9\" one"}`: "p.c",
		`[{"c":"job 1 done"},{"c":"job 2 done"},{"c":"odd \"é\" one"}]`:                                          "c",
	} {
		got := baselineOf(t, file, "--column", column)
		if !slices.EqualFunc(got, want, func(a, b baselineLine) bool { a.Line = b.Line; return a == b }) {
			t.Errorf("%q: %+v", file, got)
		}
	}
	if got := baselineOf(t, ""); len(got) != 0 {
		t.Errorf("%+v", got)
	}
}

func TestBaselineNamesMalformedRowsAndScoresTheRest(t *testing.T) {
	for _, file := range []string{"a,c\n1\n2,x\n3,y\n", "{\"c\":\"x\"}\n{\"c\":\n{\"c\":\"y\"}\n", "{\"c\":\"x\"}\n{}\n{\"c\":\"y\"}\n", "[{\"c\":\"x\"},\n7,\n{\"c\":\"y\"}]"} {
		r := run("baseline", testenv.Write(t, "log", []byte(file)), "--column", "c", "-r", "json")
		if r.status != 1 || !strings.Contains(r.err, "log: line 2: ") || len(decode[[]baselineLine](t, r.out)) != 2 {
			t.Errorf("%q: %+v", file, r)
		}
	}
	for file, cause := range map[string]string{"a,b\n1,2\n": `its columns are "a, b"`, `{"a":1}`: "no object has", "a\x00,\x00c\x00\n\x00": "not text"} {
		if r := run("baseline", testenv.Write(t, "log", []byte(file)), "--column", "c"); r.status != 1 || r.out != "" || !strings.Contains(r.err, cause) {
			t.Errorf("%q: %+v", file, r)
		}
	}
}

func TestBaselineKeepsEveryByteOfTextHarmless(t *testing.T) {
	var lines []string
	for b := range rune(256) {
		if b != '\n' && b != '\r' {
			lines = append(lines, fmt.Sprintf("=%s%cpadding after it\u202e", "12345678"[:b%8], b), fmt.Sprintf("=%s%cpadding after it", "12345678"[:b%8], b))
		}
	}
	path := testenv.Write(t, "log", []byte(strings.Join(lines, "\n")))
	got := runJSON[[]baselineLine](t, "baseline", path)
	if len(got) != len(lines) {
		t.Fatalf("%d lines, want %d", len(got), len(lines))
	}
	for i, line := range got {
		if line.Text != lines[i] {
			t.Errorf("%q, want %q", line.Text, lines[i])
		}
	}
	for _, format := range []string{"quick", "pretty", "csv", "json", "jsonl"} {
		if r := run("baseline", path, "-r", format); r.status != 0 || strings.ContainsAny(r.out, "\x1b\x7f\u009b\u202e") || strings.Contains(r.out, ",=") && format == "csv" {
			t.Errorf("%s: status %d: %.200q", format, r.status, r.out)
		}
	}
}

func TestBaselineTablesPutTheRarestFirstAndCanShowOnlyTheNew(t *testing.T) {
	log, golden := testenv.Write(t, "log", []byte("job 1 done\njob 2 done\ndisk 3 lost\n")), testenv.Write(t, "golden", []byte("job 9 done\n"))
	if out := run("baseline", log).out; !strings.Contains(out, "1\tU\t0\t3\tdisk <*> lost\tdisk 3 lost\n2\tC\t0.333\t1\tjob <*> done") {
		t.Error(out)
	}
	for _, format := range []string{"quick", "csv"} {
		if out := run("baseline", log, "--against", golden, "-r", format).out; !strings.Contains(out, "disk 3 lost") || strings.Contains(out, "job") {
			t.Error(out)
		}
	}
	if got := runJSON[[]baselineLine](t, "baseline", log, "--against", golden); got[0].New || got[0].Group != "B" || !got[2].New {
		t.Errorf("%+v", got)
	}
}

// workerHost has ten workers, and one more process with injected code and the given arguments.
func workerHost(t *testing.T, program string, args ...string) string {
	t.Helper()
	host := testimage.Linux{Maple: true, PointToKallsyms: true}
	for pid := range uint64(11) {
		code := linuxProgram("/sbin/worker", 4096)
		p := testimage.LinuxProcess{PID: pid + 1, Name: "worker", Args: []string{"worker", "--slot", fmt.Sprint(pid)}, Mappings: []testimage.Mapping{code}}
		if pid == 10 {
			code.Path, p.Name, p.Args = program, filepath.Base(program), args
			p.Mappings = []testimage.Mapping{code, {Start: 0x7000000, Flags: "rwx", Data: testimage.Code(2, 0, 8192)}}
		}
		host.Processes = append(host.Processes, p)
	}
	return testenv.Write(t, "host.bin", host.Build().Bytes())
}

func TestBaselineOfImages(t *testing.T) {
	golden, host := workerHost(t, "/sbin/worker", "worker", "--slot", "77"), workerHost(t, "/tmp/relay", "relay", "-q")
	summary := func(args ...string) (got []string) {
		for _, r := range rows(t, host, args...) {
			got = append(got, fmt.Sprint(r["Hosts"], " ", r["Count"], " ", strings.Fields(r["Text"].(string))[0]))
		}
		return got
	}
	for want, args := range map[string][]string{
		"[1 1 relay 1 10 worker 1 1 /tmp/relay 1 10 /sbin/worker]": {"baseline"},
		"[1 1 relay 2 21 worker 1 1 /tmp/relay 2 21 /sbin/worker]": {"baseline", filepath.Dir(golden), filepath.Dir(host)},
		"[1 1 relay 1 1 /tmp/relay]":                               {"linux.baseline", "--against", golden},
	} {
		if got := fmt.Sprint(summary(args...)); got != want {
			t.Errorf("%q: %s", args, got)
		}
	}
	if r := run("-f", host, "baseline", "--against", "missing.raw"); r.status != 1 || r.out != "" || !strings.Contains(r.err, "missing.raw") {
		t.Errorf("%+v", r)
	}
}

func TestTriageNotesARareCommandLineWithoutRaisingSeverity(t *testing.T) {
	usual := serious(triageOne(t, workerHost(t, "/sbin/worker", "worker", "--slot", "77")))[0]
	if strings.Contains(fmt.Sprint(usual.Evidence), "command line") {
		t.Error(usual.Evidence)
	}
	for note, host := range map[string]string{
		"none of the other 10 is like it (group U": workerHost(t, "/sbin/relay", "relay", "-q"),
		`all have "--slot", and it does not`:       workerHost(t, "/sbin/worker", "worker"),
	} {
		if f := serious(triageOne(t, host))[0]; !strings.Contains(fmt.Sprint(f.Evidence), note) || f.Severity != usual.Severity {
			t.Errorf("%s: %q", f.Severity, f.Evidence)
		}
	}
}

func TestTriageScoresOnlyABehaviourReportBesideASample(t *testing.T) {
	locker := string(testenv.Read(t, testenv.Testdata("behaviour/locker.cuckoo.json")))
	for report, want := range map[string]string{
		locker: "ransomware", `{"behavior":{}}`: "no score", `{"data":{"type":"file","attributes":{}}}`: "", locker[:300]: "warning",
	} {
		folder := t.TempDir()
		testenv.WriteIn(t, folder, "sample.json", []byte(report))
		input, got := triageOne(t, testenv.WriteIn(t, folder, "sample.bin", testimage.Code(2, 0, 8192))), ""
		switch score := input.Ransomware; {
		case strings.Contains(fmt.Sprint(input.Warnings), "ransomware"):
			got = "warning"
		case score != nil && score.Score == nil:
			got = "no score"
		case score != nil && score.Ransomware && *score.Score > 0.5 && len(score.Features) > 0:
			got = "ransomware"
		}
		if got != want || got == "" && input.Ransomware != nil {
			t.Errorf("%.40q: %+v %q", report, input.Ransomware, input.Warnings)
		}
	}
}

func TestRansomwareTrainEvalAndScore(t *testing.T) {
	table := "id,label,API:CryptEncrypt,API:NtClose,API:DrawTextExW\n"
	for i := range 40 {
		table += fmt.Sprintf("s%d,%d,%[2]d,%d,%d\n", i, i%2, i/2%2, 1-i%2)
	}
	data, model := testenv.Write(t, "features.csv", []byte(table)), filepath.Join(t.TempDir(), "ours.model")
	e := runJSON[row](t, "ransomware", "eval", data, "--kernel", "linear")
	if fmt.Sprintln(e["accuracy"], e["macro_f1"], e["fpr"], e["rmse"], len(e["splits"].([]any))) != "1 1 0 0 5\n" {
		t.Error(e)
	}
	for range 2 { // the second time replaces the first
		runJSON[[]row](t, "ransomware", "train", data, "--model", model)
	}
	type verdict struct {
		Sample     string
		Ransomware bool
	}
	got := runJSON[[]verdict](t, "ransomware", "score", "--model", model, testenv.Testdata("behaviour/locker.cuckoo.json"), data)
	if len(got) != 41 || !slices.Equal(got[:3], []verdict{{"", true}, {"s0", false}, {"s1", true}}) {
		t.Errorf("%+v", got)
	}
	if r := run("ransomware", "train", data, "--model", data); r.status != 1 || string(testenv.Read(t, data)) != table {
		t.Errorf("%+v", r)
	}
	r := run("ransomware", "eval", testenv.Write(t, "bad.csv", []byte(table+"s,1,1\n")), "-r", "json")
	if r.status != 1 || !strings.Contains(r.err, "bad.csv: line 42: ") || fmt.Sprint(decode[row](t, r.out)["malformed_rows"]) != "1" {
		t.Errorf("%+v", r)
	}
}

func TestRansomwareScoreGoesOnAfterABadFileAndNeverScoresMemory(t *testing.T) {
	r := run("ransomware", "score", "-r", "json", testenv.Write(t, "region.bin", testimage.Code(2, 0, 8192)), testenv.Testdata("behaviour"))
	if r.status != 1 || !strings.Contains(r.err, "region.bin: ") || len(decode[[]row](t, r.out)) != 4 {
		t.Errorf("%+v", r)
	}
}
