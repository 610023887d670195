package carving

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lodger-forensics/lodger/internal/pe"
	"github.com/lodger-forensics/lodger/internal/raw"
	"github.com/lodger-forensics/lodger/memimage"
)

// importHooks checks that each entry of each import table holds an export. Those
// tables are private in every process, so the state of their pages says nothing.
func (s *scan) importHooks() {
	for i := range s.Regions {
		region := &s.Regions[i]
		m := s.moduleOf(region)
		if m == nil || s.listed[region.Start] == nil {
			continue
		}
		var page raw.Bytes
		var pageAt memimage.Addr
		for _, imported := range m.imports() {
			if s.effort.glance(memimage.PageSize); !s.effort.left() {
				return
			}
			slot := region.Start.Add(imported.Slot)
			if slot.Page() != pageAt {
				page, _ = s.Memory.Page(slot)
				pageAt = slot.Page()
			}
			if target := memimage.Addr(page.Uint(slot.Offset(), m.PointerSize())); s.isDiverted(region, imported, target) {
				hook := Hook{Kind: "iat", Site: slot, Target: target, Function: nameOf(region) + "'s import of " + imported.Module + "!" + imported.Label()}
				s.follow(&hook, m.Bits)
				f := s.report(memimage.Span(slot.Page(), memimage.PageSize))
				f.Focus = memimage.Span(slot, m.PointerSize())
				guard, _ := guardOf(imported.Name)
				s.judgeHook(f, hook, guard)
			}
		}
	}
}

// isDiverted reports whether an import is bound to something other than the function of its name.
// Forwarders and API sets lead to other modules and names, but always to an export of a system DLL.
func (s *scan) isDiverted(importer *memimage.Region, imported pe.Import, target memimage.Addr) bool {
	region := s.RegionAt(target)
	// A table that is not bound yet holds small numbers, which may fall within any region of a 32-bit process.
	if region == nil || uint64(target) < importer.Size() || region.Kind == memimage.Image && strings.EqualFold(nameOf(region), imported.Module) {
		return false
	}
	if region.Kind != memimage.Image {
		page := *region
		page.Range = memimage.Span(target.Page(), memimage.PageSize).Intersect(region.Range)
		return slices.ContainsFunc(slices.Collect(s.Memory.Runs(&page)), func(run memimage.Run) bool { return run.Protection.Allows(memimage.Execute) })
	}
	m := s.moduleOf(region)
	if m == nil || m.Directories[pe.ExportTable].RVA != 0 && len(m.exports()) == 0 {
		return false // its exports cannot be read
	}
	export, _ := m.exportBefore(uint64(target - region.Start))
	return export.RVA != uint64(target-region.Start) || export.Name != "" && imported.Name != "" && export.Name != imported.Name && !installed(region.Path())
}

// exportNames maps the address of each function that the process's modules offer to its names, those of forwarders included.
func (s *scan) exportNames() map[memimage.Addr][]pe.Import {
	names, byName := map[memimage.Addr][]pe.Import{}, map[string]memimage.Addr{}
	var forwarded []pe.Export
	var owners []string
	for i := range s.Regions {
		region := &s.Regions[i]
		m := s.moduleOf(region)
		if m == nil || region.Path() == "" {
			continue
		}
		module := nameOf(region)
		stem := strings.ToLower(module[:max(0, strings.LastIndex(module, "."))])
		for _, export := range m.exports() {
			if addr := region.Start.Add(export.RVA); export.Forward == "" {
				names[addr], byName[stem+"."+export.Label()] = append(names[addr], importOf(module, export)), addr
			} else {
				forwarded, owners = append(forwarded, export), append(owners, module)
			}
		}
	}
	for i, export := range forwarded {
		module, function, _ := strings.Cut(export.Forward, ".")
		// An API set stands for one of these.
		for _, host := range []string{strings.ToLower(module), "kernelbase", "ntdll"} {
			if addr := byName[host+"."+function]; addr != 0 {
				names[addr] = append(names[addr], importOf(owners[i], export))
				break
			}
		}
	}
	return names
}

func importOf(module string, export pe.Export) pe.Import {
	if export.Name != "" {
		export.Ordinal = 0
	}
	return pe.Import{Module: module, Name: export.Name, Ordinal: export.Ordinal}
}

// boundImports finds an image's import address table by the addresses in it: rows
// of at least minRun exports. Each row is named after the one module that offers most of it.
func (s *scan) boundImports(image raw.Bytes, bits, minRun int) (imports []pe.Import) {
	names, word := s.exportNames(), uint64(cmp.Or(bits, 64)/8)
	at := func(slot uint64) []pe.Import { return names[memimage.Addr(image.Uint(slot, word))] }
	tableEnd := ^uint64(0) - word
	for start := uint64(0); start < uint64(len(image)) && len(names) > 0; start += word {
		end, offered := start, map[string]int(nil)
		for ; image.Uint(end, word) != 0 && at(end) != nil; end += word {
			if offered == nil {
				offered = map[string]int{}
			}
			for _, module := range slices.CompactFunc(slices.Clone(at(end)), func(a, b pe.Import) bool { return a.Module == b.Module }) {
				offered[module.Module]++
			}
		}
		// A short row counts where it continues a table, or is the last before one.
		inTable := start == tableEnd+word || image.Uint(end, word) == 0 && at(end+word) != nil
		if end > start && (int((end-start)/word) >= minRun || inTable && minRun < minImportRun) {
			for slot := start; slot < end; slot += word {
				// Of equals, the last name is a forwarder's, which is how programs usually import it.
				candidates := slices.Clone(at(slot))
				slices.Reverse(candidates)
				module := slices.MaxFunc(candidates, func(a, b pe.Import) int { return cmp.Compare(offered[a.Module], offered[b.Module]) }).Module
				best := at(slot)[slices.IndexFunc(at(slot), func(i pe.Import) bool { return i.Module == module })]
				best.Slot = slot
				imports = append(imports, best)
			}
			tableEnd = end
		}
		start = max(start+word, end) - word
	}
	return imports
}
