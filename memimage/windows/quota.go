package windows

import (
	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/winuser"
)

var (
	moduleQuotas = [...]memimage.Quota{
		winuser.LoadOrder:   {What: "list of modules", Total: 1 << 20},
		winuser.MemoryOrder: {What: "list of modules in memory order", Total: 1 << 20},
		winuser.InitOrder:   {What: "list of initialised modules", Total: 1 << 20},
	}
	// viewQuota counts pages.
	viewQuota = memimage.Quota{What: "shared executable memory", Total: 16 << 20}
	// handleQuota counts pages. One table can have half as many.
	handleQuota = memimage.Quota{What: "handle table", Total: 1 << 17}
)

// group has processes share the quotas.
func group(processes []*Process) []*Process {
	g := &memimage.Group[*Process]{Members: processes}
	for _, p := range processes {
		p.group = g
	}
	return processes
}

// share is memimage.Share, with a gap for a process that is cut off.
func share[T any](p *Process, quota memimage.Quota, read memimage.Reader[*Process, T]) (result T, cut bool) {
	if result, cut = memimage.Share(p.group, quota, p, read); cut {
		quota.Exceeded(p.kernel.gaps, p.PID)
	}
	return result, cut
}

// weigh reports whether the process's page tables are within their quota.
func (p *Process) weigh() bool {
	_, cut := share(p, p.kernel.Tables.Quota(), func(p *Process, limit int) (none struct{}, used int) {
		return none, p.Memory().walker.Weight(p.kernel.userHalf().End, limit)
	})
	return !cut
}

// weighViews reports whether the views that are searched page by page are within their quota.
func (p *Process) weighViews() bool {
	_, cut := share(p, viewQuota, func(p *Process, _ int) (none struct{}, used int) {
		for _, vad := range p.VADs() {
			if vad.searched() {
				used += int(vad.Size() / memimage.PageSize)
			}
		}
		return none, used
	})
	return !cut
}
