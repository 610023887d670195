package cli_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/internal/testimage"
	"github.com/lodger-forensics/lodger/plugins/triage"
)

var sample, families = testenv.Testdata("sample.dmp"), testenv.Testdata("families.db")

func TestReadmeSampleHasOneNamedAndOneUnknown(t *testing.T) {
	r := run("triage", sample, "--library", families)
	if r.status != 0 || strings.Count(r.out, "  demo-birch (") != 1 || strings.Count(r.out, "unknown") != 1 {
		t.Errorf("%+v", r)
	}
	for _, f := range triageOne(t, sample).Findings {
		if f.Family.Verdict != "unknown" || f.Family.Name != nil {
			t.Errorf("without a library: %+v", f.Family)
		}
	}
}

func TestCaseFolderHoldsWhatTheManifestSays(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "case")
	printed := run("triage", sample, linuxImage(t), "-o", folder, "-r", "json")
	if manifest := string(testenv.Read(t, filepath.Join(folder, "manifest.json"))); manifest != printed.out {
		t.Fatal("the manifest differs from the output")
	}
	inputs := decode[triage.Case](t, printed.out).Inputs
	if len(inputs) != 2 || len(inputs[0].Findings)+len(inputs[1].Findings) != 3 {
		t.Fatalf("%+v", printed)
	}
	for _, input := range inputs {
		for _, f := range input.Findings {
			path := filepath.Join(folder, *f.File)
			info, _ := os.Stat(path)
			if fmt.Sprintf("%x", sha256.Sum256(testenv.Read(t, path))) != f.SHA256 || info.Mode()&0o111 != 0 {
				t.Errorf("%s has the wrong hash or mode", path)
			}
			if !bytes.HasPrefix(testenv.Read(t, filepath.Join(folder, f.Picture)), []byte("\x89PNG")) {
				t.Errorf("%s is no picture", f.Picture)
			}
			if again := triageOne(t, path).Findings[0]; *again.PID != *f.PID || again.Start != f.Start || again.SHA256 != f.SHA256 {
				t.Errorf("%s reads back as %+v", path, again)
			}
		}
	}
	if r := run("triage", sample, "-o", folder); r.status != 2 || !strings.Contains(r.err, "already holds a case") {
		t.Errorf("a second run into the folder: %+v", r)
	}
}

func TestContainersAreToldApartByContent(t *testing.T) {
	image := linuxHost().Bytes()
	parts := []testimage.Extent{{Start: 0x1000, End: 0x9f000}, {Start: 1 << 20, End: 8 << 20}}
	for format, file := range map[string][]byte{
		"raw": image, "lime": testimage.AVML(image, parts...), "elf-core": testimage.ELFCore(image, parts...),
	} {
		input := triageOne(t, testenv.Write(t, "misleading.dmp.txt", file))
		if *input.Format != format || *input.OS != "linux" || !input.Complete || len(input.Findings) != 1 || !covers(input.Findings[0], 30, 0x7000000) {
			t.Errorf("%s: %+v", format, input)
		}
	}
}

func TestBadInputGetsOneLineAndStatus1(t *testing.T) {
	firmware := bytes.Repeat([]byte{0x53, 0xff, 0x00, 0xf0}, 5000)
	for want, data := range map[string][]byte{
		"empty":               nil,
		"only zeros":          make([]byte, 16<<20),
		"look random":         testenv.Noise(testenv.Random(1), 8<<20),
		"no kernel":           firmware,
		"hibernation":         []byte("HIBR\x00\x00\x00\x00"),
		"this zip is damaged": []byte("PK\x03\x04\x00"),
		"script":              []byte("\xff\xfep\x00s\x001\x00\r\x00\n\x00"),
		"minidump":            []byte("MDMP\x93\xa7\x00\x00"),
		"none of it unpacks":  []byte("\x28\xb5\x2f\xfd\xff\xff\xff"),
		"task list is empty":  testimage.Linux{}.Build().Bytes(),
	} {
		path := testenv.Write(t, "input", data)
		r := run("triage", path, sample, "-r", "json")
		if r.status != 1 || strings.Count(r.err, "\n") != 1 || !strings.Contains(r.err, want) || !strings.Contains(r.err, path) {
			t.Errorf("%s: status %d, %q", want, r.status, r.err)
		}
		if inputs := decode[triage.Case](t, r.out).Inputs; inputs[0].Error == nil || inputs[0].Complete || len(inputs[0].Findings) > 0 || len(inputs[1].Findings) != 2 {
			t.Errorf("%s: %+v", want, inputs[0])
		}
	}
}

func TestExitStatus(t *testing.T) {
	for _, c := range []struct {
		status int
		args   []string
	}{
		{0, []string{"--version"}},
		{3, []string{"triage", sample, "--fail-on", "MEDIUM"}},
		{2, []string{"triage", sample, "--fail-on", "severe"}},
		{2, []string{"triage"}},
		{2, []string{"triage", sample, "-r", "xml"}},
		{2, []string{"triage", sample, "-s", "no such folder"}},
		{2, []string{"linux.pslist"}},
		{2, []string{"-f", sample, "linux.pslist", "--pid", "x"}},
		{2, []string{"-f", sample, "linux.nothing"}},
		{2, []string{"classify", sample}},
		{2, []string{"render", sample}},
		{1, []string{"-f", sample, "linux.pslist"}},
		{1, []string{"triage", "no such file"}},
		{1, []string{"triage", t.TempDir()}},
		{1, []string{"triage", sample, "--library", "no such library"}},
	} {
		if r := run(c.args...); r.status != c.status || (r.err == "") != (c.status%3 == 0) {
			t.Errorf("%q: %+v", c.args, r)
		}
	}
}

func TestOutputIsTheSameOnAnyNumberOfCores(t *testing.T) {
	args := []string{"triage", linuxImage(t), sample, "--library", families, "-r", "json"}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	single := run(args...)
	if runtime.GOMAXPROCS(8); single.status != 0 || run(args...) != single {
		t.Error("the outputs differ, or the run failed:", single.err)
	}
}

func TestTextFromEvidenceStaysText(t *testing.T) {
	image, parent := linuxImage(t), t.TempDir()
	for _, format := range []string{"", "quick", "pretty", "csv", "json", "jsonl"} {
		for _, command := range [][]string{{"triage", image}, {"-f", image, "-o", filepath.Join(parent, "out"), "linux.pslist", "--dump"}} {
			r := run(append([]string{"-r", format}, command...)...)
			if !strings.Contains(r.out, "[2J") || strings.ContainsAny(r.out+r.err, "\x1b\u202e") || strings.Contains(r.out, "\n../") ||
				format == "csv" && strings.Contains(r.out, ",=") {
				t.Errorf("%s %s: %q", format, command[0], r.out)
			}
		}
	}
	if entries, _ := os.ReadDir(parent); len(entries) != 1 {
		t.Errorf("written beside the output folder: %v", entries)
	}
}
