package carving

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/lodger-forensics/lodger/internal/pe"
	"github.com/lodger-forensics/lodger/internal/text"
	"github.com/lodger-forensics/lodger/memimage"
)

const (
	// maxCode is more code than any one file has.
	maxCode = 1 << 30
	// A patch ends after this many bytes that are as they were.
	patchGap = 8
	// maxHookSize is room for any jump, with the padding of the instructions that it cuts into.
	maxHookSize = 32
)

// comparison holds one mapped file against its original.
type comparison struct {
	*scan
	region   *memimage.Region
	module   *module
	name     string
	baseline func(rva uint64) Reference // nil if there is none
	patches  []memimage.Range
	// doubted holds the pages whose baseline may be the one that was changed.
	doubted map[memimage.Addr]bool
	blind   []memimage.Run // pages with nothing to compare them with, which are or may be copies
}

// modifiedPages reports executable pages of a file mapping that no longer are the file's.
func (s *scan) modifiedPages(region *memimage.Region, runs []memimage.Run) {
	if len(runs) == 0 {
		return
	}
	c := &comparison{scan: s, region: region, name: cmp.Or(region.Path(), region.Label, "a mapped file")}
	if s.Unshared {
		c.module = s.moduleOf(region)
		c.baseline = s.baselineOf(region)
	}
	for _, run := range runs {
		for addr := range memimage.Span(run.Start, min(run.Size(), maxCode)).Pages {
			if s.Unshared && !run.State.Readable() || !s.effort.left() {
				break
			}
			c.compare(addr)
		}
	}
	if len(c.patches) == 0 && len(c.blind) == 0 {
		return
	}
	c.module = s.moduleOf(region)
	c.reportUnpacked()
	c.reportPatches()
	c.reportBlind()
}

func (c *comparison) compare(addr memimage.Addr) {
	original := c.Memory.Original(addr)
	if original.Copied == memimage.No || original.Copied == memimage.Unknown && !c.Unshared {
		return
	}
	if original.Data == nil && !c.Unshared && c.baseline == nil {
		c.baseline = c.baselineOf(c.region)
	}
	if original.Data == nil && c.baseline != nil {
		reference := c.baseline(uint64(addr - c.region.Start))
		if original.Data = reference.Page; reference.Doubted {
			if c.doubted == nil {
				c.doubted = map[memimage.Addr]bool{}
			}
			c.doubted[addr] = true
		}
	}
	c.effort.read(memimage.PageSize)
	page, state := c.Memory.Page(addr)
	if page == nil || original.Data == nil {
		c.blind = append(c.blind, memimage.Run{Range: memimage.Span(addr, memimage.PageSize), State: state})
		return
	}
	if bytes.Equal(page, original.Data) {
		return
	}
	for i := range page {
		at, last := addr.Add(uint64(i)), len(c.patches)-1
		switch {
		case page[i] == original.Data[i]:
		case last >= 0 && at-c.patches[last].End < patchGap:
			c.patches[last].End = at + 1
		default:
			c.patches = append(c.patches, memimage.Span(at, 1))
			c.effort.read(patchEffort)
		}
	}
}

// reportUnpacked takes out what was written to executable sections that the file declares writable or leaves empty.
// UPX clears the writable flag once it is done.
func (c *comparison) reportUnpacked() {
	if c.module == nil {
		return
	}
	var changed memimage.Range
	unpacked := func(r memimage.Range) bool {
		section, ok := c.module.SectionAt(uint64(r.Start - c.region.Start))
		if ok = ok && section.Executable() && (section.Writable() || section.RawSize == 0); ok {
			changed = cmp.Or(changed, r).Union(r)
		}
		return ok
	}
	c.patches = slices.DeleteFunc(c.patches, unpacked)
	c.blind = slices.DeleteFunc(c.blind, func(run memimage.Run) bool {
		return c.Memory.Original(run.Start).Copied == memimage.Yes && unpacked(run.Range)
	})
	if changed.Size() == 0 {
		return
	}
	f := c.withImage(c.report(changed.WholePages()), c.region.Start)
	f.home = true
	f.add(SelfUnpacked, Notable, "%s has filled an executable section of its own that was writable or empty, as a packed program does", c.name)
	if c.module.Managed() && installed(c.name) {
		f.explain("precompiled", "it is a precompiled .NET assembly, whose stubs the runtime fills in")
	}
}

func (c *comparison) reportPatches() {
	for i := 0; i < len(c.patches); {
		// Patches on the same or neighbouring pages are judged together.
		pages, end := c.patches[i].WholePages(), i+1
		for ; end < len(c.patches) && c.patches[end].Start.Page() <= pages.End && c.patches[end].End-pages.Start < MaxFindingSize; end++ {
			pages.End = c.patches[end].WholePages().End
		}
		near := c.patches[i:end]
		if i = end; slices.ContainsFunc(near, func(patch memimage.Range) bool { return patch.Size() > maxHookSize && !c.isFixUp(patch) }) {
			c.reportOverwritten(pages, near)
			continue
		}
		for _, patch := range near {
			c.reportPatch(patch)
		}
	}
}

// reportOverwritten reports code that has been replaced rather than patched.
func (c *comparison) reportOverwritten(pages memimage.Range, patches []memimage.Range) {
	const selfPatchLimit = 512
	f, changed := c.report(pages), uint64(0)
	f.Focus = patches[0].Union(patches[len(patches)-1])
	for _, patch := range patches {
		changed += patch.Size()
	}
	technique, weight := ModifiedCode, Suspect
	if c.region.Kind == memimage.Image {
		technique = Stomping
	}
	if c.module != nil && c.isProgram(c.region) && pages.Contains(c.region.Start.Add(c.module.Entry)) {
		technique = Hollowing
		c.withImage(f, c.region.Start)
	}
	// Memory that changes during a capture leaves one page that is, from some point to its end, another's.
	torn := pages.Size() == memimage.PageSize && changed > selfPatchLimit && c.reachesEnd(pages, f.Focus)
	if torn || c.doubted[pages.Start] {
		weight = Notable
	}
	f.add(technique, weight, "%s of the code of %s, from %s on, differ from the file's own", text.Count(changed, "byte"), c.name, c.locate(f.Focus.Start))
	if torn {
		f.remark("it is one page, changed up to its end, which a page that was reused during the capture would be too")
	}
	if c.doubted[pages.Start] {
		f.remark("the dumps of this run disagree on this page, and nothing shows which has the original")
	}
	if changed <= selfPatchLimit {
		c.explainSelfPatch(f)
	}
}

// reachesEnd allows for a tail that equals the original by chance, as zeros do.
func (c *comparison) reachesEnd(page, changed memimage.Range) bool {
	tail := memimage.Bytes(c.Memory, changed.End, uint64(page.End-changed.End))
	return len(tail) < patchGap || len(bytes.Trim(tail, "\x00")) == 0 && changed.Start-page.Start < patchGap && !c.written(memimage.Run{Range: page})
}

// explainSelfPatch accounts for a runtime's changes to its own code, such as its write barrier.
func (c *comparison) explainSelfPatch(f *Finding) {
	if i := slices.IndexFunc(c.runtimes, func(r loadedRuntime) bool { return r.Contains(f.Start) && r.name == clr }); i >= 0 {
		f.explain("patches "+c.runtimes[i].file, "%s patches its own code as it runs", clr)
	}
}

// reportBlind does what can be done for pages with no original.
func (c *comparison) reportBlind() {
	if len(c.blind) == 0 {
		return
	}
	if c.Unshared {
		c.uncompared = append(c.uncompared, cmp.Or(nameOf(c.region), c.region.Start.String()))
	}
	c.checkExports(func(addr memimage.Addr) bool {
		_, blind := memimage.Find(c.blind, addr, func(run *memimage.Run) memimage.Range { return run.Range })
		return blind
	})
	copied := slices.DeleteFunc(c.blind, func(run memimage.Run) bool {
		return c.Memory.Original(run.Start).Copied != memimage.Yes || c.holdsImports(run.Range)
	})
	for run := range memimage.Coalesce(slices.Values(copied)) {
		f := c.report(run.Range)
		// Whatever hooks were found on the page account for its being a copy.
		weight := Notable
		if slices.ContainsFunc(c.findings, func(other *Finding) bool { return len(other.Hooks) > 0 && other.Overlaps(run.Range) }) && run.Size() == memimage.PageSize {
			weight = Supporting
		}
		f.add(ModifiedCode, weight, "executable pages of %s have been written to, and there is no original to compare them with", c.name)
		f.noteLost(lostIn([]memimage.Run{run}))
		if c.region.Kind == memimage.Image && run.Size() <= 2*memimage.PageSize {
			c.explainSelfPatch(f)
		}
	}
}

// holdsImports reports whether pages hold the import address table, which older linkers put among the code.
func (c *comparison) holdsImports(pages memimage.Range) bool {
	if c.module == nil {
		return false
	}
	table := c.module.Directories[pe.AddressTable]
	return pages.Overlaps(memimage.Span(c.region.Start.Add(table.RVA), table.Size))
}
