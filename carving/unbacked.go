package carving

import (
	"slices"

	"github.com/lodger-forensics/lodger/internal/raw"
	"github.com/lodger-forensics/lodger/internal/text"
	"github.com/lodger-forensics/lodger/memimage"
)

// unbacked reports executable memory that no file stands behind.
func (s *scan) unbacked(index int, runs []memimage.Run) {
	region := &s.Regions[index]
	for _, part := range partsOf(region.Range, runs) {
		lost, weight := lostIn(part.runs), Suspect
		if !slices.ContainsFunc(part.runs, s.written) {
			if weight = Notable; len(lost) == 0 {
				continue
			}
		}
		f := s.report(part.Range)
		if !s.effort.left() {
			return
		}
		switch now := part.runs[0].Protection; {
		case region.Label == memimage.Undescribed: // smear can cause this too
			f.add(PrivateExec, Notable, "memory that is %v is missing from the kernel's list of the process's regions", now)
		case region.Allocated == 0 || region.Allocated == now:
			f.add(PrivateExec, weight, "%v memory with no file behind it is %v", region.Kind, now)
		default:
			f.add(PrivateExec, weight, "%v memory with no file behind it was allocated %v and is %v now", region.Kind, region.Allocated, now)
		}
		f.noteLost(lost)
		s.extendToImage(f, index, part.runs[0].Start)
		s.inspect(f)
	}
}

// inspect adds what a finding's contents show.
func (s *scan) inspect(f *Finding) {
	data, _ := f.Read()
	s.findImages(f, data)
	if isHeap(data) {
		f.add(ExecutableHeap, Supporting, "it is a heap that was created executable")
	}
	if at, ok := readsPEB(data); ok && len(f.images) == 0 && !s.Excerpt {
		f.accuse(PrivateExec, "the code at %v reads the loader's list of modules through the PEB, as shellcode does", f.Start.Add(at))
	}
}

// mappedData reports a view of an ordinary file that Windows has been asked to execute. Linux maps its programs that way.
func (s *scan) mappedData(region *memimage.Region, runs []memimage.Run) {
	if region.Kind == memimage.Mapped && region.Allocated != 0 && slices.ContainsFunc(runs, s.written) {
		s.report(region.Range).add(PrivateExec, Notable, "%s is mapped as data, not as an image, yet it is executable", region.Path())
	}
}

// part is as much of a region as one finding takes, with its executable runs.
type part struct {
	memimage.Range
	runs []memimage.Run
}

// partsOf keeps a region whole if it is small enough, and otherwise groups its runs.
func partsOf(region memimage.Range, runs []memimage.Run) []part {
	if len(runs) > 0 && region.Size() <= MaxFindingSize {
		return []part{{region, runs}}
	}
	var parts []part
	for _, run := range runs {
		for run.Size() > 0 && len(parts) < maxFindings {
			piece := run
			piece.Range = memimage.Span(run.Start, min(run.Size(), MaxFindingSize))
			if run.Start = piece.End; !run.State.Readable() {
				run.Start = run.End // one finding says all there is to say about a lost run
			}
			if last := len(parts) - 1; last >= 0 && parts[last].Union(piece.Range).Size() <= MaxFindingSize && piece.Start-parts[last].End < 1<<20 {
				parts[last] = part{parts[last].Union(piece.Range), append(parts[last].runs, piece)}
			} else {
				parts = append(parts, part{piece.Range, []memimage.Run{piece}})
			}
		}
	}
	return parts
}

// written reports whether a run holds anything but zeros.
func (s *scan) written(run memimage.Run) bool {
	if run.State != memimage.Resident {
		return false
	}
	for addr := range run.Pages {
		if page, _ := s.Memory.Page(addr); !raw.Blank(page) {
			return true
		}
	}
	return false
}

// lostIn counts the pages that cannot be read, by reason.
func lostIn(runs []memimage.Run) map[memimage.PageState]uint64 {
	lost := map[memimage.PageState]uint64{}
	for _, run := range runs {
		if run.State.Lost() {
			lost[run.State] += run.Size() / memimage.PageSize
		}
	}
	return lost
}

func (f *Finding) noteLost(lost map[memimage.PageState]uint64) {
	for state := memimage.PagedOut; state <= memimage.NotInFile; state++ {
		if lost[state] > 0 {
			f.Unread = true
			f.remark("%s cannot be read (%v)", text.Count(lost[state], "executable page"), state)
		}
	}
}

// unidentified looks at memory whose kind and protection the evidence does not
// record. Only an image that is laid out to run, or a thread, can give it away.
func (s *scan) unidentified(region *memimage.Region) {
	if found, ok := s.imageAt(region.Start); ok && found.mapped {
		f := s.report(found.Range)
		f.add(ManualMap, Notable, "a %s image is laid out here, and is not among the modules", found.format())
		f.addImage(found)
	} else if slices.ContainsFunc(s.Threads, func(t memimage.Thread) bool { return region.Contains(t.IP) || region.Contains(t.Start) }) &&
		s.written(memimage.Run{Range: region.Range}) {
		s.report(region.Range).add(PrivateExec, Notable, "code runs here, outside every module")
	}
}

// excerpt reports a region that another tool picked out. With no process around it, only its contents can explain it.
func (s *scan) excerpt() {
	region := s.Regions[0].Range
	if region.Size() > MaxFindingSize {
		s.gaps.Addf("only the first %d MiB of the region were analysed", MaxFindingSize>>20)
	}
	f := s.report(region)
	f.add(LooseRegion, Notable, "a dumped region; its process is not in the evidence")
	s.inspect(f)
	if len(f.images) > 0 {
		return
	}
	data, _ := f.Read()
	if _, shellcode := readsPEB(data); shellcode {
		return
	}
	switch shape := s.shapeOf(f.Range, data); {
	case raw.Blank(data):
		f.explain("", "it holds only zeros")
	case shape.inert() != "":
		f.explain("", "it holds %s, and no other code", shape.inert())
	case shape.heap && shape.thunks >= minStubs:
		f.explain("", "it is a heap that holds the thunks of %s, which compiles its stubs there", clr)
	}
}
