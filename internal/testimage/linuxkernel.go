package testimage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lodger-forensics/lodger/internal/raw"
)

// Linux describes a machine.
type Linux struct {
	FiveLevel bool
	Maple     bool // mappings in a maple tree, as since 6.1
	// NewKallsyms puts the offsets last, as since 6.4; PointToKallsyms lists the tables in VMCOREINFO, as since 6.0.
	NewKallsyms, PointToKallsyms bool
	TextSymbolsOnly              bool // built without KALLSYMS_ALL
	NoBTF, NoNote                bool
	Processes                    []LinuxProcess
	Size                         uint64 // of RAM, if not the least that will do
}

// LinuxImage is a built machine.
type LinuxImage struct {
	*Space
	ISF   []byte
	Tasks map[uint64]uint64 // pid to address
	Note  string

	spec    Linux
	types   linuxTypes
	symbols map[string]uint64
	files   map[fileIdentity]cachedFile
	heap    uint64
	root    struct{ mount, entry uint64 }
}

// Addresses of the machine. The kernel is moved from where it was linked, as by KASLR.
const (
	// LinuxRelease is the kernel's name.
	LinuxRelease = "6.9.0-test"
	linuxBanner  = "Linux version " + LinuxRelease + " (builder) #1 SMP\n"
	linuxRAM     = 8 << 20
	linuxSlide   = 0x0c600000
	linuxText    = 0xffffffff81000000 + linuxSlide
	linuxPhys    = 6 << 20
	directMap    = 0xffff8bc800000000
	vmemmap      = 0xffffe40000000000
)

// Build lays the machine out in RAM.
func (spec Linux) Build() *LinuxImage {
	paging := FourLevel
	if spec.FiveLevel {
		paging = FiveLevel
	}
	m := &LinuxImage{spec: spec, types: newLinuxTypes(spec.Maple), Tasks: map[uint64]uint64{}, symbols: map[string]uint64{
		"_stext": linuxText, "linux_banner": linuxText + 0x1000, "init_uts_ns": linuxText + 0x1200, "max_pfn": linuxText + 0x1400,
		"vmemmap_base": linuxText + 0x1408, "init_task": linuxText + 0x2000, "init_top_pgt": linuxText + 0x3000,
	}}
	m.files = map[fileIdentity]cachedFile{}
	m.Space = &Space{NewRAM(cmp.Or(spec.Size, linuxRAM)), paging, linuxPhys + 0x3000}
	if spec.Size != 0 { // more would not fit below the kernel
		m.Next = linuxRAM
	}
	m.Entry(linuxText, 1).Put(0, 8, linuxPhys|Present|Writable|LargePage)
	for at := uint64(0); at < m.Size; at += 2 << 20 {
		m.Entry(directMap+at, 1).Put(0, 8, at|Present|Writable|LargePage|NoExecute)
	}
	m.Store(vmemmap, make([]byte, m.Size/Page*m.types["page"].size))
	m.Store(m.symbols["linux_banner"], []byte(linuxBanner))
	m.Store(m.symbols["init_uts_ns"]+2*65, []byte(LinuxRelease))
	m.Put(m.symbols["max_pfn"], 8, linuxRAM/Page)
	m.Put(m.symbols["vmemmap_base"], 8, vmemmap)
	if !spec.NoBTF {
		section := m.types.btf()
		m.symbols["__start_BTF"], m.symbols["__stop_BTF"] = linuxText+0x80000, linuxText+0x80000+uint64(len(section))
		m.Store(m.symbols["__start_BTF"], section)
	}
	m.writeNote(m.writeKallsyms(linuxText + 0x10000))
	m.writeTasks()

	linked := object{}
	for name, addr := range m.symbols {
		linked[name] = object{"address": addr - linuxSlide}
	}
	linked["linux_banner"].(object)["constant_data"] = []byte(linuxBanner + "\x00")
	m.ISF = m.types.isf(linked)
	return m
}

func (m *LinuxImage) writeNote(kallsyms map[string]uint64) {
	sections := m.alloc(8)
	m.Put(sections, 8, m.object("mem_section", "section_mem_map", uint64(vmemmap|0xf)))
	m.Note = fmt.Sprintf("OSRELEASE=%s\nSYMBOL(init_uts_ns)=%x\nSYMBOL(swapper_pg_dir)=%x\nSYMBOL(_stext)=%x\nSYMBOL(mem_section)=%x\n"+
		"NUMBER(phys_base)=%d\nNUMBER(pgtable_l5_enabled)=%d\n", LinuxRelease, m.symbols["init_uts_ns"], m.symbols["init_top_pgt"],
		m.symbols["_stext"], sections, linuxPhys-(linuxText-0xffffffff80000000), len(m.Shifts)-4)
	for _, name := range slices.Sorted(maps.Keys(kallsyms)) {
		if m.spec.PointToKallsyms {
			m.Note += fmt.Sprintf("SYMBOL(kallsyms_%s)=%x\n", name, kallsyms[name])
		}
	}
	if !m.spec.NoNote {
		m.Write(m.Alloc(1), encode([3]uint32{11, uint32(len(m.Note))}, "VMCOREINFO\x00\x00", m.Note))
	}
}

// writeKallsyms stores the symbol table, with a token for each character and one for "_s".
func (m *LinuxImage) writeKallsyms(at uint64) map[string]uint64 {
	listed := maps.Clone(m.symbols)
	if m.spec.TextSymbolsOnly {
		maps.DeleteFunc(listed, func(name string, _ uint64) bool { return name[0] != '_' })
	}
	for i := range uint64(600) {
		listed[fmt.Sprint("function_", i)] = linuxText + 1 + i
	}
	var names, markers, offsets, tokens, index []byte
	for i, name := range slices.SortedFunc(maps.Keys(listed), func(a, b string) int { return cmp.Or(cmp.Compare(listed[a], listed[b]), cmp.Compare(a, b)) }) {
		if i%256 == 0 {
			markers = append(markers, encode(uint32(len(names)))...)
		}
		packed := []byte("T" + name)
		if name[:2] == "_s" {
			packed = []byte("T\x01" + name[2:])
		}
		names = append(append(names, byte(len(packed))), packed...)
		offsets = append(offsets, encode(int32(linuxText-1-listed[name]))...)
	}
	for token := range 256 {
		index = append(index, encode(uint16(len(tokens)))...)
		if token <= ' ' {
			tokens = append(tokens, "_s\x00"...)
		} else {
			tokens = append(tokens, byte(token), 0)
		}
	}
	tables := map[string][]byte{
		"offsets": offsets, "relative_base": encode(uint64(linuxText)), "num_syms": encode(uint32(len(listed))),
		"names": names, "markers": markers, "token_table": tokens, "token_index": index,
	}
	order := []string{"offsets", "relative_base", "num_syms", "names", "markers", "token_table", "token_index"}
	if m.spec.NewKallsyms {
		order = slices.Concat(order[2:], order[:2])
	}
	addresses := map[string]uint64{}
	for _, name := range order {
		m.Store(at, tables[name])
		addresses[name], at = at, raw.AlignUp(at+uint64(len(tables[name])), 8)
	}
	return addresses
}

// alloc returns kernel memory, aligned as maple nodes need.
func (m *LinuxImage) alloc(size uint64) uint64 {
	if size = raw.AlignUp(size, 256); m.heap%Page == 0 || m.heap%Page+size > Page {
		m.heap = directMap + m.Alloc(raw.AlignUp(size, Page)/Page)
	}
	m.heap += size
	return m.heap - size
}

// Member returns the address of a member, such as "task_struct.tasks.next", of the structure at addr.
func (m *LinuxImage) Member(addr uint64, path string) uint64 {
	return addr + m.types.member(path).offset
}

// fill sets members of the structure at addr from pairs of name and value.
func (m *LinuxImage) fill(addr uint64, structure string, pairs ...any) uint64 {
	for pair := range slices.Chunk(pairs, 2) {
		member := m.types.member(structure + "." + pair[0].(string))
		switch value := pair[1].(type) {
		case string:
			m.Store(addr+member.offset, []byte(value))
		case int:
			m.Put(addr+member.offset, member.size, uint64(value))
		default:
			m.Put(addr+member.offset, member.size, value.(uint64))
		}
	}
	return addr
}

func (m *LinuxImage) object(structure string, pairs ...any) uint64 {
	return m.fill(m.alloc(m.types[structure].size), structure, pairs...)
}

func (m *LinuxImage) text(s string) uint64 {
	addr := m.alloc(uint64(len(s) + 1))
	m.Store(addr, []byte(s))
	return addr
}
