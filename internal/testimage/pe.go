package testimage

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lodger-forensics/lodger/internal/raw"
)

// Section characteristics.
const (
	SectionCode      = 0x60000020
	SectionConstants = 0x40000040
	SectionData      = 0xc0000040
)

// Import is a function that an image uses, with the address that it is bound to.
type Import struct {
	Module, Name string // a name like "#7" is an ordinal
	Address      uint64
}

// PE describes an image with a section each of code, tables and data.
type PE struct {
	Bits      int
	Base      uint64
	Name      string
	Program   bool // not a DLL
	Managed   bool
	Code      []byte // at CodeRVA
	CodeFlags uint32 // SectionCode if 0
	CodeName  string // ".text" if empty
	DataSize  uint64
	Exports   map[string]uint64 // to RVAs
	Forwards  map[string]string // to "module.function"
	Imports   []Import          // those of one module together
	Pointers  []uint64          // RVAs in the code's first page that hold the image's base, with a relocation each
	Debug     []byte            // a CodeView record
}

// CodeRVA is where an image's code starts.
const CodeRVA = Page

// TablesRVA returns where the read-only section starts, with the import address table.
func (p PE) TablesRVA() uint64 { return CodeRVA + raw.AlignUp(uint64(max(1, len(p.Code))), Page) }

// tablePages is the size of the read-only section.
const tablePages = 2

// DataRVA returns where the writable section starts.
func (p PE) DataRVA() uint64 { return p.TablesRVA() + tablePages*Page }

// Size returns the size of the image in memory.
func (p PE) Size() uint64 { return p.DataRVA() + raw.AlignUp(max(1, p.DataSize), Page) }

// Slot returns the RVA of an import's entry in the address table.
func (p PE) Slot(index int) uint64 {
	slot := uint64(index)
	for i := 1; i <= index; i++ {
		if p.Imports[i].Module != p.Imports[i-1].Module {
			slot++
		}
	}
	return p.TablesRVA() + slot*uint64(p.Bits/8)
}

type peWriter struct {
	PE
	image       raw.Bytes
	next        uint64
	directories [16][2]uint32
}

func (w *peWriter) add(data []byte) uint32 {
	at := w.next
	copy(w.image[at:w.DataRVA()][:len(data)], data)
	w.next = raw.AlignUp(at+uint64(len(data)), 8)
	return uint32(at)
}

func (w *peWriter) table(index int, data []byte) {
	w.directories[index] = [2]uint32{w.add(data), uint32(len(data))}
}

// Image returns the image as the loader lays it out.
func (p PE) Image() []byte {
	w := &peWriter{PE: p, image: make([]byte, p.Size()), next: p.TablesRVA()}
	copy(w.image[CodeRVA:], p.Code)
	w.imports()
	w.exports()
	if len(p.Pointers) > 0 {
		block := encode(uint32(CodeRVA), uint32(8+2*len(p.Pointers)))
		for _, rva := range p.Pointers {
			w.image.Put(rva, uint64(p.Bits/8), p.Base)
			block = append(block, encode(map[int]uint16{32: 3, 64: 10}[p.Bits]<<12|uint16(rva-CodeRVA))...)
		}
		w.table(5, block)
	}
	if p.Debug != nil {
		record := w.add(p.Debug)
		w.table(6, encode([3]uint32{}, [4]uint32{2, uint32(len(p.Debug)), record, record}))
	}
	if p.Managed {
		w.table(14, encode(uint32(72), uint16(2), uint16(5), w.add([]byte("BSJB\x01\x00\x01\x00")), [15]uint32{8, 1}))
	}
	copy(w.image[p.DataRVA():], "inert test data")
	copy(w.image, w.headers())
	return w.image
}

// File returns the image as it would lie on disk, with sections aligned to 512 bytes.
func (p PE) File() []byte {
	image := p.Image()
	return slices.Concat(image[:0x400], image[CodeRVA:])
}

func (w *peWriter) imports() {
	if len(w.Imports) == 0 {
		return
	}
	word := uint64(w.Bits / 8)
	w.table(12, make([]byte, w.Slot(len(w.Imports)-1)+2*word-w.TablesRVA()))
	lookup := uint64(w.add(make([]byte, w.directories[12][1]))) - w.TablesRVA()
	var descriptors []byte
	for i, imported := range w.Imports {
		name := uint64(w.add(encode(uint16(0), imported.Name, byte(0))))
		if ordinal, err := strconv.Atoi(strings.TrimPrefix(imported.Name, "#")); err == nil {
			name = 1<<(w.Bits-1) | uint64(ordinal)
		}
		w.image.Put(w.Slot(i), word, imported.Address)
		w.image.Put(w.Slot(i)+lookup, word, name)
		if i == 0 || imported.Module != w.Imports[i-1].Module {
			descriptors = append(descriptors, encode([5]uint32{uint32(w.Slot(i) + lookup), 0, 0, w.add(encode(imported.Module, byte(0))), uint32(w.Slot(i))})...)
		}
	}
	w.table(1, append(descriptors, make([]byte, 20)...))
}

func (w *peWriter) exports() {
	names := slices.AppendSeq(slices.Collect(maps.Keys(w.Exports)), maps.Keys(w.Forwards))
	if slices.Sort(names); len(names) == 0 {
		return
	}
	start := w.add(make([]byte, 40))
	var functions, nameRVAs []uint32
	var ordinals []uint16
	for i, name := range names {
		target := uint32(w.Exports[name])
		if forward, ok := w.Forwards[name]; ok {
			target = w.add(encode(forward, byte(0)))
		}
		functions, nameRVAs, ordinals = append(functions, target), append(nameRVAs, w.add(encode(name, byte(0)))), append(ordinals, uint16(i))
	}
	count := uint32(len(names))
	copy(w.image[start+12:], encode(w.add(encode(w.Name, byte(0))), [3]uint32{1, count, count},
		w.add(encode(functions)), w.add(encode(nameRVAs)), w.add(encode(ordinals))))
	w.directories[0] = [2]uint32{start, uint32(w.next) - start}
}

func (w *peWriter) headers() []byte {
	machine, flags := uint16(0x8664), uint16(0x2022)
	base, limits := encode(w.Base), encode([4]uint64{1 << 20, Page, 1 << 20, Page})
	magic := uint16(0x20b)
	if w.Bits == 32 {
		machine, flags, magic = 0x14c, 0x2102, 0x10b
		base, limits = encode(uint32(w.DataRVA()), uint32(w.Base)), encode([4]uint32{1 << 20, Page, 1 << 20, Page})
	}
	if w.Program {
		flags &^= 0x2000
	}
	optional := encode(magic, uint16(14), [5]uint32{uint32(len(w.Code)), 0, 0, CodeRVA, CodeRVA}, base, [2]uint32{Page, 0x200},
		[6]uint16{6, 0, 0, 0, 6, 0}, [4]uint32{0, uint32(w.Size()), 0x400, 0}, uint16(2), uint16(0x140), limits, [2]uint32{0, 16}, w.directories)
	out := encode("MZ", [58]byte{}, uint32(0x80), [64]byte{}, "PE\x00\x00", machine, uint16(3), [3]uint32{}, uint16(len(optional)), flags, optional)
	if w.CodeName == "" {
		w.CodeName = ".text"
	}
	if w.CodeFlags == 0 {
		w.CodeFlags = SectionCode
	}
	bounds := []uint64{CodeRVA, w.TablesRVA(), w.DataRVA(), w.Size()}
	for i, name := range []string{w.CodeName, ".rdata", ".data"} {
		size := uint32(bounds[i+1] - bounds[i])
		out = append(out, encode((name + "\x00\x00\x00\x00")[:8], [7]uint32{size, uint32(bounds[i]), size, uint32(bounds[i]) - CodeRVA + 0x400},
			[]uint32{w.CodeFlags, SectionConstants, SectionData}[i])...)
	}
	return out
}
