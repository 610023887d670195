package carving

import "github.com/lodger-forensics/lodger/memimage"

// Even the smallest finding or patch takes some time and memory.
const findingEffort, patchEffort = 64 << 10, 1 << 10

// effortQuota counts bytes that are read closely. A process can map the same pages any number of
// times, and reserve what it likes around them, so the size of the evidence alone does not bound them.
func effortQuota(evidenceSize uint64) memimage.Quota {
	const spare, timesOver = 2 << 30, 16
	return memimage.Quota{What: "suspect memory", Total: spare + timesOver*int(evidenceSize)}
}

// effort is what the detectors have spent of that quota on one process.
type effort struct{ spent, limit int }

func (e *effort) left() bool { return e.spent < e.limit }

// read counts bytes that are copied and analysed.
func (e *effort) read(size uint64) { e.spent += int(size) }

// glance counts pages that are only looked up or searched.
func (e *effort) glance(size uint64) {
	const cheaper = 256
	e.spent += int(size / cheaper)
}
