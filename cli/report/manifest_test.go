package report_test

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/cli/report"
	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/plugins/triage"
)

func folderWith(t testing.TB, manifest []byte) string {
	return filepath.Dir(testenv.Write(t, triage.Manifest, manifest))
}

func TestBadManifestIsRefusedByName(t *testing.T) {
	for manifest, want := range map[string]string{
		`{"inputs": {"new": "shape"}, "lodger": "3.1.0", "version": 2}`: "version 2, from Lodger 3.1.0",
		`{"name": "some extension"}`:                                    "no case",
		`{"version": 1, "inputs": [{"path": "a"`:                        "damaged",
		`{"version": 1, "inputs": 3}`:                                   "not a list",
		`{"version": 1, "inputs": [{"findings": [null]}]}`:              "no severity",
		`{"version": 1, "inputs": [{"findings": [{"start": "here"}]}]}`: "start",
		``: "damaged",
	} {
		_, err := report.Open(folderWith(t, []byte(manifest)))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), triage.Manifest) {
			t.Errorf("%s: %v, want %q", manifest, err, want)
		}
	}
}

func TestOneCaseGivesTheSameBytesHoweverItWasSaved(t *testing.T) {
	plain := testenv.Read(t, testenv.Testdata("made-up-case.json"))
	wide := []byte(testenv.UTF16(string(plain)))
	want := render(t, folderWith(t, plain))
	for _, manifest := range [][]byte{plain, wide, append([]byte("\ufeff"), plain...)} {
		if !maps.Equal(render(t, folderWith(t, manifest)), want) {
			t.Errorf("the reports differ for %.8q", manifest)
		}
	}
}

func FuzzManifest(f *testing.F) {
	f.Add(testenv.Read(f, testenv.Testdata("made-up-case.json")))
	f.Add([]byte(`{"version": 1, "inputs": [null, {"findings": [{"severity": "high", "images": [null], "family": {"verdict": "known"}}]}]}`))
	f.Fuzz(func(t *testing.T, manifest []byte) {
		dir := folderWith(t, manifest)
		saved, err := report.Open(dir)
		if err != nil {
			return
		}
		saved.Close()
		if reports := render(t, dir); !json.Valid([]byte(reports["stix"])) || !json.Valid([]byte(reports["misp"])) {
			t.Error("an export is not JSON")
		}
	})
}
