package table

import (
	"bytes"
	"cmp"
	"runtime"

	"github.com/lodger-forensics/lodger/internal/parallel"
)

// inBatches has encode spell n items a batch at a time on all cores, and hands the batches to write in order.
func inBatches(n int, encode func(out *bytes.Buffer, from, to int) error, write func([]byte)) error {
	const size = 2048
	buffers := make([]bytes.Buffer, 4*runtime.GOMAXPROCS(0))
	for first := 0; first < n; first += size * len(buffers) {
		failures := make([]error, min(len(buffers), (n-first+size-1)/size))
		parallel.For(len(failures), func(b int) {
			own, from := buffers[b], first+b*size // neighbours would share a cache line
			own.Reset()
			failures[b] = encode(&own, from, min(from+size, n))
			buffers[b] = own
		})
		if err := cmp.Or(failures...); err != nil {
			return err
		}
		for b := range failures {
			write(buffers[b].Bytes())
		}
	}
	return nil
}
