package windows

import (
	"github.com/lodger-forensics/lodger/internal/raw"
	"github.com/lodger-forensics/lodger/memimage"
)

// Handle is an entry of a process's handle table.
type Handle struct {
	Value, Access uint64
	Object        memimage.Addr
	Type          string
}

// Name returns the name of the handle's object, or "".
func (k *Kernel) Name(h Handle) string { return k.describeObject(h.Object, h.Type) }

// handleWalk visits the tree of pages that is a handle table.
type handleWalk struct {
	*Kernel
	limit   int // of pages
	seen    map[memimage.Addr]bool
	handles []Handle
	damaged bool
}

// Handles lists the process's open handles. Tables are pageable, and what is paged out is left out.
func (p *Process) Handles() []Handle {
	handles, whole := p.readHandles()
	if !whole {
		p.kernel.gaps.Addf("pid %d: its handle table is damaged or partly unreadable", p.PID)
	}
	return handles
}

func (p *Process) readHandles() (handles []Handle, whole bool) {
	const levelMask, maxLevel = 7, 2
	k := p.kernel
	w, _ := share(p, handleQuota, func(p *Process, limit int) (*handleWalk, int) {
		code := k.Follow(p.object().Pointer(k.fields.Process.Handles), k.fields.Handle.Table)
		w := &handleWalk{Kernel: k, limit: limit, seen: map[memimage.Addr]bool{}, damaged: code&levelMask > maxLevel}
		if code != 0 && !w.damaged {
			w.visit(code&^levelMask, uint64(code&levelMask), 0)
		}
		return w, len(w.seen)
	})
	return w.handles, !w.damaged
}

// visit reads the index-th table of its level.
func (w *handleWalk) visit(table memimage.Addr, level, index uint64) {
	if len(w.seen) >= w.limit {
		return
	}
	page := raw.Bytes(memimage.Bytes(w, table, memimage.PageSize-table.Offset()))
	if page == nil || w.seen[table.Page()] || !w.inKernel(table) {
		w.damaged = true
		return
	}
	w.seen[table.Page()] = true
	word := w.PointerSize
	for at := uint64(0); level > 0 && page.Uint(at, word) != 0; at += word {
		w.visit(memimage.Addr(page.Uint(at, word)), level-1, (index*memimage.PageSize+at)/word)
	}
	f := &w.fields.Handle
	for at := uint64(0); level == 0 && at < uint64(len(page)); at += 2 * word {
		header := memimage.Addr(page.Uint(at, word)) &^ 7
		if word == 8 && f.Pointer.Known() && header != 0 { // since Windows 8 the pointer shares its word with a count
			header = memimage.Addr(f.Pointer.Extract(uint64(header))<<4 | ^uint64(0)<<(f.Pointer.Bits+4))
		}
		if !w.inKernel(header) {
			continue
		}
		body := header.Add(w.fields.Object.Body.Offset)
		if kind := w.typeOf(body); kind != "" {
			access := f.Access.Extract(page.Uint(at+f.Access.Offset, f.Access.Size))
			w.handles = append(w.handles, Handle{(index*memimage.PageSize + at) / (2 * word) * 4, access, body, kind})
		}
	}
}
