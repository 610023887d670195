package junk

import (
	"bytes"
	"testing"

	"github.com/lodger-forensics/lodger/internal/testenv"
)

// checkSources wants each byte that is kept to lead back to its place in data.
func checkSources(t *testing.T, data []byte, p *Payload) {
	t.Helper()
	for offset, b := range p.Bytes {
		if source := p.Source(offset); data[source] != b || source < p.Start || source >= p.End {
			t.Fatalf("offset %d maps to %d", offset, source)
		}
	}
}

func TestExactlyTheLongRunsGo(t *testing.T) {
	random := testenv.Random(1)
	for range 500 {
		var data, want []byte
		for i := range random.IntN(12) {
			run := bytes.Repeat([]byte{byte(i % 3)}, []int{1, 1 + random.IntN(200), minRun - 1, minRun}[random.IntN(4)])
			if data = append(data, run...); len(run) < minRun {
				want = append(want, run...)
			}
		}
		p := withoutRuns(data)
		if !bytes.Equal(p.Bytes, want) {
			t.Fatalf("%v became %v", data, p.Bytes)
		}
		checkSources(t, data, p)
	}
}
