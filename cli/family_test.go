package cli_test

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/classify"
	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/internal/testimage"
)

func TestTrainLearnAndClassify(t *testing.T) {
	folder := t.TempDir()
	library, corpus := filepath.Join(folder, "families.db"), filepath.Join(folder, "corpus")
	for i := range uint64(12) {
		testenv.WriteIn(t, corpus, fmt.Sprintf("family%d/%d.bin", i%3, i), testimage.Release(i%3, i, 200*200))
	}
	testenv.WriteIn(t, corpus, "family0/.DS_Store", []byte("clutter"))
	testenv.WriteIn(t, corpus, "family0/empty.bin", nil)
	if r := run("train", corpus, "--library", library, "-r", "csv"); r.status != 1 || !strings.Contains(r.err, "empty.bin") || !strings.HasSuffix(r.out, ",12,0,12,3\n") {
		t.Fatalf("%+v", r)
	}

	novel := testenv.WriteIn(t, folder, "novel.bin", testimage.Code(40, 0, 200*200))
	padded := testenv.WriteIn(t, folder, "padded.bin", slices.Concat(make([]byte, 9000), testimage.Release(1, 99, 200*200), make([]byte, 70000)))
	picture := filepath.Join(folder, "novel.png")
	run("render", novel, "-o", picture)
	verdicts := func() (got string) {
		for _, r := range runJSON[[]row](t, "classify", padded, novel, picture, "--library", library) {
			got += fmt.Sprint(r["verdict"], " ", r["name"], ";")
		}
		return got
	}
	if got := verdicts(); got != "known family1;unknown <nil>;unknown <nil>;" {
		t.Error("before learning:", got)
	}
	run("learn", "novel", picture, "--library", library)
	if got := verdicts(); got != "known family1;known novel;known novel;" {
		t.Error("after learning:", got)
	}
}

func TestFeaturesIgnoreFillerUnlessAsked(t *testing.T) {
	code := testimage.Code(1, 0, 5000)
	plain, padded := testenv.Write(t, "plain", code), testenv.Write(t, "padded", append(make([]byte, 5000), code...))
	lbp := func(args ...string) []float64 {
		return runJSON[struct{ LBP []float64 }](t, append([]string{"features"}, args...)...).LBP
	}
	total := 0.0
	for _, share := range lbp(plain) {
		total += share
	}
	if len(lbp(plain)) != 26 || math.Abs(total-1) > 1e-9 || !slices.Equal(lbp(plain), lbp(padded)) || slices.Equal(lbp(plain), lbp(padded, "--keep-junk")) {
		t.Error(lbp(plain), lbp(padded))
	}
}

func familyRelease(family, variant uint64) []byte { return testimage.Release(family, variant, 12000) }

func familyCorpus(t *testing.T, families, each uint64) (folder string) {
	folder = t.TempDir()
	for i := range families * each {
		testenv.WriteIn(t, folder, fmt.Sprintf("family%d/%d.bin", i%families, i), familyRelease(i%families, i))
	}
	return folder
}

func familyLabels(t *testing.T, library string) (labels string) {
	t.Helper()
	for _, r := range runJSON[[]row](t, "library", "--library", library) {
		labels += fmt.Sprint(r["label"], " ", r["samples"], ";")
	}
	return labels
}

func familyHost(t *testing.T, payload []byte, modules ...testimage.Allocation) string {
	region := testimage.Private(0x500000, testimage.ExecuteReadWrite, testimage.ExecuteReadWrite, append(make([]byte, 0x2000), payload...))
	program := testimage.PE{Bits: 64, Base: 0x140000000, Program: true, Code: testimage.Code(50, 0, 4096)}.Loaded(`C:\Windows\host.exe`)
	return testenv.Write(t, "host.dmp", testimage.Minidump{PID: 7, Bits: 64, Allocations: append([]testimage.Allocation{program, region}, modules...)}.Bytes())
}

func isFamilyPicture(t *testing.T, path ...string) bool {
	_, err := png.Decode(bytes.NewReader(testenv.Read(t, filepath.Join(path...))))
	return err == nil
}

func TestReadmeSampleIsCompleteWithItsFiles(t *testing.T) {
	if input := triageOne(t, testenv.Testdata("sample.dmp"), "--reference", testenv.Testdata("sample-files")); !input.Complete {
		t.Error(input.Gaps)
	}
}

func TestAProgramFromDiskNamesItsImageInMemory(t *testing.T) {
	library, folder := filepath.Join(t.TempDir(), "families.db"), filepath.Join(t.TempDir(), "case")
	implant := testimage.PE{Bits: 64, Base: 0x502000, Code: familyRelease(1, 0)}
	file := testenv.Write(t, "implant.dll", implant.File())
	runJSON[[]row](t, "learn", "implant/loader", file, "--library", library)

	codeAt := classify.Position(bytes.Index(implant.File(), implant.Code[:64]))
	onDisk := runJSON[[]classify.Verdict](t, "classify", file, "--library", library)[0]
	f := serious(triageOne(t, familyHost(t, implant.Image()), "--library", library, "-o", folder))[0]
	for codeAt, v := range map[classify.Position]classify.Verdict{codeAt: onDisk, 0x502000 + testimage.CodeRVA: f.Family} {
		holdsCode := func(s classify.Shared) bool {
			return s.Start < codeAt+300 && s.Start+0x1000 > codeAt && s.End > codeAt+11700 && s.End < codeAt+0x5400+0x400
		}
		if v.Verdict != "known" || *v.Name != "implant" || !slices.ContainsFunc(v.Shared, holdsCode) {
			t.Errorf("code at %#x: %+v", codeAt, v)
		}
	}
	if !isFamilyPicture(t, folder, f.Picture) || !isFamilyPicture(t, folder, f.Saliency) || !isFamilyPicture(t, folder, f.NeighborPictures[0]) {
		t.Errorf("%+v", f.Likeness)
	}
}

func TestOnlyInstalledModulesVouchForCode(t *testing.T) {
	library := filepath.Join(t.TempDir(), "families.db")
	runJSON[[]row](t, "learn", "lookalike", testenv.Write(t, "sample", familyRelease(1, 0)), "--library", library)
	module := testimage.PE{Bits: 64, Base: 0x7ff000000000, Code: familyRelease(1, 0)}
	for path, want := range map[string]string{`C:\Windows\System32\zip.dll`: "unknown", `C:\Users\a\loader.dll`: "known"} {
		found := triageOne(t, familyHost(t, familyRelease(1, 0), module.Loaded(path)), "--library", library).Findings
		if i := slices.IndexFunc(found, coverer(7, 0x500000)); i < 0 || found[i].Family.Verdict != want {
			t.Errorf("beside %s, want %s: %s", path, want, describe(found))
		}
	}
}

func TestRememberedUnknownsAreSeenAgainAndCanBeNamed(t *testing.T) {
	library := filepath.Join(t.TempDir(), "new.db")
	first, second := familyHost(t, familyRelease(1, 0)), familyHost(t, familyRelease(1, 1))
	remember := func(args ...string) classify.Verdict {
		return serious(triageOne(t, append(args, "--library", library, "--remember")...))[0].Family
	}
	founder, other, kin := remember(first), remember(familyHost(t, familyRelease(2, 0))), remember(second, "-o", filepath.Join(t.TempDir(), "case"))
	if founder.Remembered == "" || kin.Remembered != founder.Remembered || other.Remembered == founder.Remembered ||
		len(founder.SeenBefore)+len(other.SeenBefore) > 0 || len(kin.SeenBefore) != 1 || !strings.HasPrefix(kin.SeenBefore[0], first) || kin.Verdict != "unknown" {
		t.Fatalf("%+v\n%+v\n%+v", founder, other, kin)
	}
	runJSON[[]row](t, "library", "relabel", founder.Remembered, "named", "--library", library)
	if v := remember(familyHost(t, familyRelease(1, 2))); v.Verdict != "known" || familyLabels(t, library) != "named 2;"+other.Remembered+" 1;" {
		t.Errorf("%+v in %s", v, familyLabels(t, library))
	}
}

func TestLibraryIsEditedExportedAndMerged(t *testing.T) {
	testenv.ManyNetworkPasses(t)
	folder := t.TempDir()
	ours, theirs, exported := filepath.Join(folder, "ours.db"), filepath.Join(folder, "theirs.db"), filepath.Join(folder, "exported")
	file := func(family uint64) string { return testenv.Write(t, "sample", familyRelease(family, 0)) }
	for _, step := range [][]string{
		{"old/stager 1;", "learn", "old/stager", file(1)},
		{"old 1;old/stager 1;", "learn", "OLD", file(2)},
		{"benign 1;old 1;old/stager 1;", "learn", "--benign", file(3)},
		{"benign 1;.. 1;old 1;old/stager 1;", "learn", "..", file(4)},
		{"benign 1;.. 1;New One 1;New One/stager 1;", "library", "relabel", "old", "New One"},
		{"benign 1;.. 1;New One/stager 1;", "library", "remove", fmt.Sprintf("%X", sha256.Sum256(familyRelease(2, 0)))[:10]},
	} {
		if runJSON[[]row](t, append(step[1:], "--library", ours)...); familyLabels(t, ours) != step[0] {
			t.Fatalf("%q: %s", step, familyLabels(t, ours))
		}
	}
	if r := run("library", "remove", "benign", "absent", "--library", ours); r.status != 1 || !strings.Contains(r.err, `"absent"`) || !strings.HasPrefix(familyLabels(t, ours), "benign") {
		t.Errorf("%+v", r)
	}
	runJSON[[]row](t, "library", "export", exported, "--library", ours)
	runJSON[[]row](t, "train", exported, "--library", theirs)
	if labels := familyLabels(t, theirs); labels != "benign 1;New One/stager 1;_.. 1;" {
		t.Error("exported:", labels)
	}
	if merged := runJSON[[]row](t, "library", "merge", theirs, "--library", ours); fmt.Sprint(merged[0]["changed"]) != "1" {
		t.Error("merged:", merged)
	}
}

func TestLabelsComeFromATableOfHashes(t *testing.T) {
	samples := t.TempDir()
	for family := range uint64(4) {
		testenv.WriteIn(t, samples, fmt.Sprint(family), familyRelease(family, 0))
	}
	a, b, c := md5.Sum(familyRelease(0, 0)), sha1.Sum(familyRelease(1, 0)), sha256.Sum256(familyRelease(2, 0))
	for table, want := range map[string]string{
		"hash,family\n%x,one\n%x,two\n%x,two\n":                                          "one 1;two 2;",
		"\ufeffMy list\r\n\r\nFamily;Note;Hash\r\none;;%X\r\n two ;x; %x\r\nn/a;;%x\r\n": "one 1;two 1;",
		"%x\tone\n%x\tfamily\n%x\ttwo\n":                                                 "family 1;one 1;two 1;",
		"%x,one,x\n%x,two,y\n%x,two,z\n":                                                 "which column",
	} {
		library := filepath.Join(t.TempDir(), "families.db")
		r := run("train", samples, "--features", "lbp", "--labels", testenv.Write(t, "labels.csv", fmt.Appendf(nil, table, a, b, c)), "--library", library)
		if r.status == 0 && (familyLabels(t, library) != want || !strings.Contains(r.err, "has no family for")) || r.status != 0 && !strings.Contains(r.err, want) {
			t.Errorf("%q: %+v", table, r)
		}
	}
}

func TestEvalScoresAndDraws(t *testing.T) {
	testenv.ManyNetworkPasses(t)
	corpus, charts := familyCorpus(t, 3, 4), t.TempDir()
	for _, method := range []string{"content", "picture"} {
		s := runJSON[classify.Scores](t, "eval", corpus, "--folds", "2", "--method", method, "--features", "histogram", "-o", filepath.Join(charts, method))
		if s.Accuracy != 1 || s.MacroF1 != 1 || s.LeftOutNamed != 0 || s.Confusion[1][1] != 4 || (s.Known == 1) != (method == "content") ||
			!isFamilyPicture(t, charts, method, "confusion.png") || !isFamilyPicture(t, charts, method, "tsne.png") {
			t.Errorf("%+v", s)
		}
	}
}

func TestLibraryKeepsItsNetworkAndBackbone(t *testing.T) {
	testenv.ManyNetworkPasses(t)
	library, query := filepath.Join(t.TempDir(), "families.db"), testenv.Write(t, "query", append(make([]byte, 0x8000), familyRelease(1, 9)...))
	backbone := testenv.Write(t, "backbone.onnx", testenv.Read(t, testenv.Testdata("networks/operators.onnx")))
	distances := map[string]bool{}
	for _, flags := range [][]string{{familyCorpus(t, 2, 3), "--features", "cnn"}, {"--epochs", "1"}, {"--backbone", backbone}} {
		runJSON[[]row](t, append([]string{"train", "--library", library}, flags...)...)
		if flags[0] == "--backbone" {
			_ = os.Remove(backbone)
		}
		distances[run("classify", query, "--method", "picture", "--library", library, "-r", "json").out] = true
	}
	if len(distances) != 3 {
		t.Error("training made no difference:", distances)
	}
	heat := filepath.Join(t.TempDir(), "heat.png")
	r := runJSON[[]struct{ Hottest []classify.HotRange }](t, "render", query, "--saliency", "--library", library, "-o", heat)[0]
	if !isFamilyPicture(t, heat) || len(r.Hottest) == 0 || r.Hottest[0].Start < 0x8000 || r.Hottest[0].End > 0x8000+12000 {
		t.Errorf("%+v", r)
	}
}
