package carving

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/lodger-forensics/lodger/carving/junk"
	"github.com/lodger-forensics/lodger/internal/pe"
	"github.com/lodger-forensics/lodger/internal/raw"
	"github.com/lodger-forensics/lodger/memimage"
)

// maxSleeper is larger than any implant; more noise than this is data.
const maxSleeper = 16 << 20

// masked says how memory that is not executable hides what it holds, or "" if it does not.
func (s *scan) masked(region *memimage.Region, runs []memimage.Run) string {
	if len(runs) == 0 || region.Size() > maxSleeper {
		return ""
	}
	if s.effort.read(region.Size()); !s.effort.left() {
		return ""
	}
	if !slices.ContainsFunc(runs, func(run memimage.Run) bool { return run.Protection != memimage.NoAccess }) &&
		slices.ContainsFunc(runs, func(run memimage.Run) bool { return run.State.Lost() || s.written(run) }) {
		return "no-access"
	}
	if data, _ := memimage.Copy(s.Memory, region.Range); junk.IsNoise(data) {
		return "encrypted"
	}
	return ""
}

// dormant reports memory that was allocated to run, and now is hidden and cannot.
func (s *scan) dormant(region *memimage.Region, runs []memimage.Run) {
	if !region.Allocated.Allows(memimage.Execute) {
		return
	}
	if how := s.masked(region, runs); how != "" {
		f := s.report(region.Range)
		f.add(Sleeping, Notable, "%v memory that was allocated %v is %s now, as a payload is while it sleeps", region.Kind, region.Allocated, how)
		f.noteLost(lostIn(runs))
	}
}

// sleepingPayloads reports hidden memory that a thread started in, or will return to.
func (s *scan) sleepingPayloads() {
	// A sleeping thread is a few frames deep.
	const shallow = 4096
	tried := map[*memimage.Region]bool{}
	sorted := *s // findings are added below, and lookups need them in order
	consider := func(thread memimage.Thread, addr memimage.Addr, started bool) {
		region := s.RegionAt(addr)
		if addr == 0 || region == nil || region.Kind != memimage.Private && region.Kind != memimage.Shared || region.Contains(thread.SP) ||
			!started && addr == region.Start || tried[region] || sorted.findingAt(addr) != nil {
			return
		}
		runs := slices.DeleteFunc(slices.Collect(s.Memory.Runs(region)), func(run memimage.Run) bool { return run.State == memimage.DemandZero })
		if !slices.ContainsFunc(runs, func(run memimage.Run) bool { return run.Contains(addr) }) {
			return
		}
		tried[region] = true
		switch how := s.masked(region, runs); {
		case how != "":
			f := s.report(region.Range)
			f.add(Sleeping, Notable, "%v memory with no file behind it is %s, as a payload is while it sleeps", region.Kind, how)
			f.noteLost(lostIn(runs))
		case started:
			s.report(region.Range).remark("%v memory with no file behind it is not executable now", region.Kind)
		}
	}
	for _, thread := range s.Threads {
		consider(thread, thread.Start, true)
	}
	for _, thread := range s.Threads {
		for value := range s.stackOf(thread, shallow) {
			consider(thread, value, false)
		}
	}
}

// assemblies reports .NET assemblies that have no file. The runtime compiles them from memory that is not executable.
func (s *scan) assemblies(region *memimage.Region, runs []memimage.Run) {
	// Where the runtime is, an assembly may be any array of bytes; elsewhere it would have a region of its own.
	everywhere := s.runtimeNamed(clr) != nil
	for _, run := range runs {
		for addr := range run.Pages {
			if run.State != memimage.Resident || !everywhere && addr != region.Start || !s.effort.left() {
				break
			}
			s.effort.glance(memimage.PageSize)
			page, _ := s.Memory.Page(addr)
			for at := bytes.Index(page, []byte("MZ")); at >= 0; {
				s.assemblyAt(region, addr.Add(uint64(at)))
				next := bytes.Index(page[at+1:], []byte("MZ"))
				if at += 1 + next; next < 0 || !everywhere {
					break
				}
			}
		}
	}
}

func (s *scan) assemblyAt(region *memimage.Region, addr memimage.Addr) {
	const maxHeader = 0x400
	if pointer := raw.Bytes(memimage.Bytes(s.Memory, addr+0x3c, 4)).U32(0); pointer < 0x40 || pointer > maxHeader {
		return
	}
	header, ok := pe.Parse(memimage.Bytes(s.Memory, addr, memimage.PageSize))
	if !ok || !header.Managed() {
		return
	}
	extent := memimage.Span(addr, min(header.ImageSize, MaxFindingSize)).Intersect(region.Range)
	if s.effort.read(extent.Size()); !s.effort.left() {
		return
	}
	data, _ := memimage.Copy(s.Memory, extent)
	found := peImage(header, addr, data)
	// A header alone is what the runtime keeps of an assembly that it has only looked at.
	if !bytes.Contains(raw.Bytes(data).Upto(0, found.Size()), []byte("BSJB")) {
		return
	}
	f := s.report(found.Intersect(region.Range))
	f.addImage(found)
	f.add(MemoryAssembly, Notable, "a .NET assembly lies in %v memory with no file behind it", region.Kind)
	if i := slices.IndexFunc(s.Regions, func(r memimage.Region) bool {
		m := s.moduleOf(&r)
		return m != nil && m.Managed() && identityOf(m.Header) == identityOf(header)
	}); i >= 0 {
		f.explain("", "it is a copy of %s, which the process has loaded from disk", cmp.Or(s.Regions[i].Path(), "an assembly"))
	} else if region.Kind == memimage.Shared && s.Unshared {
		f.remark("a minidump does not say whether a view has a file")
	}
}
