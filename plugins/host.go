package plugins

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lodger-forensics/lodger/carving"
	"github.com/lodger-forensics/lodger/internal/parallel"
	"github.com/lodger-forensics/lodger/memimage/evidence"
)

// Host runs plugins on one piece of evidence.
type Host struct {
	*evidence.Evidence
	Output *Output
	// Baselines supply the original pages of modules; see carving.Detect.
	Baselines []carving.Baseline
	// SymbolPaths are those that the evidence was opened with, for plugins that open more.
	SymbolPaths []string

	analysis *carving.Analysis
}

// Analysis runs the detectors, once for all the plugins that ask.
func (h *Host) Analysis() (*carving.Analysis, error) {
	if h.analysis == nil {
		processes := h.Processes()
		if len(processes) == 0 {
			return nil, evidence.ErrTriageDump // no other evidence opens without a process
		}
		h.analysis = carving.Detect(processes, h.Size(), h.Baselines, &h.Gaps)
	}
	return h.analysis, nil
}

// Findings returns the detectors' findings in the processes that the PIDs option selects.
func (r *Run) Findings() ([]*carving.Finding, error) {
	analysis, err := r.Analysis()
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(analysis.Findings), func(f *carving.Finding) bool { return !r.Allows(PIDs, f.Process.PID) }), nil
}

// Run is what a plugin works with.
type Run struct {
	*Host
	Args
	emit func(Row)
}

// Execute runs a plugin and hands each row to emit as soon as it is ready.
func (h *Host) Execute(p *Plugin, args Args, emit func(Row)) error {
	switch {
	case p.OS != "" && h.Physical == nil:
		return fmt.Errorf("%s needs an image of RAM, and this is a %s; try lodger triage", p.Name, h.Format)
	case p.OS != "" && p.OS != h.OS:
		return fmt.Errorf("%s does not apply to this %s image; try the %s.* plugins", p.Name, strings.ToUpper(h.OS[:1])+h.OS[1:], h.OS)
	}
	if err := parallel.Guard(func() error { return p.Run(&Run{h, args, emit}) }); err != nil {
		return err
	}
	return h.Output.Err()
}

// Add emits a row.
func (r *Run) Add(cells ...any) { r.emit(Row{Cells: cells}) }

// AddAt emits a row of a tree.
func (r *Run) AddAt(depth int, cells ...any) { r.emit(Row{depth, cells}) }

// batch is how many items are worked on ahead of the output.
const batch = 64

// Each makes the rows of each item on all cores, and emits them in the order of the items.
func Each[T any](r *Run, items []T, rows func(r *Run, item T)) {
	for len(items) > 0 {
		now := items[:min(batch, len(items))]
		items = items[len(now):]
		work := func(item T) (made []Row) {
			rows(&Run{r.Host, r.Args, func(row Row) { made = append(made, row) }}, item)
			return made
		}
		for _, made := range parallel.Map(now, work) {
			for _, row := range made {
				r.emit(row)
			}
		}
	}
}
