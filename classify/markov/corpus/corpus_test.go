package corpus_test

import (
	"bytes"
	"crypto/sha256"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/classify/markov"
	"github.com/lodger-forensics/lodger/classify/markov/corpus"
	"github.com/lodger-forensics/lodger/internal/testenv"
)

func TestEmbeddedModelsComeFromTheCorpus(t *testing.T) {
	texts := &corpus.Folder{Path: testenv.Outside(t, "text")}
	for _, method := range []markov.Method{markov.Default, markov.Classic} {
		model, err := texts.Train(method)
		if err != nil {
			t.Fatal(err)
		}
		made, _ := model.Save()
		if shipped, _ := markov.Embedded(method).Save(); !bytes.Equal(made, shipped) {
			t.Errorf("the %s model is stale; run go generate ./classify/markov", method)
		}
	}
}

// heldOutFamilies returns up to 200 names from each family that the settings were not chosen on.
func heldOutFamilies(texts *corpus.Folder) (names []string, families int) {
	taken := map[string]int{}
	for _, line := range slices.Concat(texts.Lines("dga_andrewaeva.csv"), texts.Lines("dga_baderj.csv")) {
		family, name, _ := strings.Cut(line, ",")
		if family = strings.ReplaceAll(family, "_", ""); sha256.Sum256([]byte(family))[0]%2 == 1 && taken[family] < 200 {
			names = append(names, name)
			taken[family]++
		}
	}
	return names, len(taken)
}

func checkShareRandom(t *testing.T, texts *corpus.Folder, names []string, kind markov.Kind, low, high float64) {
	if texts.Err != nil || len(names) == 0 {
		t.Fatalf("%d names: %v", len(names), texts.Err)
	}
	share := func(method markov.Method) float64 {
		model := markov.Embedded(method)
		flagged := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !model.Random(name, kind) })
		return float64(len(flagged)) / float64(len(names))
	}
	got := share(markov.Default)
	if t.Logf("%.2f%% of %d are random (classic: %.2f%%)", 100*got, len(names), 100*share(markov.Classic)); got < low || got > high {
		t.Errorf("that is outside %v to %v", low, high)
	}
}

func TestHeldOutFamiliesAreCaught(t *testing.T) {
	texts := &corpus.Folder{Path: testenv.Outside(t, "text")}
	generated, families := heldOutFamilies(texts)
	t.Logf("%d families", families)
	checkShareRandom(t, texts, generated, markov.Domain, 0.70, 1)
}

func TestFalseAlarmsOnHeldOutNames(t *testing.T) {
	for _, set := range []struct {
		file  string
		kind  markov.Kind
		limit float64
	}{
		{"exe_names.txt", markov.Name, 0.01},
		{"dll_names.txt", markov.Name, 0.01},
		// These two hold generated names themselves, so their limits only guard against getting worse.
		{"opendns-random-domains.txt", markov.Domain, 0.02},
		{"opendns-top-domains.txt", markov.Domain, 0.04},
	} {
		t.Run(set.file, func(t *testing.T) {
			texts, stem := &corpus.Folder{Path: filepath.Dir(testenv.Outside(t, "text/"+set.file))}, corpus.Stem
			if set.kind == markov.Domain {
				stem = corpus.Label
			}
			var names []string
			for _, name := range texts.Lines(set.file) {
				if corpus.HeldOut(stem(name)) {
					names = append(names, name)
				}
			}
			checkShareRandom(t, texts, names, set.kind, 0, set.limit)
		})
	}
}
