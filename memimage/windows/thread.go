package windows

import (
	"time"

	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/layout"
	"github.com/lodger-forensics/lodger/memimage/winuser"
)

const maxThreads = 1 << 18

// Thread is an ETHREAD.
type Thread struct {
	Location
	PID, TID         uint64
	Start, UserStart memimage.Addr
	Created, Exited  time.Time
	Process          memimage.Addr

	teb, trapFrame memimage.Addr
}

func (k *Kernel) thread(at Location) *Thread {
	k.threadsOnce.Do(k.settleThreads)
	f := &k.fields.Thread
	space, addr := k.spaceOf(at)
	o := space.At(addr)
	client, created := o.Bytes(f.Client), o.Uint(f.Created)
	if !plausibleTime(created) {
		created >>= 3 // XP keeps flags in the low bits
	}
	t := &Thread{
		Location: at, PID: client.Uint(0, k.PointerSize), TID: client.Uint(k.PointerSize, k.PointerSize),
		Start: o.Pointer(f.Start), UserStart: o.Pointer(f.UserStart), Created: winuser.Time(created),
		Process: o.Pointer(f.Process), teb: o.Pointer(f.TEB), trapFrame: o.Pointer(f.TrapFrame),
	}
	// While a thread lives, a list entry takes the place of its exit time.
	if exited := o.Uint(f.Exited); plausibleTime(exited) {
		t.Exited = winuser.Time(exited)
	}
	if o.Failed || !plausibleID(t.PID) || !plausibleID(t.TID) {
		return nil
	}
	return t
}

// Threads walks the process's list of threads.
func (p *Process) Threads() []*Thread {
	k := p.kernel
	if k.threadsOnce.Do(k.settleThreads); p.Addr == 0 {
		return nil
	}
	read := func(addr memimage.Addr) *Thread { return k.thread(k.locationOf(addr)) }
	threads, cut := share(p, memimage.ThreadQuota, func(p *Process, limit int) (layout.Collected[Thread], int) {
		list := layout.Collect(k.Space.Space, p.Addr.Add(k.fields.Process.Threads.Offset), k.fields.Thread.Links, min(limit, maxThreads), read)
		return list, list.Visited
	})
	if !threads.Whole && !cut {
		k.gaps.Addf("pid %d: its list of threads is damaged", p.PID)
	}
	return threads.Values
}

// model returns a thread's user-mode state, from the trap frame of its last entry into the kernel.
func (k *Kernel) model(t *Thread, p *memimage.Process) memimage.Thread {
	thread := memimage.Thread{ID: t.TID, Start: t.UserStart}
	register := func(f layout.Field) memimage.Addr { return k.Follow(t.trapFrame, f) }
	if ip, sp := register(k.fields.Trap.IP), register(k.fields.Trap.SP); k.userHalf().Contains(ip) && k.userHalf().Contains(sp) {
		thread.IP, thread.SP = ip, sp
	}
	if teb := (winuser.TEB{Space: winuser.In(p.Memory, k.Image.Bits), Addr: t.teb}); teb.Plausible() {
		teb.Describe(&thread, p)
	}
	return thread
}
