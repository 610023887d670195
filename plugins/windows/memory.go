package windows

import (
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/lodger-forensics/lodger/internal/parallel"
	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/windows"
	"github.com/lodger-forensics/lodger/plugins"
)

var (
	atAddress = plugins.Option{Name: "address", Kind: plugins.Number, Help: "only the region that holds this address"}
	maxSize   = plugins.Option{Name: "maxsize", Kind: plugins.Number, Help: "dump no region larger than this; 0 for no limit", Default: plugins.MaxDumpSize}
)

// inTreeOrder returns a process's VADs in the order in which Volatility lists them.
func inTreeOrder(p *windows.Process) []*windows.VAD {
	vads := p.VADs()
	ordered := make([]*windows.VAD, len(vads))
	for i := range vads {
		ordered[vads[i].Order] = &vads[i]
	}
	return ordered
}

func fileOf(vad *windows.VAD) any {
	if vad.File == nil {
		return plugins.NotApplicable
	}
	return plugins.TextOr(vad.File.Path, plugins.NotApplicable)
}

// vadCells returns the columns from "Start VPN" to "PrivateMemory". Volatility's end is the last byte.
func vadCells(vad *windows.VAD) []any {
	private := uint64(0)
	if vad.Private {
		private = 1
	}
	return []any{vad.Start, vad.End - 1, vad.Tag, vad.Protect.String(), vad.Charge, private}
}

func dumpVAD(r *plugins.Run, p *windows.Process, vad *windows.VAD) string {
	if !r.On(dump) {
		return plugins.DumpDisabled
	}
	limit := r.Number(maxSize)
	if limit == 0 {
		limit = vad.Size()
	}
	return r.Dump(fmt.Sprintf("pid.%d.vad.%v-%v.dmp", p.PID, vad.Start, vad.End-1), p.Memory(), vad.Range, limit)
}

var vadInfo = define("vadinfo.VadInfo", plugins.Plugin{
	Summary: "List each process's regions", Example: "--pid 612 --address 0x7ffe0000 --dump",
	Options: []plugins.Option{plugins.PIDs, atAddress, dump, maxSize},
	Columns: []string{"PID", "Process", "Offset", "Start VPN", "End VPN", "Tag", "Protection", "CommitCharge", "PrivateMemory", "Parent", "File", "File output"},
	Run: perProcess(func(r *plugins.Run, p *windows.Process) {
		for _, vad := range inTreeOrder(p) {
			if len(r.Numbers(atAddress)) == 0 || vad.Contains(memimage.Addr(r.Number(atAddress))) {
				cells := append(append(make([]any, 0, 12), p.PID, p.Name, vad.Addr), vadCells(vad)...)
				r.Add(append(cells, r.Windows.ShownParent(vad), fileOf(vad), dumpVAD(r, p, vad))...)
			}
		}
	}),
})

var memMap = define("memmap.Memmap", plugins.Plugin{
	Summary: "List the pages in RAM that each process maps, the kernel's included", Example: "--pid 612 --dump",
	Options: []plugins.Option{plugins.PIDs, dump},
	Columns: []string{"Virtual", "Physical", "Size", "Offset in File", "File output"},
	Run: withKernel(func(r *plugins.Run, k *windows.Kernel) {
		// A process has too many rows for plugins.Each to hold, and its mappings take far less room.
		for batch := range slices.Chunk(selected(r, k.Processes()), 2*runtime.GOMAXPROCS(0)) {
			for i, mappings := range parallel.Map(batch, func(p *windows.Process) []windows.Mapping { return slices.Collect(p.Memory().Mappings) }) {
				var output any = plugins.DumpDisabled
				if r.On(dump) {
					output = dumpMappings(r, batch[i], mappings)
				}
				offset := uint64(0)
				for _, m := range mappings {
					r.Add(virtual(r, m.Start), plugins.Hex(m.Frame), plugins.Hex(m.Size()), plugins.Hex(offset), output)
					offset += m.Size()
				}
			}
		}
	}),
})

func dumpMappings(r *plugins.Run, p *windows.Process, mappings []windows.Mapping) string {
	name, err := r.Output.Write("", fmt.Sprintf("pid.%d.dmp", p.PID), func(file *os.File) error {
		offset := int64(0)
		for _, m := range mappings {
			// A huge page is read in steps, as a compressed image must copy it.
			const step = 2 << 20
			for done := uint64(0); done < m.Size(); done += step {
				if _, err := file.WriteAt(r.Physical.Bytes(m.Frame+memimage.Phys(done), min(step, m.Size()-done)), offset+int64(done)); err != nil {
					return err
				}
			}
			offset += int64(m.Size())
		}
		return file.Truncate(offset)
	})
	if err != nil {
		return plugins.DumpFailed
	}
	return name
}
