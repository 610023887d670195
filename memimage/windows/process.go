package windows

import (
	"slices"
	"sync"
	"time"

	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/layout"
	"github.com/lodger-forensics/lodger/memimage/winuser"
)

const (
	maxProcesses = 1 << 18
	maxID        = 1 << 26 // ids are handles, of which a table holds 2^24, times four
	// The FILETIMEs of 1980, where a flat clock battery leaves a machine, and of 2200.
	earliestTime, latestTime = 119600064000000000, 189025920000000000
)

// Process is an EPROCESS.
type Process struct {
	Location
	PID, ParentPID  uint64
	Name            string
	ThreadCount     uint64
	Created, Exited time.Time // zero if there is none

	kernel *Kernel
	space  *layout.Space // where the structure is read
	root   memimage.Phys
	vads   func() []VAD
	// group is those with which it shares quotas. The functions say whether its tables and its views are within theirs.
	group                *memimage.Group[*Process]
	walkable, searchable func() bool
}

// Processes returns the kernel's list of processes.
func (k *Kernel) Processes() []*Process { return k.processes }

func plausibleID(id uint64) bool      { return id != 0 && id%4 == 0 && id < maxID }
func plausibleTime(ticks uint64) bool { return ticks > earliestTime && ticks < latestTime }

func (k *Kernel) process(at Location) *Process {
	f := &k.fields.Process
	space, addr := k.spaceOf(at)
	o := space.At(addr)
	p := &Process{
		Location: at, PID: o.Uint(f.PID), ParentPID: o.Uint(f.Parent), Name: o.CString(f.Name), ThreadCount: o.Uint(f.ThreadCount),
		Created: winuser.Time(o.Uint(f.Created)), Exited: winuser.Time(o.Uint(f.Exited)),
		kernel: k, space: space, root: rootIn(k.Tables.Mode, uint64(o.Pointer(f.Root))),
	}
	// Malware edits names and the type in the header, so neither may hide a listed process.
	if o.Failed || !plausibleID(p.PID) || !k.inKernel(o.Pointer(f.Threads)) {
		return nil
	}
	p.vads, p.group = sync.OnceValue(p.readVADs), &memimage.Group[*Process]{}
	p.walkable, p.searchable = sync.OnceValue(p.weigh), sync.OnceValue(p.weighViews)
	return p
}

// ProcessAt returns the process at a kernel address, or nil.
func (k *Kernel) ProcessAt(addr memimage.Addr) *Process {
	if !k.inKernel(addr) {
		return nil
	}
	return k.process(k.locationOf(addr))
}

func (p *Process) object() *layout.Object {
	_, addr := p.kernel.spaceOf(p.Location)
	return p.space.At(addr)
}

// processList walks the list through the given links. Its head is a kernel variable that precedes System.
func (k *Kernel) processList(links layout.Field, limit int, plausible func(memimage.Addr) bool) layout.List {
	first := k.system.Add(links.Offset)
	if head := k.Follow(first, k.Word(1)); k.inImage(head) {
		return k.List(head, links, limit, plausible)
	}
	list := k.List(first, links, limit, plausible)
	list.Items, list.Forward, list.Whole = append([]memimage.Addr{k.system}, list.Items...), list.Forward+1, false
	return list
}

func (k *Kernel) readProcesses() {
	defer func() { group(k.processes) }()
	found := map[memimage.Addr]*Process{k.system: k.ProcessAt(k.system)}
	list := k.processList(k.fields.Process.Links, maxProcesses, func(addr memimage.Addr) bool {
		found[addr] = k.ProcessAt(addr)
		return found[addr] != nil
	})
	for _, addr := range list.Items {
		if found[addr] != nil {
			k.processes = append(k.processes, found[addr])
		}
	}
	if k.covered = list.Covered; list.Whole || len(k.processes) == 0 {
		return
	}
	backwards, how := len(k.processes)-list.Forward, "by walking it backwards"
	if !list.Covered {
		k.processes, how = append(k.processes, k.unlisted()...), "backwards or by scanning"
	}
	k.gaps.Addf("the process list breaks after pid %d; %d more processes were found %s",
		k.processes[min(max(list.Forward, 1), len(k.processes))-1].PID, max(backwards, len(k.processes)-list.Forward), how)
}

// unlisted returns the processes that run but are not in the list.
func (k *Kernel) unlisted() []*Process {
	listed := map[memimage.Addr]bool{}
	for _, p := range k.processes {
		listed[p.Addr] = true
	}
	return group(slices.DeleteFunc(k.inUse().processes(), func(p *Process) bool { return listed[p.Addr] || !p.running() }))
}

// Soundness counts the listed processes whose page tables map the kernel, and says whether all that run do.
// They do not if memory is read from the wrong place in the file.
func (k *Kernel) Soundness() (sound int, all bool) {
	all = true
	for _, p := range k.processes {
		if p.mapsKernel() {
			sound++
		} else if p.Exited.IsZero() {
			all = false
		}
	}
	return sound, all
}

// running tells a live process from the remains of one in freed memory: its
// first thread still points back to it, and its page tables still map the kernel.
func (p *Process) running() bool {
	k := p.kernel
	head := p.Addr.Add(k.fields.Process.Threads.Offset)
	first := k.Pointer(head)
	return p.Exited.IsZero() && first != head && k.Follow(first, k.Word(1)) == head && p.mapsKernel()
}

func (p *Process) mapsKernel() bool {
	want, _ := p.kernel.Tables.Translate(p.kernel.Base)
	got, mapped := p.memory().walker.Translate(p.kernel.Base)
	return mapped && got == want
}

// memory returns the address space without its VADs, which cost time to read.
func (p *Process) memory() *Memory { return p.kernel.memory(p.root, nil) }

// Memory returns the process's address space.
func (p *Process) Memory() *Memory {
	root := p.root
	if !p.Exited.IsZero() && !p.mapsKernel() {
		root = ^memimage.Phys(0) // the page has been given to someone else
	}
	memory := p.kernel.memory(root, p.vads)
	memory.walker.Allowed, memory.searchable = p.walkable, p.searchable
	return memory
}

// HandleCount returns the number of open handles, which only Windows before 8.1 counts.
func (p *Process) HandleCount() (uint64, bool) {
	f := &p.kernel.fields
	table := p.kernel.At(p.object().Pointer(f.Process.Handles))
	count := table.Uint(f.Handle.Count)
	return count, f.Handle.Count.Known() && !table.Failed
}

// Session returns the id of the process's session. Yes means that it could be read, No that there is none.
func (p *Process) Session() (uint64, memimage.Fact) {
	addr := p.object().Pointer(p.kernel.fields.Process.Session)
	if addr == 0 {
		return 0, memimage.No
	}
	// Before Windows 8 a session's structure is mapped only in its own processes.
	session := winuser.In(p.memory(), p.kernel.Image.Bits).At(addr)
	if id := session.Uint(p.kernel.fields.SessionID); !session.Failed {
		return id, memimage.Yes
	}
	return 0, memimage.Unknown
}

// IsWoW64 reports whether the process is a 32-bit one on 64-bit Windows.
func (p *Process) IsWoW64() bool { return p.object().Pointer(p.kernel.fields.Process.WoW64) != 0 }

// AuditPath returns the program's path as the kernel recorded it, or "".
func (p *Process) AuditPath() string {
	path, _ := p.kernel.String(p.object().Pointer(p.kernel.fields.Process.Audit))
	return path
}

// MappedBase returns where the kernel mapped the program.
func (p *Process) MappedBase() memimage.Addr { return p.object().Pointer(p.kernel.fields.Process.Base) }

// ImageFile returns the program's file object. The Fact says whether there is
// one; only Windows 10 and later record it.
func (p *Process) ImageFile() (memimage.Addr, memimage.Fact) {
	o, field := p.object(), p.kernel.fields.Process.File
	if file := o.Pointer(field); field.Known() && !o.Failed {
		return file, memimage.FactOf(file != 0)
	}
	return 0, memimage.Unknown
}

// PEBs returns the process's environment block, then the 32-bit one of a WoW64 process. System has none.
func (p *Process) PEBs(memory memimage.Pager) []winuser.PEB {
	k, o := p.kernel, p.object()
	var blocks []winuser.PEB
	if addr := o.Pointer(k.fields.Process.PEB); addr != 0 {
		blocks = append(blocks, winuser.PEB{Space: winuser.In(memory, k.Image.Bits), Addr: addr})
	}
	if addr := k.wow64PEB(o.Pointer(k.fields.Process.WoW64)); addr != 0 {
		blocks = append(blocks, winuser.PEB{Space: winuser.In(memory, 32), Addr: addr})
	}
	return blocks
}

// wow64PEB follows the WoW64 pointer, which is the block's own address or that of a structure that starts with it.
func (k *Kernel) wow64PEB(pointer memimage.Addr) memimage.Addr {
	if k.inKernel(pointer) {
		return k.Pointer(pointer)
	}
	return pointer
}

// Modules walks one of the loader's lists in each of the process's blocks. A list that has met
// a page which is merely out of RAM is not whole, yet not damaged.
func (p *Process) Modules(order winuser.Order) (entries []winuser.Entry, whole, damaged bool) {
	type found struct {
		blocks   []winuser.PEB
		lists    []layout.List
		pagedOut bool
	}
	f, cut := share(p, moduleQuotas[order], func(p *Process, limit int) (f found, used int) {
		memory := &watcher{Pager: p.Memory()}
		f.blocks = p.PEBs(memory)
		for _, peb := range f.blocks {
			list := peb.ModuleList(order, limit-used)
			f.lists, used = append(f.lists, list), used+list.Visited
		}
		f.pagedOut = memory.pagedOut
		return f, used
	})
	whole = len(f.blocks) > 0
	for i, peb := range f.blocks {
		entries, whole = append(entries, peb.Entries(f.lists[i])...), whole && f.lists[i].Whole
	}
	return entries, whole, !whole && !cut && len(entries) > 0 && !f.pagedOut
}

// LoadTime returns when a module was loaded, or the zero time. Windows 7 began to record it.
func (k *Kernel) LoadTime(entry winuser.Entry) time.Time {
	field := k.fields.LoadTime
	if entry.Space.PointerSize != k.PointerSize && field.Known() {
		// The table has the kernel's own width. On 64-bit Windows 7 the time is at 0xd8, and since 8 at 0x100.
		field.Offset = map[bool]uint64{true: 0x70, false: 0x88}[field.Offset < 0x100]
	}
	return winuser.Time(entry.Space.Uint(entry.Addr, field))
}
