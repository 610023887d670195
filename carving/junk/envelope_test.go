package junk

import (
	"bytes"
	"debug/pe"
	"slices"
	"testing"

	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/internal/testimage"
)

// checkEnvelopes wraps each piece of code in 1 to 4 times its size of noise.
func checkEnvelopes(t *testing.T, pieces [][]byte) {
	const slack = 256
	random, near := testenv.Random(2), 0
	for _, code := range pieces {
		noise := testenv.Noise(random, len(code)+random.IntN(3*len(code)))
		start := random.IntN(len(noise))
		p, end := Strip(slices.Concat(noise[:start], code, noise[start:])), start+len(code)
		if max(p.Start-start, start-p.Start, p.End-end, end-p.End) <= slack {
			near++
		}
	}
	if t.Logf("both bounds are near in %d of %d", near, len(pieces)); near == 0 || 100*near < 95*len(pieces) {
		t.Fail()
	}
}

func TestPayloadIsFoundInAnEnvelope(t *testing.T) {
	var pieces [][]byte
	for family := range uint64(100) {
		pieces = append(pieces, testimage.Code(family, 0, 2048<<(family%4)))
	}
	checkEnvelopes(t, pieces)
}

func TestRealCodeIsFoundInAnEnvelope(t *testing.T) {
	var pieces [][]byte
	random := testenv.Random(3)
	for _, path := range testenv.WineDLLs(t) {
		file, err := pe.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		if size, text := 2048<<random.IntN(6), file.Section(".text"); text != nil && int(text.VirtualSize) > size {
			code := make([]byte, size)
			if _, err := text.ReadAt(code, random.Int64N(int64(text.VirtualSize)-int64(size))); err != nil {
				t.Fatal(err)
			}
			pieces = append(pieces, code)
		}
		file.Close()
	}
	checkEnvelopes(t, pieces)
}

func TestCiphertextStaysWhole(t *testing.T) {
	random := testenv.Random(4)
	for range 200 {
		noise := testenv.Noise(random, 1024+random.IntN(1<<16))
		if p := Strip(noise); !bytes.Equal(p.Bytes, noise) || !IsNoise(noise) {
			t.Fatalf("%d bytes became %d", len(noise), len(p.Bytes))
		}
	}
}

func FuzzStrip(f *testing.F) {
	f.Add(slices.Concat(testenv.Noise(testenv.Random(5), 300), testimage.Code(1, 0, 500), make([]byte, 100), []byte("text")))
	f.Fuzz(func(t *testing.T, data []byte) { checkSources(t, data, Strip(data)) })
}
