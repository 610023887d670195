package linux

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/layout"
)

const (
	maxPID         = 4 << 20 // PID_MAX_LIMIT
	maxTasks       = 1 << 20
	maxCommandLine = 128 << 10
	kernelThread   = 0x00200000 // PF_KTHREAD
	exiting        = 0x4        // PF_EXITING
)

// Task is a thread. The first thread of a process stands for the process.
type Task struct {
	Addr                memimage.Addr
	PID, TID, ParentPID uint64
	Name                string
	KernelThread        bool

	kernel  *Kernel
	mm      memimage.Addr
	exiting bool // it may have given up its memory
}

// Tasks returns the processes in the order of the kernel's list.
func (k *Kernel) Tasks() []*Task { return k.tasks }

func (k *Kernel) task(addr memimage.Addr) *Task {
	f, o := &k.fields.Task, k.At(addr)
	t := &Task{
		Addr: addr, PID: o.Uint(f.PID), TID: o.Uint(f.TID), Name: o.CString(f.Name),
		KernelThread: o.Uint(f.Flags)&kernelThread != 0, kernel: k, mm: o.Pointer(f.MM), exiting: o.Uint(f.Flags)&exiting != 0,
	}
	parent := o.Pointer(f.Parent)
	if o.Failed || t.PID == 0 || t.TID == 0 || max(t.PID, t.TID) > maxPID || !inKernel(parent) || t.mm != 0 && !inKernel(t.mm) {
		return nil
	}
	t.ParentPID = k.Uint(parent, f.PID)
	return t
}

func inKernel(addr memimage.Addr) bool { return int64(addr) < 0 }

func (k *Kernel) readTasks() error {
	idle := k.findInitTask()
	list := layout.Collect(&k.Space, idle.Add(k.fields.Task.List.Offset), k.fields.Task.List, maxTasks, k.task)
	k.tasks, k.problems = list.Values, nil
	if !list.Whole {
		last := uint64(0)
		if list.Forward > 0 {
			last = k.tasks[list.Forward-1].PID
		}
		k.adoptChildren(idle)
		k.problems = append(k.problems, fmt.Sprintf(
			"the task list is damaged at or before pid %d; %d more processes were found backwards or through their parents",
			last, len(k.tasks)-list.Forward))
	}
	k.group = &memimage.Group[*Task]{Members: k.tasks}
	if len(k.tasks) == 0 {
		return errors.New("its task list is empty or unreadable; the image is damaged or cut short")
	}
	return nil
}

// adoptChildren adds the processes that only their parents still point to.
func (k *Kernel) adoptChildren(idle memimage.Addr) {
	known, parents := map[memimage.Addr]bool{}, []memimage.Addr{idle}
	for _, t := range k.tasks {
		known[t.Addr], parents = true, append(parents, t.Addr)
	}
	for i, visits := 0, 0; i < len(parents) && visits < maxTasks; i++ {
		children := layout.Collect(&k.Space, parents[i].Add(k.fields.Task.Children.Offset), k.fields.Task.Sibling, maxTasks, k.task)
		visits += children.Visited
		for _, child := range children.Values {
			if !known[child.Addr] {
				known[child.Addr], parents, k.tasks = true, append(parents, child.Addr), append(k.tasks, child)
			}
		}
	}
}

// Threads returns the other threads of the task's process.
func (t *Task) Threads() []*Task {
	k, f := t.kernel, &t.kernel.fields.Task
	threads, cut := share(t, memimage.ThreadQuota, func(t *Task, limit int) (layout.Collected[Task], int) {
		head, link := t.Addr.Add(f.Group.Offset), f.Group
		if f.Node.Known() {
			head, link = k.Follow(t.Addr, f.Signal).Add(f.GroupHead.Offset), f.Node
		}
		list := layout.Collect(&k.Space, head, link, limit, k.task)
		return list, list.Visited
	})
	if !threads.Whole && !cut {
		k.gaps.Addf("pid %d: its list of threads is damaged", t.PID)
	}
	return slices.DeleteFunc(threads.Values, func(thread *Task) bool { return thread.Addr == t.Addr || thread.PID != t.PID })
}

// share is memimage.Share, with a gap for a process that is cut off.
func share[T any](t *Task, quota memimage.Quota, read memimage.Reader[*Task, T]) (result T, cut bool) {
	if result, cut = memimage.Share(t.kernel.group, quota, t, read); cut {
		quota.Exceeded(t.kernel.gaps, t.PID)
	}
	return result, cut
}

// owner returns the task, or a thread that goes on in its memory after it has exited.
func (t *Task) owner() *Task {
	if t.mm == 0 && !t.KernelThread {
		for _, thread := range t.Threads() {
			if thread.mm != 0 {
				return thread
			}
		}
	}
	return t
}

// Credentials are a task's real and effective user and group.
type Credentials struct{ UID, GID, EUID, EGID uint64 }

// Credentials returns the identity under which the task acts.
func (t *Task) Credentials() (Credentials, bool) {
	f := &t.kernel.fields.Cred
	o := t.kernel.At(t.kernel.Follow(t.Addr, t.kernel.fields.Task.Cred))
	credentials := Credentials{o.Uint(f.UID), o.Uint(f.GID), o.Uint(f.EUID), o.Uint(f.EGID)}
	return credentials, !o.Failed && f.UID.Known()
}

// BootTime returns when the machine started, in whole seconds as /proc/stat has it, or the zero time.
func (k *Kernel) BootTime() time.Time {
	f := &k.fields.Time
	core := max(k.symbols["tk_core"], k.symbols["timekeeper_data"])
	keeper := core.Add(8) // an unnamed structure has it after a padded sequence count
	if f.Keeper.Known() {
		keeper = core.Add(f.Keeper.Offset)
	}
	o := k.At(keeper)
	boot := time.Unix(0, int64(o.Uint(f.RealOffset)-o.Uint(f.BootOffset)))
	if core == 0 || o.Failed || boot.Unix() <= 0 {
		return time.Time{}
	}
	return boot.Truncate(time.Second).UTC()
}

// Created returns when the task started, or the zero time.
func (t *Task) Created() time.Time {
	boot, field := t.kernel.BootTime(), t.kernel.fields.Task.Started
	o := t.kernel.At(t.Addr)
	since := time.Duration(o.Uint(field))
	if field.Size == 16 { // a timespec, before Linux 3.17
		since = time.Duration(o.Bytes(field).U64(0))*time.Second + time.Duration(o.Bytes(field).U64(8))
	}
	if boot.IsZero() || !field.Known() || o.Failed {
		return time.Time{}
	}
	return boot.Add(since).Round(time.Microsecond)
}

// HasMemory reports whether the task has a user address space.
func (t *Task) HasMemory() bool { return t.mm != 0 }

// CommandLine returns the arguments joined by spaces, if they can be read.
func (t *Task) CommandLine() (string, bool) {
	args, whole := t.strings(t.kernel.fields.MM.ArgStart, t.kernel.fields.MM.ArgEnd)
	return strings.Join(args, " "), whole
}

// strings reads the arguments or the environment, which lie between two members of mm_struct.
func (t *Task) strings(start, end layout.Field) (all []string, whole bool) {
	block := memimage.Range{Start: t.kernel.Follow(t.mm, start), End: t.kernel.Follow(t.mm, end)}
	size := min(block.Size(), maxCommandLine)
	data := memimage.Bytes(t.Memory(nil), block.Start, size)
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00"), size > 0 && uint64(len(data)) == size
}

// Selectors of user mode on x86-64.
const userCode64, userCode32, userStack = 0x33, 0x23, 0x2b

// userRegisters reads what the task saved at the top of its kernel stack when it
// last left user mode. The stack's size and padding depend on the configuration
// (KASAN, FRED), so each is tried until the selectors are those of user mode.
func (t *Task) userRegisters() (thread memimage.Thread, bits int) {
	k, f := t.kernel, &t.kernel.fields.Registers
	stack := k.Follow(t.Addr, k.fields.Task.Stack)
	for _, top := range []uint64{16 << 10, 16<<10 - 16, 32 << 10, 32<<10 - 16, 8 << 10} {
		o := k.At(stack.Add(top - f.Size.Size))
		if code := uint16(o.Uint(f.CS)); uint16(o.Uint(f.SS)) == userStack && (code == userCode64 || code == userCode32) {
			if bits = 64; code == userCode32 {
				bits = 32
			}
			return memimage.Thread{ID: t.TID, IP: o.Pointer(f.IP), SP: o.Pointer(f.SP)}, bits
		}
	}
	return memimage.Thread{ID: t.TID}, 0
}
