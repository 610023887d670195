package cli_test

import (
	"bytes"
	"debug/pe"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/internal/testimage"
	"github.com/lodger-forensics/lodger/memimage/windows"
	windowsplugins "github.com/lodger-forensics/lodger/plugins/windows"
)

func windowsOfBuild(bits int, build uint64, paging testimage.Paging) testimage.Windows {
	for _, l := range windows.Layouts() {
		if table := l.Table(); l.Bits == bits && l.Build == build && table["_MMPTE_SOFTWARE.PageFileLow"].Size == paging.EntrySize {
			return testimage.Windows{Types: func(path string) testimage.Member { return testimage.Member(table[path]) }, Build: build, Paging: paging}
		}
	}
	panic("no such layout")
}

func windows10() testimage.Windows {
	spec := windowsOfBuild(64, 19041, testimage.FourLevel)
	spec.Swizzle = 1 << 45
	return spec.Populate(7, 8)
}

var injected = testimage.Private(0x3000000, testimage.ExecuteReadWrite, testimage.ExecuteReadWrite, testimage.Code(5, 0, 8192))

func windowsImage(t *testing.T) string {
	spec, hidden := windows10(), testimage.Ordinary(64, 1000, 408, "hidden.exe")
	hidden.Unlinked = true
	spec.Processes[2].Allocations = append(spec.Processes[2].Allocations, injected)
	spec.Processes = append(spec.Processes, hidden)
	return testenv.Write(t, "host.raw", spec.Make().Bytes())
}

func column(rows []row, name string) (values []string) {
	for _, r := range rows {
		values = append(values, fmt.Sprint(r[name]))
		for _, child := range r["__children"].([]any) {
			values = append(values, column([]row{child.(row)}, name)...)
		}
	}
	return values
}

func TestWindowsPlugins(t *testing.T) {
	image := windowsImage(t)
	for command, want := range map[string]string{
		"ImageFileName windows.pslist.PsList --pid 4 408":               "System csrss.exe",
		"PID windows.pslist --pid 1":                                    "",
		"PID windows.psscan --pid 1000":                                 "1000",
		"PID windows.pstree --pid 416":                                  "4 400 408 416 424 432 440 448",
		"pslist --filters hidden windows.malware.psxview.PsXView":       "false",
		"csrss --filters name,smss windows.psxview":                     "true",
		"Args windows.cmdline --pid 4 400":                              `<nil> C:\Windows\System32\smss.exe -n 400`,
		"Variable windows.envars --pid 400":                             "OS CASE",
		"Variable windows.envars --pid 400 --silent":                    "CASE",
		"Name windows.dlllist --pid 400 --name ^NT --ignore-case":       "ntdll.dll",
		"InLoad windows.malware.ldrmodules --pid 400":                   "true true true",
		"Protection windows.vadinfo --pid 416 --address 0x3001fff":      "PAGE_EXECUTE_READWRITE",
		"Process windows.malware.malfind.Malfind":                       "wininit.exe",
		"Win32StartPath windows.threads --pid 400":                      `\Windows\System32\smss.exe \Windows\System32\ntdll.dll`,
		"TID --filters pid,1000 windows.thrdscan":                       "67536 67540",
		"Type windows.handles --pid 400":                                "File Mutant Key Process Event",
		"Name --filters 448 windows.mutantscan":                         "Lock448",
		"Name --filters name,hidden windows.filescan":                   `\Windows\System32\hidden.exe`,
		"Name windows.modules --name .sys":                              "tcpip.sys",
		"Name windows.modscan":                                          "ntoskrnl.exe hal.dll tcpip.sys",
		"LocalAddr --filters localport,49664 windows.netscan":           "0.0.0.0 ::",
		"ForeignAddr --filters ESTABLISHED windows.netscan":             "198.51.100.7 2001:db8::7",
		"Size --filters virtual,^0x3000000$! windows.memmap --pid 416":  "4096",
		"Value --filters Symbols --filters NtMajorVersion windows.info": "built-in table for build 19041, verified 10",
	} {
		words := strings.Fields(command)
		if got := strings.Join(column(rows(t, image, words[1:]...), words[0]), " "); got != want {
			t.Errorf("%s: %q, want %q", command, got, want)
		}
	}
	virtual, physical := rows(t, image, "windows.pslist")[0]["Offset(V)"], rows(t, image, "windows.pslist", "--physical")[0]["Offset(P)"]
	if virtual == nil || physical == nil || physical == virtual {
		t.Errorf("System is at %v, and physically at %v", virtual, physical)
	}
	for _, plugin := range windowsplugins.Plugins {
		if r := run("-f", image, "-r", "csv", plugin.Name); r.status != 0 || r.err != "" {
			t.Errorf("%s: %d %s", plugin.Name, r.status, r.err)
		}
	}
	if r := run("-f", image, "linux.pslist"); r.status != 1 || !strings.Contains(r.err, "try the windows.* plugins") {
		t.Errorf("%+v", r)
	}
}

func TestWindowsDumps(t *testing.T) {
	image, folder := windowsImage(t), t.TempDir()
	dumped := func(pattern string, args ...string) []byte {
		name := column(rows(t, image, append([]string{"-o", folder}, append(args, "--dump")...)...), "File output")[0]
		if matched, _ := filepath.Match(pattern, name); !matched {
			t.Errorf("%s, want %s", name, pattern)
		}
		return testenv.Read(t, filepath.Join(folder, name))
	}
	if !bytes.Equal(dumped("pid.416.vad.0x3000000-0x3001fff.dmp", "windows.malfind"), injected.Blocks[0].Data) ||
		!bytes.Contains(dumped("pid.416.dmp", "windows.memmap", "--pid", "416"), injected.Blocks[0].Data) {
		t.Error("the region is not in its dump")
	}
	for family, data := range map[uint64][]byte{
		91: dumped("400.smss.exe.0x400000.dmp", "windows.pslist", "--pid", "400"),
		90: dumped("pid.400.ntdll.dll.0x7e00*.0x7fb10000000.dmp", "windows.dlllist", "--pid", "400", "--base", "0x7fb10000000"),
		2:  dumped("tcpip.sys.0xb38*.0xf802*.dmp", "windows.modules", "--name", "tcpip"),
	} {
		file, err := pe.NewFile(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		if code, _ := file.Sections[0].Data(); !bytes.Equal(code, testimage.Code(family, 0, len(code))) {
			t.Errorf("image %d has the wrong code", family)
		}
	}
}

func TestPageFileGivesPagedOutCode(t *testing.T) {
	spec, swapped := windows10(), injected
	swapped.Blocks = []testimage.Block{{Protect: testimage.ExecuteRead, Data: injected.Blocks[0].Data, State: testimage.PagedOut}}
	spec.Processes[2].Allocations = append(spec.Processes[2].Allocations, swapped)
	machine := spec.Make()
	image, pageFile := testenv.Write(t, "host.raw", machine.Bytes()), testenv.Write(t, "pagefile.sys", machine.PageFile)
	if input := triageOne(t, image); input.Complete || len(input.Findings) != 1 || input.Findings[0].Severity != "medium" || input.Findings[0].Missing[0].Reason != "paged out" {
		t.Errorf("without it: %+v", input)
	}
	if input := triageOne(t, image, "--pagefile", pageFile); !input.Complete || len(input.Findings) != 1 || len(input.Findings[0].Missing) > 0 {
		t.Errorf("with it: %+v", input)
	}
	location := url.URL{Scheme: "file", Path: filepath.ToSlash(pageFile)}
	if len(rows(t, image, "windows.malfind")) != 0 || len(rows(t, image, "--single-swap-locations", location.String(), "windows.malfind")) != 1 {
		t.Error("malfind does not follow the page file")
	}
}

func TestRowsEqualSavedVolatilityOutput(t *testing.T) {
	names := []string{"pslist", "psscan", "cmdline", "dlllist", "vadinfo", "malfind"}
	for _, host := range testenv.WindowsHosts(t) {
		args := []string{"-f", host.Image}
		for _, name := range names {
			args = append(args, "windows."+name)
		}
		all := runJSON[map[string][]row](t, args...)
		for _, name := range names {
			got, saved := all["windows."+name], decode[[]row](t, string(testenv.Read(t, host.Expected+"."+name+".json")))
			// Where Volatility 2.11 is wrong: it stops at damage, and its psscan has a row of junk.
			saved = slices.DeleteFunc(saved, func(r row) bool {
				return !slices.ContainsFunc(all["windows.psscan"], func(p row) bool { return p["PID"] == r["PID"] })
			})
			if len(host.Damage) > 0 {
				got = got[:min(len(saved), len(got))]
			}
			if len(got) != len(saved) || len(saved) == 0 {
				t.Fatalf("%s %s: %d rows, want %d", host.Name, name, len(got), len(saved))
			}
			for i, want := range saved {
				compareRow(t, host.Name+" "+name, got[i], want)
			}
		}
	}
}

func compareRow(t *testing.T, what string, got, want row) {
	for _, name := range slices.Sorted(maps.Keys(want)) {
		switch text, _ := want[name].(string); {
		case name == "Disasm" || strings.HasPrefix(text, "Required memory") && got[name] == nil:
		case name == "Hexdump": // 2.11 had the text form in JSON
			if !strings.Contains(text, got[name].(string)[:47]) {
				t.Errorf("%s: %v, want %v", what, got[name], text)
			}
		case fmt.Sprint(got[name]) != fmt.Sprint(want[name]):
			t.Fatalf("%s: %s is %v, want %v", what, name, got[name], want[name])
		}
	}
}

func TestRealCrashDumps(t *testing.T) {
	small := testenv.Outside(t, "windows/crashdump/triage_x64.dmp")
	if drivers := rows(t, small, "windows.modules"); len(drivers) != 151 || drivers[0]["Name"] != "ntoskrnl.exe" ||
		!slices.Contains(column(rows(t, small, "windows.info"), "Value"), "15.19041") {
		t.Errorf("%d drivers", len(drivers))
	}
	for _, c := range []struct {
		want string
		args []string
	}{
		{"holds no process memory", []string{"triage", small}},
		{"holds no process memory", []string{"-f", small, "windows.pslist"}},
		{"no memory after it", []string{"triage", testenv.Outside(t, "windows/crashdump/header_only_win10_64bit.raw")}},
		{"no memory after it", []string{"triage", testenv.Outside(t, "windows/crashdump/header_only_win7_32bit.raw")}},
	} {
		if r := run(c.args...); r.status != 1 || !strings.Contains(r.err, c.want) || r.out != "" {
			t.Errorf("%q: %+v", c.args, r)
		}
	}
}
