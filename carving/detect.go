package carving

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/lodger-forensics/lodger/internal/text"
	"github.com/lodger-forensics/lodger/memimage"
)

const (
	// MaxFindingSize bounds the memory that one finding takes. A larger region is reported in parts.
	MaxFindingSize = 64 << 20
	// maxFindings in one process is far above the regions of any JIT compiler.
	maxFindings = 20000
)

// Analysis is the result of the detectors on one piece of evidence.
type Analysis struct {
	// Findings come in the order of the processes, then of their addresses. Those that Report starts come last.
	Findings  []*Finding
	Processes []*memimage.Process

	gaps      *memimage.Gaps
	baselines []Baseline
	files     *fileIndex
	byProcess map[*memimage.Process][]*Finding // made when Report is first called
}

// Detect runs every detector over the processes, which come from evidence of a size. Baselines
// are asked, in order, for the pages of modules whose own the evidence does not hold.
func Detect(processes []*memimage.Process, size uint64, baselines []Baseline, gaps *memimage.Gaps) *Analysis {
	a := &Analysis{Processes: processes, gaps: gaps, baselines: baselines, files: indexFiles(processes)}
	quota := effortQuota(size)
	scans, cut, _ := memimage.Divide(quota, processes, func(p *memimage.Process, limit int) (*scan, int) {
		s := a.scanOf(p)
		s.gaps, s.effort.limit = &memimage.Gaps{}, limit
		s.run()
		return s, s.effort.spent
	})
	for _, s := range scans {
		s.gaps.Forward(gaps)
		a.Findings = append(a.Findings, s.findings...)
	}
	for _, i := range cut {
		quota.Exceeded(gaps, processes[i].PID)
	}
	return a
}

// scan is the state of the detectors in one process.
type scan struct {
	*memimage.Process
	*Analysis
	gaps     *memimage.Gaps
	effort   *effort
	findings []*Finding
	runtimes []loadedRuntime
	listed   map[memimage.Addr]*memimage.Module // by base
	// uncompared names the modules for which there was nothing to compare with.
	uncompared []string
}

func (a *Analysis) scanOf(p *memimage.Process) *scan {
	s := &scan{Process: p, Analysis: a, gaps: a.gaps, effort: &effort{limit: math.MaxInt}, listed: map[memimage.Addr]*memimage.Module{}}
	for i := range p.Modules {
		s.listed[p.Modules[i].Start] = &p.Modules[i]
	}
	return s
}

func (s *scan) run() {
	if s.Excerpt {
		s.excerpt()
		return
	}
	s.runtimes = s.findRuntimes()
	for i := 0; i < len(s.Regions) && s.effort.left(); i++ {
		s.region(i)
	}
	s.program()
	s.loadedModules()
	s.importHooks()
	s.merge()
	s.sleepingPayloads()
	s.merge()
	s.followHooks()
	s.threads()
	s.uuidStrings()
	s.explainLookAlikes()
	s.reportGaps()
}

func (s *scan) region(index int) {
	region := &s.Regions[index]
	var executable, others []memimage.Run
	for run := range s.Memory.Runs(region) {
		switch {
		case run.State == memimage.DemandZero:
		case run.Protection.Allows(memimage.Execute):
			executable = append(executable, run)
			s.effort.glance(min(run.Size(), maxCode))
		case region.Kind == memimage.Private || region.Kind == memimage.Shared:
			others = append(others, run)
		}
	}
	switch region.Kind {
	case memimage.Private, memimage.Shared:
		s.unbacked(index, executable)
		if len(executable) == 0 {
			s.dormant(region, others)
			s.assemblies(region, others)
		}
	case memimage.UnknownKind:
		s.unidentified(region)
	default:
		s.vanishedFile(index, executable)
		s.mappedData(region, executable)
		s.unlistedImage(region, executable)
		s.modifiedPages(region, executable)
	}
}

func (s *scan) reportGaps() {
	for _, f := range s.findings {
		if f.Unread && f.Explanation == "" {
			s.gaps.Addf("pid %d: executable memory at %v cannot be read", s.PID, f.Start)
		}
	}
	if names := s.uncompared; len(names) > 0 {
		shown := strings.Join(names[:min(3, len(names))], ", ")
		if len(names) > 3 {
			shown += ", ..."
		}
		s.gaps.Addf("the checks for module stomping and patched code could not run on %s (%s); give their files with --reference",
			text.Count(len(names), "module"), shown)
	}
}

// report starts a finding, of at most MaxFindingSize.
func (s *scan) report(r memimage.Range) *Finding {
	f := &Finding{Range: memimage.Span(r.Start, min(r.Size(), MaxFindingSize)), Process: s.Process}
	switch s.effort.read(max(f.Size(), findingEffort)); {
	case !s.effort.left():
	case len(s.findings) < maxFindings:
		s.findings = append(s.findings, f)
	default:
		s.gaps.Addf("pid %d: only its first %d findings are reported", s.PID, maxFindings)
	}
	return f
}

// merge sorts the findings and joins those that overlap, such as the code segments of one image.
func (s *scan) merge() {
	slices.SortStableFunc(s.findings, func(a, b *Finding) int { return cmp.Compare(a.Start, b.Start) })
	merged := s.findings[:0]
	for _, f := range s.findings {
		last := len(merged) - 1
		if last < 0 || !merged[last].Overlaps(f.Range) || merged[last].Union(f.Range).Size() > MaxFindingSize {
			merged = append(merged, f)
		} else {
			merged[last].absorb(f)
		}
	}
	s.findings = merged
}

// absorb joins two findings. The result is explained only if both were, or if the other adds mere detail.
func (f *Finding) absorb(other *Finding) {
	switch {
	case f.Explanation == "" && f.Weight() == Supporting:
		f.Explanation, f.group = other.Explanation, other.group
	case other.Explanation == "" && other.Weight() > Supporting:
		f.Explanation, f.group = "", ""
	}
	if f.Focus.Size() > 0 && other.Focus.Size() > 0 {
		f.Focus = f.Focus.Union(other.Focus)
	} else {
		f.Focus = memimage.Range{}
	}
	f.Range, f.Unread, f.home = f.Union(other.Range), f.Unread || other.Unread, f.home && other.home
	f.Hooks = append(f.Hooks, other.Hooks...)
	for _, found := range other.images {
		f.addImage(found)
	}
	for _, signal := range other.Signals {
		f.add(signal.Technique, signal.Weight, "%s", signal.Evidence)
	}
}

func (s *scan) findingAt(addr memimage.Addr) *Finding {
	if i, ok := memimage.Find(s.findings, addr, func(f **Finding) memimage.Range { return (*f).Range }); ok {
		return s.findings[i]
	}
	return nil
}

// Group joins the explained findings that have one cause, such as a security
// product's hooks in every process. The first of them stands for the rest.
func (a *Analysis) Group() []*Finding {
	var grouped []*Finding
	first := map[string]*Finding{}
	for _, f := range a.Findings {
		switch lead := first[f.group]; {
		case f.group == "":
			grouped = append(grouped, f)
		case lead == nil:
			lead = new(*f)
			lead.Signals, first[f.group], grouped = slices.Clone(f.Signals), lead, append(grouped, lead)
		default:
			for _, signal := range f.Signals {
				if signal.Technique != ThreadInside {
					lead.add(signal.Technique, signal.Weight, "%s", signal.Evidence)
				}
			}
			if last := len(lead.Others) - 1; f.Process != lead.Process && (last < 0 || lead.Others[last] != f.Process) {
				lead.Others = append(lead.Others, f.Process)
			}
		}
	}
	return grouped
}
