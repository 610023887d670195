package classify_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/lodger-forensics/lodger/classify"
	"github.com/lodger-forensics/lodger/classify/library"
	"github.com/lodger-forensics/lodger/internal/testenv"
)

func execute(t *testing.T, path, statement string) {
	db, _ := sql.Open("sqlite", path)
	if _, err := db.Exec(statement); errors.Join(err, db.Close()) != nil {
		t.Fatal(err)
	}
}

func plainStore(t testing.TB) classify.Store {
	store := newStore(t)
	store.Path = strings.Replace(store.Path, "?#%", "", 1)
	return store
}

func TestDerivedDataIsRebuiltUnderAnotherRecipe(t *testing.T) {
	store := newStore(t)
	learn(t, store, append(examples(1, 3), examples(2, 3)...)...)
	store.Strip, store.StripRecipe = func(data []byte, _ bool) []byte { return data[:len(data)/2] }, "half"
	if v := classified(load(t, store), sample(2, 1)[:size/2]); v.Confidence != 1 || v.Neighbors[0].Distance != 0 || *v.Name != "family2" {
		t.Errorf("%+v", v)
	}
}

func TestNeighborsPayloadIsStrippedAsItWasLearnt(t *testing.T) {
	store := newStore(t)
	store.Strip = func(data []byte, region bool) []byte {
		if region {
			return data
		}
		return data[:len(data)/2]
	}
	dump := example("family1", sample(1, 0))
	dump.Region = true
	learn(t, store, dump)
	if payload, err := store.Payload(classified(load(t, store), sample(1, 0)).Neighbors[0]); !bytes.Equal(payload, sample(1, 0)) {
		t.Error(len(payload), err)
	}
}

func TestDamagedDerivedDataIsRebuilt(t *testing.T) {
	testenv.ManyNetworkPasses(t)
	for _, damage := range []string{"DELETE FROM derived", "UPDATE derived SET data = substr(data, 1, 2) WHERE length(data) > 0", "UPDATE derived SET data = x'ffffffff' WHERE item = 1"} {
		store := plainStore(t)
		learn(t, store, append(examples(1, 2), examples(2, 2)...)...)
		execute(t, store.Path, damage)
		expect(t, classified(load(t, store), sample(2, 9)), "known family2")
	}
}

func TestSpellingsOfOneFamily(t *testing.T) {
	testenv.ManyNetworkPasses(t)
	store := newStore(t)
	learn(t, store, example("Caf\u00e9", sample(1, 0)), example("cafe\u0301", sample(1, 1)), example("\uff23AF\u00c9", sample(1, 2)))
	listed, err := store.List([]string{"CAFE\u0301"})
	if _, families := load(t, store).Size(); families != 1 || len(listed) != 3 {
		t.Error(families, listed, err)
	}
}

func TestWritersAtOnceLoseNothing(t *testing.T) {
	testenv.ManyNetworkPasses(t)
	store := newStore(t)
	var writers sync.WaitGroup
	for family := range uint64(4) {
		writers.Go(func() { learn(t, store, append(examples(family, 2), examples(0, 1)...)...) })
	}
	writers.Wait()
	if samples, families := load(t, store).Size(); samples != 8 || families != 4 {
		t.Errorf("%d samples of %d families", samples, families)
	}
}

// The child process trains, and kills itself at one of the stages. Its samples outgrow SQLite's cache, so the file is half written by then.
func TestKilledTrainingChangesNothing(t *testing.T) {
	testenv.ManyNetworkPasses(t)
	store := plainStore(t)
	if path, stage := os.Getenv("KILLED_LIBRARY"), os.Getenv("KILLED_STAGE"); path != "" {
		store.Path, store.Progress = path, func(name string, _ int) (step, stop func()) {
			return func() {}, func() {
				if self, _ := os.FindProcess(os.Getpid()); name == stage {
					_ = self.Kill()
					select {}
				}
			}
		}
		_, _, err := store.Train([]classify.Example{example("noise", testenv.Noise(testenv.Random(1), 3<<20))}, 0)
		t.Fatal("not killed:", err)
	}
	learn(t, store, examples(1, 2)...)
	before, size := load(t, store).Digest, len(testenv.Read(t, store.Path))
	for _, stage := range []string{"reading", "fitting"} {
		child := exec.Command(os.Args[0], "-test.run", t.Name())
		child.Env = append(os.Environ(), "KILLED_LIBRARY="+store.Path, "KILLED_STAGE="+stage)
		if output, err := child.CombinedOutput(); err == nil || len(output) > 0 || len(testenv.Read(t, store.Path)) <= size {
			t.Fatalf("%s: not killed while writing: %v %s", stage, err, output)
		}
		if model := load(t, store); model.Digest != before || model.Rederived != 0 {
			t.Errorf("killed while %s, it changed", stage)
		}
	}
}

func TestOtherFilesAreRefusedAndLeftAlone(t *testing.T) {
	for want, statement := range map[string]string{
		"newer Lodger":         "PRAGMA application_id = 0x4c444752; PRAGMA user_version = 99; CREATE TABLE future (x)",
		"not a Lodger library": "CREATE TABLE history (url)",
	} {
		store := plainStore(t)
		execute(t, store.Path, statement)
		before := testenv.Read(t, store.Path)
		_, _, learnErr := store.Learn(examples(1, 1))
		_, loadErr := store.Load()
		for _, err := range []error{learnErr, loadErr} {
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), store.Path) || !bytes.Equal(before, testenv.Read(t, store.Path)) {
				t.Errorf("%v, want %q", err, want)
			}
		}
	}
}

func TestRemovedBytesLeaveTheFile(t *testing.T) {
	store, secret := newStore(t), testenv.Noise(testenv.Random(1), 3000)
	learn(t, store, example("secret", secret), example("kept", sample(1, 0)))
	held := bytes.Contains(testenv.Read(t, store.Path), secret[:100])
	if _, _, err := store.Remove([]string{"secret"}); err != nil || !held || bytes.Contains(testenv.Read(t, store.Path), secret[:100]) {
		t.Error(held, err)
	}
}

// testdata/families.db was written in format 1, and must open whole in every release.
func TestFormat1KeepsOpening(t *testing.T) {
	var labels []string
	err := classify.Store{Path: testenv.Testdata("families.db")}.Export(nil, func(s library.Sample, _ []byte) error {
		labels = append(labels, s.Label)
		return nil
	})
	if err != nil || len(labels) != 12 || labels[11] != "demo-cedar" {
		t.Error(labels, err)
	}
}

// FuzzDerivedData writes over part of one stored sketch, index, head or point.
func FuzzDerivedData(f *testing.F) {
	sound := plainStore(f)
	sound.Extractor = &classify.Extractor{}
	if err := sound.Extractor.Select([]string{classify.FeatureLBP}); err != nil {
		f.Fatal(err)
	}
	learn(f, sound, append(examples(1, 2), examples(2, 2)...)...)
	file := testenv.Read(f, sound.Path)
	for row := range uint8(16) {
		f.Add(row, uint16(8), []byte{0xff, 0xff, 0xff, 0x7f})
	}
	f.Add(uint8(5), uint16(79), []byte("0\xff")) // a NaN in a point
	f.Fuzz(func(t *testing.T, row uint8, at uint16, patch []byte) {
		store := sound
		store.Path = testenv.Write(t, "damaged.db", file)
		execute(t, store.Path, fmt.Sprintf(`UPDATE derived
			SET data = unhex(hex(substr(data, 1, %[2]d %% length(data))) || '%[3]x' || hex(substr(data, %[2]d %% length(data) + %[4]d)))
			WHERE length(data) > 0 AND rowid = (SELECT rowid FROM derived LIMIT 1 OFFSET %[1]d %% (SELECT count(*) FROM derived))`, row, at, patch, 1+len(patch)))
		if model, err := store.Load(); err == nil {
			classified(model, sample(2, 9))
			model.Classify(sample(2, 9), classify.Options{Method: classify.ByPicture})
		}
	})
}
