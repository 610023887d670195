package intake_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/internal/testimage"
	"github.com/lodger-forensics/lodger/memimage/intake"
)

type tree = map[string][]byte

var code, report = testimage.Code(1, 0, 1000), []byte("{}")

// list returns what is found in a folder with these files, by path within it.
func list(t *testing.T, files tree) (map[string]*intake.File, *intake.Reports) {
	t.Helper()
	folder := testenv.Folder(t, files)
	listed, err := intake.List([]string{folder}, intake.Options{})
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]*intake.File{}
	for _, f := range listed {
		found[filepath.ToSlash(f.Path[len(folder)+1:])] = f
	}
	return found, intake.FindReports(listed)
}

func TestSideFilesNeedBothNameAndContents(t *testing.T) {
	files := tree{
		"a.json": report, "b.JSON": []byte("\xff\xfe{\x00}\x00"), "analysis.log": nil, "dump.pcap": []byte("\xd4\xc3\xb2\xa1\x02"),
		"1.bson": []byte("\x05\x00\x00\x00\x00"), "shot.png": []byte("\x89PNG\r\n"),
		"payload.json": code, "payload.png": code, "payload.bson": code, "script.ps1": []byte("echo"), "__MACOSX/a": code,
	}
	want := map[string]intake.Kind{
		"a.json": intake.Side, "b.JSON": intake.Side, "analysis.log": intake.Side, "dump.pcap": intake.Side, "1.bson": intake.Side, "shot.png": intake.Picture,
	}
	for _, folder := range []tree{files, {"all.zip": testimage.Zip(files)}} {
		found, _ := list(t, folder)
		if len(found) != len(files)-1 {
			t.Errorf("%v", found)
		}
		for path, f := range found {
			if f.Kind != want[filepath.Base(path)] {
				t.Errorf("%s is of kind %d", path, f.Kind)
			}
		}
	}
}

func TestZipsAreOpenedFourDeep(t *testing.T) {
	nested, path := testimage.Zip(tree{"sample": code}), "z/sample"
	for range 3 {
		nested, path = testimage.Zip(tree{"z": nested}), "z/"+path
	}
	found, _ := list(t, tree{"z": nested, "deeper": testimage.Zip(tree{"z": nested, "sample": code})})
	var read bytes.Buffer
	if contents, err := found[path].Load(); err != nil {
		t.Error(err)
	} else if _, err := contents.WriteTo(&read); err != nil || !bytes.Equal(read.Bytes(), code) {
		t.Errorf("%d bytes, %v", read.Len(), err)
	}
	if _, err := found["deeper/z/z/z/z"].Load(); !strings.Contains(fmt.Sprint(err), "4 deep") || found["deeper/sample"] == nil {
		t.Errorf("%v in %v", err, found)
	}
}

func TestExpansionIsCountedAcrossInnerZips(t *testing.T) {
	var inner bytes.Buffer
	writer := zip.NewWriter(&inner)
	for _, name := range []string{"a", "b", "c"} {
		if _, err := writer.CreateRaw(&zip.FileHeader{Name: name, Method: zip.Deflate, UncompressedSize64: 1 << 30}); err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	found, _ := list(t, tree{"z": testimage.Zip(tree{"1": inner.Bytes(), "2": inner.Bytes()})})
	if _, err := found["z/2"].Load(); !strings.Contains(fmt.Sprint(err), "zip bomb") || found["z/1/c"] == nil {
		t.Errorf("%v in %v", err, found)
	}
}

func TestDocumentsAndRegionsAreNotOpenedAsZips(t *testing.T) {
	found, _ := list(t, tree{
		"app": testimage.Zip(tree{"AndroidManifest.xml": code}), "letter": testimage.Zip(tree{"[Content_Types].xml": report}),
		"pid.1.vad.0x10000-0x20000.dmp": testimage.Zip(tree{"a": code}),
	})
	if len(found) != 3 {
		t.Error(found)
	}
	for path, f := range found {
		if f.Zipped() {
			t.Error(path)
		}
	}
}

func TestReportsAreFoundByNameOrHash(t *testing.T) {
	hash := strings.Repeat("ab", 16)
	files := tree{
		"a.exe": code, "a.exe.json": report, "A.json": report, "a.vt.json": report, "vt_" + strings.ToUpper(hash) + ".json": report,
		"ab.json": report, "a.dll.json": report, "other/a.json": report,
		"7/binary": code, "7/reports/report.json": report,
		"one.zip": testimage.Zip(tree{"x": code}), "one.json": report, "two.zip": testimage.Zip(tree{"x": code, "y": code}), "two.json": report,
	}
	for prefix, folder := range map[string]tree{"": files, "all.zip/": {"all.zip": testimage.Zip(files)}} {
		found, reports := list(t, folder)
		for path, want := range map[string][]string{
			"a.exe": {"A.json", "a.exe.json", "a.vt.json", "vt_" + strings.ToUpper(hash) + ".json"}, "7/binary": {"report.json"},
			"one.zip/x": {"one.json"}, "two.zip/x": nil,
		} {
			var hashes, got []string
			if path == "a.exe" {
				hashes = []string{hash}
			}
			for _, f := range reports.For(found[prefix+path], hashes...) {
				if data, err := f.ReadReport(); err != nil || !bytes.Equal(data, report) {
					t.Errorf("%s: %q, %v", f.Path, data, err)
				}
				got = append(got, filepath.Base(f.Path))
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("%s%s: %q", prefix, path, got)
			}
		}
	}
}

func FuzzList(f *testing.F) {
	f.Add(testimage.Zip(tree{"7/binary": code[:64], "7/reports/report.json": report, "z": testimage.Zip(tree{"a.png": []byte("\x89PNG\r\n")})}), "a.json")
	f.Add(report, "../7/reports/report.json")
	f.Fuzz(func(t *testing.T, file []byte, name string) {
		found, reports := list(t, tree{"a": file, "outer": testimage.Zip(tree{name: file, "a.exe": code[:64]})})
		for _, listed := range found {
			if listed.Size > 1<<20 {
				continue
			}
			_, _ = listed.Load() // it may refuse
			for _, beside := range reports.For(listed) {
				_, _ = beside.ReadReport()
			}
		}
	})
}
