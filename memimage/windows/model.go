package windows

import (
	"slices"

	"github.com/lodger-forensics/lodger/internal/parallel"
	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/winuser"
)

// Models returns every running process in the shared model, including those that only a scan finds.
func (k *Kernel) Models() []*memimage.Process {
	if !k.format.noExecute {
		k.gaps.Addf("this machine does not use the no-execute bit, so memory that was made executable after its allocation cannot be told from data")
	}
	running := slices.DeleteFunc(slices.Clone(k.processes), func(p *Process) bool { return !p.Exited.IsZero() && !p.mapsKernel() })
	listed := len(running)
	models := parallel.Map(append(running, k.unlisted()...), (*Process).Model)
	for _, p := range models[listed:] {
		p.Unlinked = k.covered
	}
	return models
}

// Model returns the process in the shared model.
func (p *Process) Model() *memimage.Process {
	k, memory := p.kernel, p.Memory()
	model := &memimage.Process{PID: p.PID, ParentPID: p.ParentPID, Name: p.Name, Bits: k.Image.Bits, Memory: memory, MappedBase: p.MappedBase()}
	if p.IsWoW64() {
		model.Bits = 32
	}
	if blocks := p.PEBs(memory); len(blocks) > 0 {
		model.Path, model.CommandLine, model.ImageBase = blocks[0].Path(), blocks[0].CommandLine(), blocks[len(blocks)-1].ImageBase()
		_, hasFile := p.ImageFile()
		model.Fileless = map[memimage.Fact]memimage.Fact{memimage.Yes: memimage.No, memimage.No: memimage.Yes}[hasFile]
	}
	entries, whole, damaged := p.Modules(winuser.LoadOrder)
	if model.ModulesWhole = whole; damaged {
		k.gaps.Addf("pid %d: its list of modules is damaged", p.PID)
	}
	for _, entry := range entries {
		model.Modules = append(model.Modules, entry.Module)
	}
	model.Regions = p.regions(memory, model.Modules)
	for _, thread := range p.Threads() {
		if thread.Exited.IsZero() {
			model.Threads = append(model.Threads, k.model(thread, model))
		}
	}
	if p.Exited.IsZero() && len(model.Regions) > 0 && !p.mapsKernel() && k.Tables.Memory.Page(p.root) == nil {
		k.gaps.Addf("pid %d: its page tables are not in the file", p.PID)
	}
	return model
}

// watcher notes whether a read has met a page that is merely out of RAM, which is no damage.
type watcher struct {
	memimage.Pager
	pagedOut bool
}

func (w *watcher) Page(addr memimage.Addr) ([]byte, memimage.PageState) {
	page, state := w.Pager.Page(addr)
	w.pagedOut = w.pagedOut || state == memimage.PagedOut || state == memimage.Compressed
	return page, state
}

// Region returns the VAD in the shared model.
func (v *VAD) Region() memimage.Region {
	region := memimage.Region{Range: v.Range, Kind: memimage.Shared, Allocated: v.Protect.Protection(), File: v.File}
	switch {
	case v.device():
		region.Kind = memimage.System
	case v.Private:
		region.Kind = memimage.Private
	case v.IsImage():
		region.Kind = memimage.Image
	case v.File != nil:
		region.Kind = memimage.Mapped
	}
	return region
}

// maxUndescribed bounds the regions of one process that have no VAD.
const maxUndescribed = 16 << 10

// regions lists the VADs, and between them any memory that is mapped without
// one: smear and rootkits both cut VADs out of the tree.
func (p *Process) regions(memory *Memory, modules []memimage.Module) []memimage.Region {
	vads := p.VADs()
	regions := make([]memimage.Region, 0, len(vads))
	between := func(gap memimage.Range) {
		for leaf := range memory.walker.Leaves(gap) {
			if leaf.Unread {
				continue
			}
			if len(regions) >= len(vads)+maxUndescribed {
				p.kernel.gaps.Addf("pid %d: more than %d stretches of its memory have no VAD, and the rest were not examined", p.PID, maxUndescribed)
				return
			}
			// A page of other data that has taken a table's place is full of such entries.
			if leaf.Mapped() && leaf.Frame(leaf.Start) >= p.kernel.Tables.Memory.End() {
				p.kernel.gaps.Addf("pid %d: its page tables are damaged, or the file is cut short: they map memory that neither a VAD nor the file has", p.PID)
				continue
			}
			pages := leaf.Intersect(gap)
			if last := len(regions) - 1; last >= 0 && regions[last].End == pages.Start && regions[last].Label == memimage.Undescribed {
				regions[last].End = pages.End
			} else {
				regions = append(regions, memimage.Region{Range: pages, Kind: memimage.Private, Label: memimage.Undescribed})
			}
		}
	}
	end := memimage.Addr(0)
	for i := range vads {
		between(memimage.Range{Start: end, End: vads[i].Start})
		regions, end = append(regions, vads[i].Region()), vads[i].End
	}
	if len(vads) > 0 {
		between(memimage.Range{Start: end, End: p.kernel.userHalf().End})
	}
	// What lies within a listed module is that module's, though it cannot be compared with its file.
	return slices.DeleteFunc(regions, func(r memimage.Region) bool {
		return r.Label == memimage.Undescribed && slices.ContainsFunc(modules, func(m memimage.Module) bool { return m.Contains(r.Start) })
	})
}
