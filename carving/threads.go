package carving

import (
	"cmp"
	"iter"

	"github.com/lodger-forensics/lodger/internal/disasm"
	"github.com/lodger-forensics/lodger/internal/raw"
	"github.com/lodger-forensics/lodger/memimage"
)

// How a thread uses a finding.
const (
	Starts  = "Start"
	Runs    = "Running"
	Returns = "Return"
)

// ThreadUse is a thread's tie to a finding.
type ThreadUse struct {
	Thread  uint64
	How     string
	Address memimage.Addr
}

// maxStack is how much of each stack is searched for return addresses.
const maxStack = 64 << 10

// stackOf yields the words of the live part of a stack, innermost first, that could be addresses.
func (s *scan) stackOf(thread memimage.Thread, limit uint64) iter.Seq[memimage.Addr] {
	return func(yield func(memimage.Addr) bool) {
		word, region := uint64(cmp.Or(s.Bits, 64)/8), s.RegionAt(cmp.Or(thread.SP, thread.StackTop-1))
		if region == nil {
			return
		}
		live := memimage.Span(thread.SP&^memimage.Addr(word-1), limit).Intersect(region.Range)
		if thread.SP == 0 { // the outermost frames are live in any case
			live = memimage.Span(thread.StackTop-memimage.PageSize, memimage.PageSize).Intersect(region.Range)
		} else if thread.StackTop > thread.SP {
			live.End = min(live.End, thread.StackTop)
		}
		for addr := range live.Pages {
			if s.effort.glance(memimage.PageSize); !s.effort.left() {
				return
			}
			page, _ := s.Memory.Page(addr)
			for at := max(addr, live.Start); at < min(addr.Add(uint64(len(page))), live.End); at = at.Add(word) {
				if value := memimage.Addr(raw.Bytes(page).Uint(at.Offset(), word)); value > 0xffff && !yield(value) {
					return
				}
			}
		}
	}
}

// threads notes the threads that began in a finding, run in it or will return to it.
func (s *scan) threads() {
	if len(s.findings) == 0 {
		return
	}
	for _, thread := range s.Threads {
		if f := s.findingAt(thread.Start); thread.Start != 0 && f != nil && !f.home {
			f.Threads = append(f.Threads, ThreadUse{thread.ID, Starts, thread.Start})
			// A runtime compiles code for its threads, but does not start them in it.
			if f.Has(PrivateExec) || f.Has(Sleeping) || f.Weight() == Supporting {
				f.accuse(ThreadInside, "thread %d started here, at %v", thread.ID, thread.Start)
			} else {
				f.add(ThreadInside, Suspect, "thread %d started here, at %v", thread.ID, thread.Start)
			}
		}
		if f := s.findingAt(thread.IP); thread.IP != 0 && f != nil && f.runsForeignCode(thread.IP) {
			f.Threads = append(f.Threads, ThreadUse{thread.ID, Runs, thread.IP})
			f.add(ThreadInside, Suspect, "thread %d is running here, at %v", thread.ID, thread.IP)
		}
		s.returns(thread)
	}
}

// runsForeignCode reports whether a thread at an address would be in the part of a finding that does not belong there.
func (f *Finding) runsForeignCode(addr memimage.Addr) bool {
	return !f.home && (f.Focus.Size() == 0 || f.Focus.Contains(addr) || f.Focus.End == addr)
}

// returns finds return addresses by the call before them, since injected code has no unwind data.
func (s *scan) returns(thread memimage.Thread) {
	seen := map[*Finding]bool{s.findingAt(thread.IP): true}
	for value := range s.stackOf(thread, maxStack) {
		f := s.findingAt(value)
		if f == nil || seen[f] || !f.runsForeignCode(value) {
			continue
		}
		before := min(disasm.MaxCall, uint64(value-f.Start))
		switch {
		case f.Has(Sleeping) && value != f.Start: // the call is encrypted too
			f.add(ThreadInside, Notable, "the stack of thread %d points into it, at %v", thread.ID, value)
		case !disasm.EndsInCall(memimage.Bytes(s.Memory, value-memimage.Addr(before), before), s.bitsAt(s.RegionAt(value))):
			continue
		case s.startsInCRuntime(thread):
			f.add(ThreadInside, Suspect, "thread %d will return here, to %v; it was started through the C runtime (%s), as _beginthreadex does",
				thread.ID, value, s.locate(thread.Start))
		default:
			f.add(ThreadInside, Suspect, "thread %d will return here, to %v", thread.ID, value)
		}
		seen[f], f.Threads = true, append(f.Threads, ThreadUse{thread.ID, Returns, value})
	}
}

func (s *scan) startsInCRuntime(thread memimage.Thread) bool {
	region := s.RegionAt(thread.Start)
	return region != nil && matchesAny("msvcr*.dll ucrtbase*.dll", normal(nameOf(region)))
}
