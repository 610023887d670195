package cli_test

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/cli"
	"github.com/lodger-forensics/lodger/internal/testenv"
	ti "github.com/lodger-forensics/lodger/internal/testimage"
	"github.com/lodger-forensics/lodger/plugins/triage"
)

type bulkFiles = map[string][]byte

// bulkVariant returns the code of a family with an end of its own.
func bulkVariant(family, variant uint64) []byte {
	return append(ti.Code(family, 0, 12000), ti.Code(family, 1+variant, 288)...)
}

func bulkReport(sha256, label string) []byte {
	return fmt.Appendf(nil, `{"sha256": %q, "scans": {"a": {"result": %[2]q}, "b": {"result": %[2]q}, "c": {"result": "Trojan.Korplug"}}}`, sha256, label)
}

func bulkDownload() bulkFiles {
	return bulkFiles{
		"a.bin": bulkVariant(41, 0), "a.json": bulkReport("", "W32/PlugX.A"), "b.bin": bulkVariant(42, 0), "c.bin": bulkVariant(41, 1),
		"d/12-1-0x400000-0x403000-memory.dmp": bulkVariant(42, 1), "d/13-1-0x700000-0x703000-memory.dmp": bulkVariant(42, 1),
		"e.ps1": []byte("echo"), "f.bin": bulkVariant(43, 0), "g.bin": bulkVariant(41, 0), "analysis.log": []byte("started"),
	}
}

func TestZipGivesWhatItsFolderGives(t *testing.T) {
	folder, zip := testenv.Folder(t, bulkDownload()), testenv.Write(t, "download", ti.Zip(bulkDownload()))
	var printed [2]string
	for i, path := range []string{folder, zip} {
		r := run("triage", path, "-r", "json")
		result := decode[triage.Case](t, r.out)
		if r.status != 1 || strings.Count(r.err, "\n") != 1 || !strings.Contains(r.err, "e.ps1") || len(result.Inputs) != 8 || len(result.SideFiles) != 2 {
			t.Fatalf("%s: %d, %s", path, r.status, r.err)
		}
		inputs, _ := json.Marshal([]any{result.Inputs, result.Clusters})
		quoted, _ := json.Marshal(path)
		printed[i] = strings.ReplaceAll(strings.ReplaceAll(string(inputs), strings.Trim(string(quoted), `"`), ""), `\\`, "/")
	}
	if printed[0] != printed[1] {
		t.Errorf("folder: %s\nzip: %s", printed[0], printed[1])
	}
}

func TestEncryptedZipsAreReadWithoutTheDisk(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	r := run("triage", testenv.Testdata("zips"), "-r", "json")
	inputs := decode[triage.Case](t, r.out).Inputs
	for _, input := range inputs {
		if unsupported := strings.Contains(input.Path, "unsupported"); unsupported != (input.Error != nil) || !unsupported && len(input.Findings) != 1 {
			t.Errorf("%+v", input)
		}
	}
	if r = run("triage", testenv.Testdata("zips"), "--zip-password", "other"); len(inputs) != 10 || r.status != 1 || strings.Count(r.err, "password of") != 10 {
		t.Errorf("%d inputs; %+v", len(inputs), r)
	}
}

func TestDuplicateIsWhatItsOwnAnalysisGives(t *testing.T) {
	image := ti.PE{Bits: 32, Base: 0x400000, Code: slices.Concat([]byte("\xeb\x02\x90\x90\xa1\x00\x10\x40\x00"), ti.Code(44, 0, 5000), []byte("\x00http://update.badsite.net/a\x00"))}
	dump := ti.Minidump{Bits: 64, Allocations: []ti.Allocation{ti.Private(0x10000, ti.ReadWrite, ti.ExecuteRead, ti.Code(45, 0, ti.Page))}}.Cuckoo()
	files := bulkFiles{
		"12-1-0x400000-0x406000-memory.dmp": image.Image(), "13.a.exe.0x402000.dmp": image.Image(), "region.0x7ff00000-0x7ff06000.dmp": image.Image(),
		"1-1.dmp": dump, "2-1.dmp": dump,
	}
	duplicates := 0
	for _, input := range runJSON[triage.Case](t, "triage", testenv.Folder(t, files)).Inputs {
		if input.DuplicateOf != "" {
			duplicates++
		}
		alone := triageOne(t, input.Path)
		if input.DuplicateOf, input.Findings[0].Cluster = "", ""; len(alone.Findings[0].Images) > 0 {
			// The carved file is shared, and so has the first one's base in its header.
			got, want := input.Findings[0].Images[0], alone.Findings[0].Images[0]
			got.SHA256, got.TLSH = want.SHA256, want.TLSH
		}
		if !reflect.DeepEqual(input, alone) {
			got, _ := json.Marshal(input)
			want, _ := json.Marshal(alone)
			t.Errorf("%s\nwant %s", got, want)
		}
	}
	if duplicates != 3 {
		t.Errorf("%d duplicates", duplicates)
	}
}

func TestLargeFilesAreHashedOnlyWhenItIsNeeded(t *testing.T) {
	large := func(variant uint64) []byte { return append(bulkVariant(46, variant), make([]byte, 16<<20)...) }
	folder := testenv.Folder(t, bulkFiles{"region.0x10000-0x0.dmp": large(0), "region.0x20000-0x0.dmp": large(0), "region.0x30000-0x0.dmp": append(large(0), 1)})
	inputs := runJSON[triage.Case](t, "triage", folder).Inputs
	if inputs[1].DuplicateOf != inputs[0].Path || inputs[2].SHA256 != "" {
		t.Errorf("%+v, %+v", inputs[1], inputs[2])
	}
	if saved := triageOne(t, inputs[0].Path, "-o", t.TempDir()); saved.SHA256 != fmt.Sprintf("%x", sha256.Sum256(large(0))) {
		t.Errorf("%+v", saved)
	}
}

func TestProgramFromDiskMatchesItsImageInMemory(t *testing.T) {
	program := ti.PE{Bits: 64, Base: 0x180000000, Code: ti.Code(47, 0, 9000)}
	file := program.File()
	got, want := triageOne(t, testenv.Write(t, "sample", file)).Findings[0], triageOne(t, testenv.Write(t, "dump", program.Image())).Findings[0]
	if got.SHA256 != want.SHA256 || uint64(got.Start) != program.Base || got.Images[0].SHA256 != fmt.Sprintf("%x", sha256.Sum256(file)) {
		t.Errorf("%+v", got)
	}
	dropper := triageOne(t, testenv.Write(t, "dropper", append(file, "\x00http://update.badsite.net/a\x00"...))).Findings[0]
	if !slices.ContainsFunc(dropper.Indicators, func(i triage.Indicator) bool { return i.Kind == "url" && i.Address > got.End }) {
		t.Errorf("the overlay was not read: %+v", dropper)
	}
}

func TestVirusTotalLabelStandsBesideTheVerdict(t *testing.T) {
	byHash := bulkVariant(48, 0)
	folder := testenv.Folder(t, bulkFiles{
		"1": byHash, fmt.Sprintf("%x.json", md5.Sum(byHash)): bulkReport(fmt.Sprintf("%x", sha256.Sum256(byHash)), "PlugX"),
		"2": bulkVariant(48, 1), "2.json": bulkReport(strings.Repeat("0", 64), "PlugX"),
		"3": bulkVariant(48, 2), "3.json": bulkReport("", "PlugX")[:60],
		"4": bulkVariant(48, 3), "4.json": bulkReport("", "Trojan.Generic"),
	})
	inputs := runJSON[triage.Case](t, "triage", folder).Inputs
	if len(inputs) != 4 {
		t.Fatalf("%d inputs", len(inputs))
	}
	for i, input := range inputs {
		warned := slices.ContainsFunc(input.Warnings, func(warning string) bool { return strings.Contains(warning, "no label") })
		if (input.VirusTotal != nil) != (i == 0) || warned != (i == 1 || i == 2) || input.Findings[0].Family.Verdict != "unknown" {
			t.Errorf("%+v", input)
		}
	}
	if r := run("triage", filepath.Join(folder, "1")); !strings.Contains(r.out, "VirusTotal: plugx (3 engines)") {
		t.Errorf("%+v", r)
	}
}

func TestSummaryGroupsAcrossHosts(t *testing.T) {
	files := bulkDownload()
	files["host.dmp"] = ti.Minidump{PID: 5, Bits: 64, Allocations: []ti.Allocation{ti.Private(0x10000, ti.ReadWrite, ti.ExecuteRead, bulkVariant(41, 2))}}.Bytes()
	_, summary, _ := strings.Cut(run("triage", testenv.Folder(t, files), sample, "--library", families).out, "By family:")
	for _, want := range []string{"demo-birch: 1 finding", "cluster-1: 4 findings in 4 inputs; VirusTotal says plugx (1)", "host.dmp\n  cluster-2: 3", "in no cluster: 2"} {
		if !strings.Contains(summary, want) {
			t.Errorf("no %q in %s", want, summary)
		}
	}
}

// closingPipe takes so many lines.
type closingPipe struct{ lines int }

func (p *closingPipe) Write(data []byte) (int, error) {
	if p.lines -= bytes.Count(data, []byte("\n")); p.lines < 0 {
		return 0, os.ErrClosed
	}
	return len(data), nil
}

// stopAfter leaves an unfinished case.
func stopAfter(t testing.TB, lines int, args ...string) {
	t.Helper()
	var complaint strings.Builder
	if status := cli.Main(slices.Concat(args, []string{"-r", "jsonl"}), &closingPipe{lines}, &complaint); status != 1 || !strings.Contains(complaint.String(), "unfinished") {
		t.Fatalf("%d: %s", status, &complaint)
	}
}

func TestStoppedRunResumesToTheSameCase(t *testing.T) {
	folder := testenv.Folder(t, bulkDownload())
	// The case lies among the inputs, and must not become one.
	dir := filepath.Join(folder, "case")
	args := []string{"triage", folder, "-o", dir, "--library", families, "-r", "jsonl"}
	unbroken, want := run(args...), testenv.Contents(t, dir)
	for _, lines := range []int{0, 3, 7} {
		if err := os.RemoveAll(dir); err != nil {
			t.Fatal(err)
		}
		stopAfter(t, lines, args...)
		// What a kill leaves: half an entry and half a file.
		journal := testenv.Read(t, filepath.Join(dir, triage.Journal))
		testenv.WriteIn(t, dir, triage.Journal, append(journal, `{"number": 9, "inp`...))
		testenv.WriteIn(t, dir, ".partial-1", []byte("half"))
		resumed := run(args...)
		if resumed.out != unbroken.out || resumed.status != unbroken.status || !strings.Contains(resumed.err, fmt.Sprintf("after %d of 8", lines+1)) {
			t.Errorf("after %d lines: %+v", lines, resumed)
		}
		if got := testenv.Contents(t, dir); !maps.Equal(got, want) {
			t.Errorf("after %d lines: %q", lines, slices.Sorted(maps.Keys(got)))
		}
	}
}

func TestChangesAreNotMixedIntoAStoppedRun(t *testing.T) {
	for _, changed := range []string{"in/a.bin", "in/new.bin", "in/a.json", "rules/a.yar", "rules/new.yar", "--as-region"} {
		folder := testenv.Folder(t, bulkFiles{"in/a.bin": bulkVariant(41, 0), "in/a.json": nil, "rules/a.yar": []byte("rule a { condition: false }")})
		dir := filepath.Join(folder, "case")
		args := []string{"triage", filepath.Join(folder, "in"), "-o", dir, "--rules", filepath.Join(folder, "rules")}
		stopAfter(t, 0, args...)
		before := testenv.Contents(t, dir)
		if strings.HasPrefix(changed, "--") {
			args = append(args, changed)
		} else {
			testenv.WriteIn(t, folder, changed, []byte("rule changed { condition: true }"))
		}
		if r := run(args...); r.status != 2 || !strings.Contains(r.err, "not the same") || !maps.Equal(testenv.Contents(t, dir), before) {
			t.Errorf("%s: %+v", changed, r)
		}
	}
}

func TestNothingIsWrittenOutsideTheCase(t *testing.T) {
	folder := testenv.Folder(t, bulkFiles{"in.zip": ti.Zip(bulkFiles{"../../outside/pid.1.\x1b[2J.0x1.0x10000.dmp": bulkVariant(41, 0)}), "outside/keep": nil, "linked/keep": nil})
	zip, outside := filepath.Join(folder, "in.zip"), filepath.Join(folder, "outside")
	if r := run("triage", zip, sample, "-o", filepath.Join(folder, "case")); r.status != 0 || strings.Contains(r.out, "\x1b") {
		t.Errorf("%+v", r)
	}
	if err := os.Symlink(outside, filepath.Join(folder, "linked", "regions")); err != nil {
		t.Skip(err)
	}
	if r := run("triage", zip, "-o", filepath.Join(folder, "linked")); r.status != 1 || len(testenv.Contents(t, outside)) != 1 {
		t.Errorf("%+v", r)
	}
}

func TestSandboxDumpsAreEachOthersBaseline(t *testing.T) {
	module := ti.PE{Bits: 64, Base: 0x400000, Program: true, Code: ti.Code(49, 0, 3*ti.Page)}.Loaded(`C:\app.exe`)
	dump := func(a ti.Allocation) []byte {
		return ti.Minidump{Bits: 64, Threads: []ti.Thread{{ID: 8}}, Allocations: []ti.Allocation{a}}.Cuckoo()
	}
	zip := ti.Zip(bulkFiles{"1.dmp": dump(module), "2.dmp": dump(module), "3.dmp": dump(module.Write(ti.CodeRVA, ti.Code(50, 0, ti.Page)))})
	inputs := runJSON[triage.Case](t, "triage", testenv.Write(t, "memory.zip", zip)).Inputs
	if stomped := serious(inputs[2]); len(inputs[0].Findings) > 0 || len(stomped) != 1 || *stomped[0].PID != 3 || *inputs[2].Format != "cuckoo" {
		t.Errorf("%+v, %+v", inputs[0], inputs[2])
	}
}
