package cli_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/internal/testenv"
)

type randomnessRow struct {
	Text   string
	Score  float64
	Random bool
}

func randomLines(t *testing.T, args ...string) (flagged []string) {
	t.Helper()
	for _, r := range runJSON[[]randomnessRow](t, append([]string{"randomness"}, args...)...) {
		if r.Random {
			flagged = append(flagged, r.Text)
		}
	}
	return flagged
}

const randomnessInput = "powershell\n\nhjgkdurhdrz\nwww.qzkvjwpf.com\n"

func TestRandomnessGivesARowForEachLineHoweverSaved(t *testing.T) {
	want := runJSON[[]randomnessRow](t, "randomness", testenv.Write(t, "names.txt", []byte(randomnessInput)))
	if len(want) != 4 || want[0].Random || want[1].Random || !want[2].Random || want[3].Score <= want[0].Score {
		t.Fatalf("%+v", want)
	}
	for _, saved := range []string{
		"\ufeff" + strings.ReplaceAll(randomnessInput, "\n", "\r\n"), strings.ReplaceAll(randomnessInput, "\n", "\r"), strings.TrimSpace(randomnessInput),
		testenv.UTF16(randomnessInput),
	} {
		if got := runJSON[[]randomnessRow](t, "randomness", testenv.Write(t, "names.txt", []byte(saved))); !slices.Equal(got, want) {
			t.Errorf("%q: %+v", saved, got)
		}
	}
	const copies = 3000 // more than one batch
	if got := runJSON[[]randomnessRow](t, "randomness", testenv.Write(t, "many.txt", []byte(strings.Repeat(randomnessInput, copies)))); !slices.Equal(got, slices.Repeat(want, copies)) {
		t.Errorf("a long list gives %d other rows", len(got))
	}
	if r := run("-r", "json", "randomness", testenv.Write(t, "empty.txt", nil)); r.status != 0 || strings.TrimSpace(r.out) != "[]" {
		t.Errorf("an empty file: %+v", r)
	}
}

func TestRandomnessTrainsSavesAndLoads(t *testing.T) {
	names, saved := testenv.Write(t, "names.txt", []byte(randomnessInput)), filepath.Join(t.TempDir(), "own.model")
	text, allowed := testenv.Write(t, "text.txt", []byte("hjgkdurhdrz")), testenv.Write(t, "allowed.txt", []byte("QZKVJWPF.com\n"))
	if r := run("randomness", "--model", "classic", "--train", text, "--allow", allowed, "--save", saved); r.status != 0 {
		t.Fatalf("%+v", r)
	}
	if got := randomLines(t, names, "--model", saved); !slices.Equal(got, []string{"powershell"}) {
		t.Errorf("%q", got)
	}
	if got := randomLines(t, names, "--threshold", "90"); got != nil {
		t.Errorf("%q", got)
	}
	for want, args := range map[string][]string{
		"is not a model":   {"--save", text},
		"use --train":      {names, "--model", text},
		"--kind takes":     {names, "--kind", "mutex"},
		"needs a file":     {},
		"read only once":   {"-", "--allow", "-"},
		"this is not text": {testenv.Write(t, "wide.txt", []byte("a\x00b\x00"))},
	} {
		if r := run(append([]string{"randomness"}, args...)...); r.status == 0 || !strings.Contains(r.err, want) {
			t.Errorf("%q: %+v", args, r)
		}
	}
	if string(testenv.Read(t, text)) != "hjgkdurhdrz" {
		t.Error("the training text was overwritten")
	}
}
