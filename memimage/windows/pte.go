package windows

import (
	"math/bits"

	"github.com/lodger-forensics/lodger/internal/raw"
	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/layout"
	"github.com/lodger-forensics/lodger/memimage/paging"
	"github.com/lodger-forensics/lodger/memimage/winuser"
)

// Bits that the memory manager gives to entries, the same in every version.
const (
	notSwizzled  paging.Entry = 1 << 4 // the swizzle bit was set already, and belongs to the value
	copyOnWrite  paging.Entry = 1 << 9
	prototypeBit paging.Entry = 1 << 10
	transition   paging.Entry = 1 << 11 // in a present entry: writable, though not yet dirty

	protectionShift, protectionMask = 5, 0x1f
	decommitted                     = 0x10
	// askTheVAD stands in a prototype entry for the address that the VAD gives.
	askTheVAD = 0xffffffff
	// storeFile is the page-file number that Windows 10 gives to its compressed store.
	storeFile = 2
)

// Protect converts the memory manager's five bits of protection, as MmProtectToValue does.
func Protect(code uint64) winuser.Protect {
	protect := [8]winuser.Protect{
		winuser.NoAccess, winuser.ReadOnly, winuser.Execute, winuser.ExecuteRead,
		winuser.ReadWrite, winuser.WriteCopy, winuser.ExecuteReadWrite, winuser.ExecuteWriteCopy,
	}[code&7]
	if protect != winuser.NoAccess {
		protect |= [4]winuser.Protect{0, winuser.NoCache, winuser.Guard, winuser.WriteCombine}[code>>3&3]
	}
	return protect
}

// entryFormat is how this kernel encodes entries that are not present.
type entryFormat struct {
	pageFile, pageIndex, frame layout.Field
	// swizzle is a high bit that is set in such entries, so that the processor cannot speculate into RAM (L1TF).
	swizzle paging.Entry
	// noExecute says that the machine uses the no-execute bit. Without it, a present entry cannot tell code from data.
	noExecute bool
	hasStore  bool
}

func plainFormat(mode *paging.Mode) entryFormat {
	format := entryFormat{pageFile: bitField(1, 4), pageIndex: bitField(32, 32), frame: bitField(12, 36)}
	if mode.EntrySize == 4 {
		format.pageIndex = bitField(12, 20)
	}
	return format
}

func bitField(bit, width uint8) layout.Field { return layout.Field{Size: 8, Bit: bit, Bits: width} }

func (f *entryFormat) plain(e paging.Entry) paging.Entry {
	if !e.Has(paging.Present | notSwizzled) {
		e &^= f.swizzle
	}
	return e
}

// place is where a page's contents are.
type place struct {
	state memimage.PageState
	frame memimage.Phys // in RAM; for a page file, a number that no frame has
	inRAM bool
	data  raw.Bytes
}

// locate decodes an entry that does not lead to a prototype.
func (k *Kernel) locate(e paging.Entry) place {
	f := &k.format
	switch e = f.plain(e); {
	case e.Has(paging.Present):
		return k.inRAM(e.Frame())
	case e.Has(prototypeBit): // in a prototype itself, this points to the file's subsection
		return place{state: memimage.OnDisk}
	case e.Has(transition):
		return k.inRAM(memimage.Phys(f.frame.Extract(uint64(e)) * memimage.PageSize))
	}
	file, index := f.pageFile.Extract(uint64(e)), f.pageIndex.Extract(uint64(e))
	switch code := protectionOf(e); {
	case code == 0 || code == decommitted:
		return place{state: memimage.Untouched}
	case index == 0 || index == askTheVAD:
		return place{state: memimage.DemandZero, data: memimage.ZeroPage}
	case file < uint64(len(k.pageFiles)):
		if data := k.pageFiles[file].Slice(index*memimage.PageSize, memimage.PageSize); data != nil {
			return place{data: data, frame: memimage.Phys(1<<63 | file<<48 | index)}
		}
	case file == storeFile && f.hasStore:
		return place{state: memimage.Compressed}
	}
	return place{state: memimage.PagedOut}
}

func (k *Kernel) inRAM(frame memimage.Phys) place {
	data, state := k.Tables.Frame(frame)
	return place{state, frame, true, data}
}

func protectionOf(e paging.Entry) uint64 { return uint64(e) >> protectionShift & protectionMask }

// absentTable finds a page table that is on the standby list or in a page file.
func (k *Kernel) absentTable(e paging.Entry) (raw.Bytes, memimage.Phys) {
	if found := k.locate(e); found.state == memimage.Resident {
		return found.data, found.frame
	}
	return nil, 0
}

// prototypeAddress returns where a prototype entry points, or 0 if the VAD must be asked.
func (k *Kernel) prototypeAddress(e paging.Entry) memimage.Addr {
	e = k.format.plain(e)
	switch mode := k.Tables.Mode; {
	case mode == paging.X86 || e>>32 == askTheVAD || (e|k.format.swizzle)>>32 == askTheVAD:
		return 0 // 32-bit entries count from an unexported base; the VAD gives the same address
	case mode == paging.PAE:
		return memimage.Addr(e >> 32)
	}
	return memimage.Addr(int64(e) >> 16)
}

// settleFormat learns the swizzle bit and the use of no-execute from the entries of some processes.
func (k *Kernel) settleFormat(voters []*Process) {
	f, mode := &k.format, k.Tables.Mode
	if pte := k.fields.PTE; pte.PageFile.Size == mode.EntrySize {
		f.pageFile, f.frame = pte.PageFile, pte.Frame
	}
	f.hasStore = k.Major() >= 10
	if mode.EntrySize == 4 {
		return
	}
	const enough, maxLeaves = 64, 1 << 18
	votes, cast, leaves := map[paging.Entry]int{}, 0, 0
voting:
	for _, p := range voters {
		for leaf := range p.memory().walker.Leaves(k.userHalf()) {
			e := leaf.Entry
			f.noExecute = f.noExecute || leaf.Mapped() && e.Has(paging.NoExecute)
			// The high half is empty in a demand-zero entry, and above RAM in a transition entry.
			if high := e >> 32 << 32; !e.Has(paging.Present | prototypeBit | notSwizzled) {
				if e.Has(transition) {
					high = paging.Entry(e.Frame()) &^ (1<<max(32, bits.Len64(uint64(k.Tables.Memory.End()))) - 1)
				}
				if bits.OnesCount64(uint64(high)) <= 1 {
					votes[high]++
					cast++
				}
			}
			if leaves++; leaves > maxLeaves || cast >= enough && f.noExecute {
				break voting
			}
		}
	}
	for bit, count := range votes {
		if 2*count > cast && bit >= 1<<35 { // no processor has fewer than 36 address bits
			f.swizzle = bit
		}
	}
	// The patch that brought swizzling took over bit 4, and moved the page-file number out of its way.
	if f.swizzle != 0 && !k.fields.PTE.Swizzled.Known() {
		f.pageFile = bitField(12, 4)
	}
}

// Swizzle returns the bit that this kernel sets in entries that are not present, or 0.
func (k *Kernel) Swizzle() uint64 { return uint64(k.format.swizzle) }

// userHalf returns the addresses that belong to a process.
func (k *Kernel) userHalf() memimage.Range {
	if k.PointerSize == 8 {
		return memimage.Span(0, 1<<47)
	}
	if k.Base >= 3<<30 && k.system >= 3<<30 { // booted with /3GB
		return memimage.Span(0, 3<<30)
	}
	return memimage.Span(0, 2<<30)
}
