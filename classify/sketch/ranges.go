package sketch

import (
	"cmp"
	"slices"
)

// Range is a stretch of a payload. End is exclusive.
type Range struct{ Start, End int }

// Overlap is where a query has the code of a member and of its family. It goes by the
// query's own hashes: those that are neither benign nor held by more than two families.
type Overlap struct {
	Ranges []Range // shared with the member, in order
	// Bulk holds the middle four fifths of what is shared with the family.
	Bulk Range
	// Share is the part of the query's own code that lies among the family's. OfCode says
	// that there was enough x86 code to go by; otherwise it is that of all its own hashes.
	Share  float64
	OfCode bool
}

// Overlaps locates what a payload, whose sketch from Make or Sketch is query, shares with each of some members.
func (x *Index) Overlaps(payload []byte, query *Sketch, members []int) []Overlap {
	const telling, enoughCode = fullWeight / 4, 40
	var (
		own, code          []mark
		ofMember, ofFamily = make([][]mark, len(members)), make([][]mark, len(members))
		holders            []uint32
	)
	isCode, densest := codeBlocks(payload), x.densest()
	for _, m := range query.marks {
		if !densest.keep(m.hash) {
			continue
		}
		if holders = x.holders(holders[:0], m.hash); x.weigh(holders) < telling {
			continue
		}
		if own = append(own, m); m.hash.set() == instructionSet && isCode[m.start/blockSize] {
			code = append(code, m)
		}
		for i, member := range members {
			if slices.ContainsFunc(holders, func(holder uint32) bool { return x.members[holder].family == x.members[member].family }) {
				ofFamily[i] = append(ofFamily[i], m)
			}
			if slices.Contains(holders, uint32(member)) {
				ofMember[i] = append(ofMember[i], m)
			}
		}
	}
	if len(code) >= enoughCode {
		own = code
	}
	overlaps := make([]Overlap, len(members))
	for i, member := range members {
		// Eight byte grams and as many instruction grams in a row are seldom all missed in code that is the same.
		gap := 8 << max(query.floors[byteSet], x.members[member].floors[byteSet], 3)
		overlaps[i] = Overlap{Ranges: join(ofMember[i], gap), Share: shareWithin(own, join(ofFamily[i], gap)), OfCode: len(code) >= enoughCode}
		if marks := ofFamily[i]; len(marks) > 0 {
			overlaps[i].Bulk = Range{int(marks[len(marks)/10].start), int(marks[len(marks)-1-len(marks)/10].end)}
		}
	}
	return overlaps
}

// Code returns the parts of a payload that look like x86 code.
func Code(payload []byte) []byte {
	code := make([]byte, 0, len(payload))
	for i, isCode := range codeBlocks(payload) {
		if isCode {
			code = append(code, payload[i*blockSize:min(len(payload), (i+1)*blockSize)]...)
		}
	}
	return code
}

// codeBlocks marks the blocks of a payload that look like x86 code. A few opcodes and
// prefixes make up over a fifth of compiled code, and a fifteenth of noise or less of text.
func codeBlocks(payload []byte) []bool {
	var common [256]uint8
	for _, b := range []byte("\x0f\x24\x31\x33\x41\x45\x48\x4c\x81\x83\x85\x89\x8b\x8d\xc1\xc3\xe8") {
		common[b] = 1
	}
	blocks := make([]bool, len(payload)/blockSize+1)
	for i := range blocks {
		block, count := payload[i*blockSize:min(len(payload), (i+1)*blockSize)], 0
		for _, b := range block {
			count += int(common[b])
		}
		blocks[i] = 7*count > len(block)
	}
	return blocks
}

// join sorts marks, and returns the ranges in which several lie no more than gap apart.
func join(marks []mark, gap int) (ranges []Range) {
	const minMarks = 3
	slices.SortFunc(marks, func(a, b mark) int { return cmp.Compare(a.start, b.start) })
	for len(marks) > 0 {
		r, n := Range{int(marks[0].start), int(marks[0].end)}, 1
		for ; n < len(marks) && int(marks[n].start) <= r.End+gap; n++ {
			r.End = max(r.End, int(marks[n].end))
		}
		if marks = marks[n:]; n >= minMarks {
			ranges = append(ranges, r)
		}
	}
	return ranges
}

func shareWithin(marks []mark, ranges []Range) float64 {
	inside := 0
	for _, m := range marks {
		next, _ := slices.BinarySearchFunc(ranges, int(m.start), func(r Range, at int) int { return cmp.Compare(r.End-1, at) })
		if next < len(ranges) && ranges[next].Start <= int(m.start) {
			inside++
		}
	}
	return float64(inside) / float64(max(len(marks), 1))
}
