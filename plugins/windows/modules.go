package windows

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/lodger-forensics/lodger/internal/text"
	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/windows"
	"github.com/lodger-forensics/lodger/memimage/winuser"
	"github.com/lodger-forensics/lodger/plugins"
)

var (
	atBase      = plugins.Option{Name: "base", Kind: plugins.Number, Help: "only the module at this address"}
	namePattern = plugins.Option{Name: "name", Kind: plugins.Text, Help: "only modules whose name or path matches this regular expression"}
	ignoreCase  = plugins.Option{Name: "ignore-case", Help: "match --name in any case"}
	namePart    = plugins.Option{Name: "name", Kind: plugins.Text, Help: "only modules whose name contains this"}
)

var dllList = define("dlllist.DllList", plugins.Plugin{
	Summary: "List the modules that each process has loaded", Example: "--name ntdll --dump",
	Options: []plugins.Option{plugins.PIDs, atOffset, atBase, namePattern, ignoreCase, dump},
	Columns: []string{"PID", "Process", "Base", "Size", "Name", "Path", "LoadCount", "LoadTime", "File output"},
	Run: func(r *plugins.Run) error {
		pattern := r.Text(namePattern)
		if r.On(ignoreCase) {
			pattern = "(?i)" + pattern
		}
		wanted, err := regexp.Compile(pattern)
		if err != nil {
			return err
		}
		return perProcess(func(r *plugins.Run, p *windows.Process) {
			memory := p.Memory()
			for _, e := range loaderList(r, p, winuser.LoadOrder) {
				if r.Allows(atBase, uint64(e.Start)) && (wanted.MatchString(e.Name) || wanted.MatchString(e.Path)) {
					output := dumpImage(r, fmt.Sprintf("pid.%d.%s", p.PID, moduleFileName(e.Path, uint64(e.Addr), e.Start)), memory, e.Start)
					r.Add(p.PID, p.Name, e.Start, plugins.Hex(e.Size()), readable(e.Name), readable(e.Path), e.LoadCount,
						plugins.TimeOr(r.Windows.LoadTime(e), plugins.NotApplicable), output)
				}
			}
		})(r)
	},
})

func loaderList(r *plugins.Run, p *windows.Process, order winuser.Order) []winuser.Entry {
	entries, whole, _ := p.Modules(order)
	if !whole && p.Exited.IsZero() && len(p.PEBs(p.Memory())) > 0 {
		r.Gaps.Addf("pid %d: its list of modules is damaged or paged out", p.PID)
	}
	return entries
}

var ldrModules = define("malware.ldrmodules.LdrModules", plugins.Plugin{
	Summary: "Show which of the loader's three lists hold each mapped image", Options: []plugins.Option{plugins.PIDs},
	Columns: []string{"Pid", "Process", "Base", "InLoad", "InInit", "InMem", "MappedPath"},
	Run: perProcess(func(r *plugins.Run, p *windows.Process) {
		memory, listed := p.Memory(), map[memimage.Addr][3]bool{}
		for i, order := range []winuser.Order{winuser.LoadOrder, winuser.InitOrder, winuser.MemoryOrder} {
			for _, e := range loaderList(r, p, order) {
				in := listed[e.Start]
				in[i] = true
				listed[e.Start] = in
			}
		}
		for _, vad := range inTreeOrder(p) {
			if in := listed[vad.Start]; vad.IsImage() || string(memimage.Bytes(memory, vad.Start, 2)) == "MZ" {
				r.Add(p.PID, p.Name, vad.Start, in[0], in[1], in[2], fileOf(vad))
			}
		}
	}),
})

var modules = define("modules.Modules", plugins.Plugin{
	Summary: "List kernel modules", Example: "--name tcpip --dump",
	Options: []plugins.Option{dump, atBase, namePart},
	Columns: []string{"Offset", "Base", "Size", "Name", "Path", "File output"},
	Run: func(r *plugins.Run) error {
		if r.Windows == nil {
			for _, driver := range r.Physical.Crash.Drivers {
				addDriver(r, winuser.Entry{Module: driver, Name: text.Base(driver.Path)}, 0)
			}
			return nil
		}
		for _, driver := range r.Windows.Drivers() {
			addDriver(r, driver, uint64(virtual(r, driver.Addr)))
		}
		return nil
	},
})

var modScan = define("modscan.ModScan", plugins.Plugin{
	Summary: "Scan for kernel modules, including unloaded and unlinked ones", Options: modules.Options, Columns: modules.Columns,
	Run: withKernel(func(r *plugins.Run, k *windows.Kernel) {
		for _, driver := range k.ScanDrivers() {
			addDriver(r, driver.Entry, k.ScanOffset(driver.Location))
		}
	}),
})

func addDriver(r *plugins.Run, e winuser.Entry, offset uint64) {
	if !r.Allows(atBase, uint64(e.Start)) || !strings.Contains(e.Name, r.Text(namePart)) {
		return
	}
	output, base := plugins.DumpDisabled, e.Start
	if r.On(dump) {
		output = plugins.DumpFailed
	}
	if r.Windows != nil {
		if base = virtual(r, base); r.On(dump) {
			output = dumpImage(r, moduleFileName(e.Path, offset, base), spaceWith(r.Windows, e.Start), e.Start)
		}
	}
	r.Add(plugins.Or(plugins.Hex(offset), offset != 0, plugins.NotApplicable), base, plugins.Hex(e.Size()), readable(e.Name), readable(e.Path), output)
}

// spaceWith returns an address space that maps a driver. Those of the window manager exist only within sessions.
func spaceWith(k *windows.Kernel, base memimage.Addr) memimage.Pager {
	for _, p := range k.Processes() {
		if page, _ := p.Memory().Page(base); page != nil {
			return p.Memory()
		}
	}
	return k
}
