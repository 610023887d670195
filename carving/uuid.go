package carving

import (
	"bytes"
	"encoding/hex"
	"slices"

	"github.com/lodger-forensics/lodger/internal/raw"
	"github.com/lodger-forensics/lodger/memimage"
)

const (
	uuidSize, uuidLength = 16, 36
	// minUUIDs in a row rule out an interface id that is kept both as text and as bytes.
	minUUIDs = 3
	// Bounds on the search in one process.
	maxUUIDSearch, maxUUIDs = 512 << 20, 1 << 18
)

// uuidStrings looks for code that was decoded from UUID strings, which stay behind in the process's data.
func (s *scan) uuidStrings() {
	var strings map[[uuidSize]byte]memimage.Addr
	for _, f := range s.findings {
		region := s.RegionAt(f.Start)
		if !f.Has(PrivateExec) || region == nil || !region.Allocated.Allows(memimage.Write|memimage.Execute) {
			continue
		}
		if strings == nil {
			strings = s.findUUIDs()
		}
		if len(strings) < minUUIDs {
			return
		}
		data, _ := f.Read()
		if start, count := longestUUIDRun(data, strings); count >= minUUIDs {
			f.Focus = memimage.Span(f.Start.Add(start), count*uuidSize)
			f.accuse(UUIDShellcode, "the bytes at %v were decoded from %d UUID strings, the first of which is at %v",
				f.Focus.Start, count, strings[[uuidSize]byte(data[start:])])
		}
	}
}

func longestUUIDRun(data []byte, strings map[[uuidSize]byte]memimage.Addr) (start, count uint64) {
	for at := 0; at+uuidSize <= len(data); at += 8 {
		end := at
		for end+uuidSize <= len(data) && !raw.Blank(data[end:end+uuidSize]) && strings[[uuidSize]byte(data[end:])] != 0 {
			end += uuidSize
		}
		if run := uint64(end-at) / uuidSize; run > count {
			start, count = uint64(at), run
		}
		at = max(at, end-8)
	}
	return start, count
}

// findUUIDs decodes the UUID strings in private memory and in the program, as UuidFromString would.
func (s *scan) findUUIDs() map[[uuidSize]byte]memimage.Addr {
	found, searched := map[[uuidSize]byte]memimage.Addr{}, 0
	for i := range s.Regions {
		if region := &s.Regions[i]; region.Kind == memimage.Private || region.Kind == memimage.Image && (s.isProgram(region) || !installed(region.Path())) {
			for run := range s.Memory.Runs(region) {
				for addr := range run.Pages {
					if searched += memimage.PageSize; run.State != memimage.Resident || searched > maxUUIDSearch || len(found) > maxUUIDs || !s.effort.left() {
						break
					}
					s.effort.glance(memimage.PageSize)
					s.uuidsInPage(addr, found)
				}
			}
		}
	}
	return found
}

func (s *scan) uuidsInPage(addr memimage.Addr, found map[[uuidSize]byte]memimage.Addr) {
	page, _ := s.Memory.Page(addr)
	for at := 0; ; at++ {
		next := bytes.IndexByte(page[at:], '-')
		if next < 0 {
			return
		}
		at += next
		// The first dash is the ninth character, in ASCII or in UTF-16, and the second comes five later.
		for _, width := range []int{1, 2} {
			if second := at + 5*width; second < len(page) && page[second] != '-' {
				continue
			}
			start := addr.Add(uint64(at - 8*width))
			if value, ok := decodeUUID(memimage.Bytes(s.Memory, start, uint64(uuidLength*width)), width); ok && found[value] == 0 {
				found[value] = start
			}
		}
	}
}

func decodeUUID(text []byte, width int) (value [uuidSize]byte, ok bool) {
	digits := make([]byte, 0, 2*uuidSize)
	for i := 0; i < len(text)/width; i++ {
		if isDash := i == 8 || i == 13 || i == 18 || i == 23; isDash != (text[i*width] == '-') {
			return value, false
		} else if !isDash {
			digits = append(digits, text[i*width])
		}
	}
	n, err := hex.Decode(value[:], digits)
	for _, field := range [][]byte{value[:4], value[4:6], value[6:8]} {
		slices.Reverse(field)
	}
	return value, err == nil && n == uuidSize
}
