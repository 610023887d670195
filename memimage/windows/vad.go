package windows

import (
	"math"
	"slices"

	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/layout"
	"github.com/lodger-forensics/lodger/memimage/winuser"
)

const (
	maxVADs      = 1 << 20
	maxTreeDepth = 1 << 12 // XP's trees are not balanced

	deviceVAD, imageVAD = 1, 2 // MI_VAD_TYPE
	imageProtection     = 7    // EXECUTE_WRITECOPY
	// referenceBits of a pointer to a file object hold a count (EX_FAST_REF).
	referenceBits32, referenceBits64 = 7, 15
)

// VAD describes one allocation or view.
type VAD struct {
	memimage.Range
	Addr, Parent memimage.Addr
	Tag          string
	Protect      winuser.Protect // at allocation
	Charge       uint64
	Private      bool
	File         *memimage.File // nil if there is none
	// Order is the VAD's place when each node is listed before its children, as Volatility does.
	Order int
	// DeleteOnClose says that the section's file goes when it is closed.
	DeleteOnClose bool
	FileObject    memimage.Addr

	kind                               uint64
	committed                          bool
	subsection, prototypes, contiguous memimage.Addr
}

// IsImage reports whether the VAD is a view of an executable image.
func (v *VAD) IsImage() bool { return v.kind == imageVAD }

// searched reports whether the VAD is an executable view of shared memory that is small enough to be looked through page by page.
func (v *VAD) searched() bool {
	return !v.Private && !v.IsImage() && v.Protect.Protection().Allows(memimage.Execute) && v.Size() <= maxUntouchedView
}

func (v *VAD) device() bool { return v.kind == deviceVAD }

// ShownParent returns a VAD's parent as Volatility shows it: whole since Windows 8.1, and without sign extension before.
func (k *Kernel) ShownParent(v *VAD) memimage.Addr {
	if k.fields.VAD.FirstHigh.Known() {
		return v.Parent
	}
	return k.Tables.Mode.Truncate(v.Parent)
}

// VADs returns the process's VADs in order of address.
func (p *Process) VADs() []VAD { return p.vads() }

// VADAt returns the VAD that holds addr, or nil. It reads only the way there, unless that is damaged.
func (p *Process) VADAt(addr memimage.Addr) *VAD {
	k := p.kernel
	k.vadsOnce.Do(k.settleVADs)
	page := uint64(addr) / memimage.PageSize
	nodes, whole := k.vadNodesIn(p.object().Pointer(k.fields.Process.VADRoot), &k.fields.VAD, 1, page, page)
	if !whole {
		return vadAt(p.VADs(), addr) // which records the gap
	}
	if len(nodes) == 0 {
		return nil
	}
	vad := &VAD{}
	k.readVAD(vad, k.At(nodes[0]))
	return vad
}

func vadAt(vads []VAD, addr memimage.Addr) *VAD {
	if i, ok := memimage.Find(vads, addr, func(v *VAD) memimage.Range { return v.Range }); ok {
		return &vads[i]
	}
	return nil
}

// vadNodes lists a tree from its root, each node before its children, and reports whether all could be reached.
func (k *Kernel) vadNodes(root memimage.Addr, f *vadFields, limit int) (nodes []memimage.Addr, whole bool) {
	return k.vadNodesIn(root, f, limit, 0, math.MaxUint64)
}

// vadNodesIn is vadNodes for those that have one of the pages between two numbers.
func (k *Kernel) vadNodesIn(root memimage.Addr, f *vadFields, limit int, from, to uint64) (nodes []memimage.Addr, whole bool) {
	type pending struct {
		node      memimage.Addr
		low, high uint64 // the page numbers that the node must lie between
		depth     int
	}
	whole = true
	for stack := []pending{{node: root, high: uint64(k.userHalf().End) / memimage.PageSize}}; len(stack) > 0; {
		next := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		// A node below page 0 is damage, which a walk of the whole tree must see.
		if elsewhere := from > 0 && next.high <= from || next.low > to; next.node == 0 || elsewhere {
			continue
		}
		// Bounds shrink on the way down, so no node is met twice, however the links are crossed.
		o := k.At(next.node)
		first, last := pagesOf(o, f)
		left, right := o.Pointer(f.Left), o.Pointer(f.Right)
		if !k.inKernel(next.node) || o.Failed || first > last || first < next.low || last >= next.high || last == 0 ||
			next.depth > maxTreeDepth || len(nodes) == limit {
			whole = false
			continue
		}
		if first <= to && last >= from {
			nodes = append(nodes, next.node)
		}
		stack = append(stack, pending{right, last + 1, next.high, next.depth + 1}, pending{left, next.low, first, next.depth + 1})
	}
	return nodes, whole
}

func pagesOf(o *layout.Object, f *vadFields) (first, last uint64) {
	return o.Uint(f.First) | o.Uint(f.FirstHigh)<<32, o.Uint(f.Last) | o.Uint(f.LastHigh)<<32
}

func (p *Process) readVADs() []VAD {
	k := p.kernel
	k.vadsOnce.Do(k.settleVADs)
	tree, cut := share(p, memimage.RegionQuota, func(p *Process, limit int) (tree layout.List, used int) {
		tree.Items, tree.Whole = k.vadNodes(p.object().Pointer(k.fields.Process.VADRoot), &k.fields.VAD, min(limit, maxVADs))
		return tree, len(tree.Items)
	})
	if !tree.Whole && !cut && p.Exited.IsZero() {
		k.gaps.Addf("pid %d: its VAD tree is damaged, and some of its regions are not listed", p.PID)
	}
	vads := make([]VAD, len(tree.Items))
	for i, node := range tree.Items {
		k.readVAD(&vads[i], k.At(node))
		vads[i].Order = i
	}
	slices.SortFunc(vads, func(a, b VAD) int { return int(int64(a.Start) - int64(b.Start)) })
	return vads
}

func (k *Kernel) readVAD(v *VAD, o *layout.Object) {
	f := &k.fields.VAD
	first, last := pagesOf(o, f)
	*v = VAD{
		Range: memimage.Span(memimage.Addr(first*memimage.PageSize), (last-first+1)*memimage.PageSize),
		Addr:  o.Addr, Parent: o.Pointer(f.Parent) &^ 3, Tag: k.tagBefore(o.Addr), Protect: Protect(o.Uint(f.Protection)),
		Charge: o.Uint(f.Charge), Private: o.Uint(f.Private) != 0, kind: o.Uint(f.Type), committed: o.Uint(f.Committed) != 0,
	}
	if f.Type.Bits == 1 { // XP has a flag for images instead of a type
		v.kind *= imageVAD
	}
	if v.Private {
		return
	}
	area := o.Pointer(f.Area)
	if v.subsection = o.Pointer(f.Subsection); f.Subsection.Known() {
		area = k.Follow(v.subsection, k.fields.Section.Area)
	} else {
		v.subsection = area.Add(k.fields.Section.AreaSize.Size) // before Vista the first one follows the control area
	}
	v.prototypes, v.contiguous = o.Pointer(f.Prototypes), o.Pointer(f.Contiguous)
	if v.FileObject = k.fileOfArea(area); v.FileObject != 0 {
		v.DeleteOnClose = k.Uint(area, k.fields.Section.DeleteOnClose) != 0
		v.File = k.mappedFile(area, v)
	}
}

func (k *Kernel) fileOfArea(area memimage.Addr) memimage.Addr {
	file := k.Follow(area, k.fields.Section.File)
	if k.PointerSize == 4 {
		return file &^ referenceBits32
	}
	return file &^ referenceBits64
}

func (k *Kernel) mappedFile(area memimage.Addr, v *VAD) *memimage.File {
	if cached, ok := k.files.Load(area); ok {
		return cached.(*memimage.File)
	}
	file := &memimage.File{ID: uint64(area), Writable: k.Uint(v.FileObject, k.fields.File.Writable) == 1}
	if path, ok := k.FileName(v.FileObject.Add(k.fields.File.Name.Offset)); ok {
		file.Path, file.State = path, memimage.FilePresent
	}
	if v.DeleteOnClose || k.DeletePending(v.FileObject) {
		file.State = memimage.FileDeleted
	}
	k.files.Store(area, file)
	return file
}

// DeletePending reports whether a file object's file is marked for deletion.
func (k *Kernel) DeletePending(file memimage.Addr) bool {
	return k.isFile(file) && k.Uint(file, k.fields.File.DeletePending) == 1
}
