// Package winuser reads what Windows keeps in a process's own memory, for
// kernel images and minidumps alike. Programs depend on these layouts, so they
// differ only between 32 and 64 bits.
package winuser

import (
	"strings"
	"time"

	"github.com/lodger-forensics/lodger/internal/raw"
	"github.com/lodger-forensics/lodger/internal/text"
	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/layout"
)

// place is the offset of a member in 32-bit and in 64-bit processes.
type place [2]uint64

var (
	pebImageBase, pebLoader, pebParameters = place{0x08, 0x10}, place{0x0c, 0x18}, place{0x10, 0x20}
	pebMajorVersion                        = place{0xa4, 0x118}
	parametersPath, parametersCommandLine  = place{0x38, 0x60}, place{0x40, 0x70}
	parametersEnvironment                  = place{0x48, 0x80}
	loaderLists                            = place{0x0c, 0x10}
	entryBase, entrySize                   = place{0x18, 0x30}, place{0x20, 0x40}
	entryPath, entryName                   = place{0x24, 0x48}, place{0x2c, 0x58}
	entryLoadCount                         = place{0x38, 0x6c}
	tebStackBase, tebSelf, tebPEB          = place{0x04, 0x08}, place{0x18, 0x30}, place{0x30, 0x60}
)

const (
	// MaxModules is far above what a process or a kernel loads.
	MaxModules     = 16 << 10
	maxEnvironment = 1 << 20
	// MaxPathBytes is eight times what Windows allows a path by default.
	MaxPathBytes = 4096
)

// Space is memory that holds structures of one pointer size.
type Space struct{ *layout.Space }

// In returns memory as code of so many bits sees it.
func In(memory memimage.Pager, bits int) Space {
	return Space{&layout.Space{Pager: memory, PointerSize: uint64(bits / 8)}}
}

func (s Space) field(p place, size uint64) layout.Field {
	return layout.Field{Offset: p[s.PointerSize/8], Size: size}
}

func (s Space) pointer(p place) layout.Field { return s.field(p, s.PointerSize) }

// String reads the UNICODE_STRING at addr.
func (s Space) String(addr memimage.Addr) (string, bool) { return s.stringUpTo(addr, 1<<16) }

// FileName is String for the name of a file, which is cut at MaxPathBytes, as thousands of entries could share one of 64 KiB.
func (s Space) FileName(addr memimage.Addr) (string, bool) { return s.stringUpTo(addr, MaxPathBytes) }

func (s Space) stringUpTo(addr memimage.Addr, limit uint64) (string, bool) {
	o := s.At(addr)
	size := min(o.Uint(layout.Field{Size: 2}), limit)
	data := memimage.Bytes(s, o.Pointer(s.Word(1)), size)
	if o.Failed || uint64(len(data)) < size {
		return "", false
	}
	return text.CString([]byte(text.UTF16(data))), true
}

// Time converts a FILETIME to whole seconds, as Volatility shows them. Zero stays the zero time.
func Time(ticks uint64) time.Time {
	const ticksPerSecond, secondsBefore1970, year10000 = 10_000_000, 11644473600, 253402300800
	if seconds := int64(ticks/ticksPerSecond) - secondsBefore1970; ticks >= ticksPerSecond && seconds < year10000 {
		return time.Unix(seconds, 0).UTC()
	}
	return time.Time{}
}

// PEB is a process environment block.
type PEB struct {
	Space
	Addr memimage.Addr
}

// Plausible reports whether the block can be read and names a version of Windows NT.
func (p PEB) Plausible() bool {
	major := p.Uint(p.Addr, p.field(pebMajorVersion, 4))
	return p.Addr != 0 && p.Addr.Offset() == 0 && major >= 5 && major <= 20 && p.ImageBase() != 0 && p.ImageBase().Offset() == 0
}

// ImageBase returns where the process believes its program to be, or 0.
func (p PEB) ImageBase() memimage.Addr { return p.Follow(p.Addr, p.pointer(pebImageBase)) }

func (p PEB) parameter(at place) string {
	if parameters := p.Follow(p.Addr, p.pointer(pebParameters)); parameters != 0 {
		s, _ := p.String(parameters.Add(p.pointer(at).Offset))
		return s
	}
	return ""
}

// Path returns the program's path, or "".
func (p PEB) Path() string { return p.parameter(parametersPath) }

// CommandLine returns the command line, or "".
func (p PEB) CommandLine() string { return p.parameter(parametersCommandLine) }

// Environment returns the address of the environment, and the NAME=value strings that can be read.
func (p PEB) Environment() (block memimage.Addr, variables []string) {
	block = p.Follow(p.Addr, p.pointer(pebParameters), p.pointer(parametersEnvironment))
	for size := uint64(memimage.PageSize); block != 0 && size <= maxEnvironment; size *= 4 {
		data := memimage.Bytes(p, block, size)
		all, _, ended := strings.Cut(text.UTF16(data), "\x00\x00")
		if variables = strings.Split(all, "\x00"); ended {
			break
		}
		if variables = variables[:len(variables)-1]; uint64(len(data)) < size {
			break
		}
	}
	return block, variables
}

// Order selects one of the loader's three lists.
type Order uint64

// The lists.
const (
	LoadOrder Order = iota
	MemoryOrder
	InitOrder
)

// Entry is a loaded module, as the loader or the kernel lists it. Its names are empty if they cannot be read.
type Entry struct {
	memimage.Module
	Addr      memimage.Addr
	Name      string
	LoadCount int16
	Space     Space
}

// Modules walks one of the loader's lists, and reports whether it is whole.
func (p PEB) Modules(order Order) ([]Entry, bool) {
	list := p.ModuleList(order, MaxModules)
	return p.Entries(list), list.Whole
}

// ModuleList finds up to limit entries of such a list.
func (p PEB) ModuleList(order Order, limit int) layout.List {
	loader := p.Follow(p.Addr, p.pointer(pebLoader))
	if loader == 0 {
		return layout.List{}
	}
	return p.EntryList(loader.Add(p.pointer(loaderLists).Offset+2*uint64(order)*p.PointerSize), order, limit)
}

// EntryList walks a list of loader entries. The kernel's list of drivers has the same form.
func (s Space) EntryList(head memimage.Addr, order Order, limit int) layout.List {
	return s.List(head, s.Word(2*uint64(order)), min(limit, MaxModules), func(addr memimage.Addr) bool {
		o := s.At(addr)
		return o.Pointer(s.pointer(entryBase)).Offset() == 0 && !o.Failed
	})
}

// Entries reads the entries of a list.
func (s Space) Entries(list layout.List) []Entry {
	entries := make([]Entry, len(list.Items))
	for i, addr := range list.Items {
		entries[i] = s.Entry(addr)
	}
	return entries
}

// Entry reads one loader entry.
func (s Space) Entry(addr memimage.Addr) Entry {
	return s.EntryWith(addr, func(name memimage.Addr) string {
		text, _ := s.FileName(name)
		return text
	})
}

// EntryWith is Entry with another way of reading the UNICODE_STRING at an address.
func (s Space) EntryWith(addr memimage.Addr, readString func(memimage.Addr) string) Entry {
	o := s.At(addr)
	e := Entry{Addr: addr, Space: s, LoadCount: int16(o.Uint(s.field(entryLoadCount, 2)))}
	e.Range = memimage.Span(s.EntryBase(addr), o.Uint(s.field(entrySize, 4)))
	e.Path, e.Name = readString(o.Member(s.pointer(entryPath))), readString(o.Member(s.pointer(entryName)))
	return e
}

// EntryBase returns the base address in the loader entry at addr.
func (s Space) EntryBase(addr memimage.Addr) memimage.Addr {
	return s.Follow(addr, s.pointer(entryBase))
}

// TEB is a thread environment block.
type TEB struct {
	Space
	Addr memimage.Addr
}

// Plausible reports whether the block points to itself.
func (t TEB) Plausible() bool { return t.Addr != 0 && t.Follow(t.Addr, t.pointer(tebSelf)) == t.Addr }

// PEB returns the block of the thread's process.
func (t TEB) PEB() PEB { return PEB{t.Space, t.Follow(t.Addr, t.pointer(tebPEB))} }

// StackTop returns the address above the thread's stack, or 0.
func (t TEB) StackTop() memimage.Addr { return t.Follow(t.Addr, t.pointer(tebStackBase)) }

// WoW64 returns the 32-bit block of a WoW64 thread, which lies two pages after its 64-bit one.
func (t TEB) WoW64() TEB { return TEB{In(t.Pager, 32), t.Addr + 2*memimage.PageSize} }

// Offsets in a 32-bit CONTEXT, from winnt.h.
const x86IP, x86SP = 0xb8, 0xc4

// Registers32 returns the instruction and stack pointers of a 32-bit CONTEXT.
func Registers32(context raw.Bytes) (ip, sp memimage.Addr) {
	return memimage.Addr(context.U32(x86IP)), memimage.Addr(context.U32(x86SP))
}

// Describe completes a thread from its block. While a WoW64 thread is in a system
// call it runs 64-bit code on another stack, and its own registers are saved aside.
func (t TEB) Describe(thread *memimage.Thread, p *memimage.Process) {
	// The second TLS slot points to two words of flags and the saved CONTEXT.
	const savedSlot, savedContext = 0x1488, 4
	if thread.StackTop = t.StackTop(); t.PointerSize == 4 || p.Bits != 32 || !t.WoW64().Plausible() {
		return
	}
	onNativeStack := thread.SP == 0 || p.RegionAt(thread.SP) == p.RegionAt(thread.StackTop-1)
	thread.StackTop = t.WoW64().StackTop()
	ip, sp := Registers32(memimage.Bytes(t, t.Pointer(t.Addr+savedSlot)+savedContext, x86SP+4))
	if onNativeStack {
		thread.SP = sp
	}
	if region := p.RegionAt(thread.IP); onNativeStack && (region == nil || region.Kind == memimage.Image) {
		thread.IP = ip
	}
}
