package triage_test

import (
	"os"
	"testing"

	"github.com/lodger-forensics/lodger/classify"
	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/plugins/triage"
)

// BenchmarkLibrary opens the library that LODGER_LIBRARY names, and classifies 256 KB of this program, which it does not know.
func BenchmarkLibrary(b *testing.B) {
	path := os.Getenv("LODGER_LIBRARY")
	if path == "" {
		b.Skip("LODGER_LIBRARY is not set")
	}
	store := triage.Library(path)
	model, err := store.Load()
	if err != nil {
		b.Fatal(err)
	}
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			_, _ = store.Load()
		}
	})
	region := testenv.Read(b, os.Args[0])[2<<20:][:256<<10]
	b.Run("classify", func(b *testing.B) {
		for b.Loop() {
			model.Classify(triage.PayloadOf(region, true).Bytes, classify.Options{})
		}
	})
}
