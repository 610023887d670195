package cli

import (
	"slices"
	"strings"
	"testing"
)

func FuzzHashLabels(f *testing.F) {
	hash := strings.Repeat("aB", 16)
	f.Add("Family;Variant;MD5\none;stager;" + hash + "\nshort\n")
	f.Add(hash + "\tone\n")
	f.Fuzz(func(t *testing.T, file string) {
		labels, err := readHashLabels(strings.NewReader(file), func(error) {})
		if (err == nil) != (len(labels) > 0) {
			t.Errorf("%q, %v", labels, err)
		}
		for hash, names := range labels {
			if !isHash(hash) || hash != strings.ToLower(hash) || slices.Contains(names, "") {
				t.Errorf("%q has the labels %q", hash, names)
			}
		}
	})
}
