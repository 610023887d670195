package cli_test

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/internal/testimage"
	"github.com/lodger-forensics/lodger/memimage/evidence"
	"github.com/lodger-forensics/lodger/plugins/triage"
)

func splitInto(file []byte, size int, name func(part int) string) map[string][]byte {
	parts := map[string][]byte{}
	for part := range slices.Chunk(file, size) {
		parts[name(len(parts))] = part
	}
	return parts
}

func numberedPart(part int) string { return fmt.Sprintf("host.%03d", part+1) }

func findingPlaces(input *triage.Input) (places []string) {
	for _, f := range serious(input) {
		places = append(places, fmt.Sprint(*f.PID, f.Start, f.SHA256))
	}
	return places
}

func TestEachCaptureFormatGivesTheSameFindings(t *testing.T) {
	spec := windows10()
	spec.Size, spec.First = 12<<20, 6<<20
	spec.Processes[2].Allocations = append(spec.Processes[2].Allocations, injected)
	machine := spec.Make()
	image := machine.Bytes()
	extents := []testimage.Extent{{Start: 0, End: 3 << 20}, {Start: 5 << 20, End: 12 << 20}}
	vmem, lime := testimage.VMEM(image, extents...), testimage.LiME(image, extents...)
	other := testimage.Snapshot(nil, testimage.Extent{Start: 0, End: 1 << 20}, testimage.Extent{Start: 4 << 20, End: 13 << 20})
	var deflated bytes.Buffer
	deflater, _ := zlib.NewWriterLevel(&deflated, zlib.BestSpeed)
	_, _ = deflater.Write(lime)
	_ = deflater.Close()
	want := findingPlaces(triageOne(t, testenv.Write(t, "host", image)))
	for name, files := range map[string]map[string][]byte{
		"vmware: a pair":               {"a.vmem": vmem, "a.vmsn": testimage.Snapshot(nil, extents...)},
		"vmware: a pair in capitals":   {"A.VMEM": vmem, "A.VMSS": testimage.Snapshot(nil, extents...)},
		"vmware: a renamed pair":       {"memory.bin": vmem, "state": testimage.Snapshot(nil, extents...)},
		"vmware: another of that size": {"b.vmem": vmem, "a.vmsn": other, "c.vmsn": testimage.Snapshot(nil, extents...)},
		"vmware: no regions":           {"a.vmem": image, "a.vmss": testimage.Snapshot(nil)},
		"vmware: its own memory":       {"a": testimage.Snapshot(vmem, extents...)},
		"vmware: its own, no regions":  {"a": testimage.Snapshot(image)},
		"elf-core: VirtualBox":         {"a": testimage.VirtualBoxCore(image, extents...)},
		"kdump: plain":                 {"a": testimage.Kdump(image, extents...)},
		"kdump: flattened":             {"a": testimage.Flattened(testimage.Kdump(image, extents...))},
		"crashdump: active":            {"a": machine.RangeDump(9)},
		"crashdump: complete":          {"a": machine.RangeDump(10)},
		"lime: zlib":                   {"a": deflated.Bytes()},
		"lime: seekable":               {"a": testimage.SeekableZstd(lime, 100_000)},
		"lime: split":                  splitInto(lime, 3_000_001, numberedPart),
		"raw: seekable":                {"a": testimage.SeekableZstd(image, 1<<20)},
		"raw: split within pages":      splitInto(image, 1<<20+12345, numberedPart),
		"raw: split by letters":        splitInto(image, 5<<20, func(part int) string { return "host.raw.a" + string(rune('a'+part)) }),
	} {
		t.Run(name, func(t *testing.T) {
			format, _, _ := strings.Cut(name, ":")
			check := func(input *triage.Input) {
				if got := findingPlaces(input); len(want) == 0 || !slices.Equal(got, want) || !input.Complete || *input.Format != format {
					t.Errorf("%s: %s, %q, want %q; gaps %q", input.Path, *input.Format, got, want, input.Gaps)
				}
			}
			folder := testenv.Folder(t, files)
			inputs := runJSON[triage.Case](t, "triage", folder).Inputs
			if check(inputs[0]); len(inputs) != 1 {
				t.Errorf("%d inputs", len(inputs))
			}
			if names := slices.Sorted(maps.Keys(files)); len(names) > 1 {
				check(triageOne(t, filepath.Join(folder, names[len(names)-1])))
			}
		})
	}
}

func TestSplitFileWithAPartMissingIsIncomplete(t *testing.T) {
	parts := splitInto(windows10().Make().Bytes(), 4<<20, numberedPart)
	delete(parts, "host.003")
	input := triageOne(t, filepath.Join(testenv.Folder(t, parts), "host.001"))
	if input.Complete || !strings.Contains(fmt.Sprint(input.Gaps), "host.004") {
		t.Error(input.Gaps)
	}
}

func TestSnapshotDoesNotTakeAnotherOnesMemory(t *testing.T) {
	image := linuxHost().Bytes()
	side := testimage.Snapshot(nil, testimage.Extent{End: uint64(len(image))})
	r := run("triage", "-r", "json", testenv.Folder(t, map[string][]byte{"vm-1.vmsn": side, "vm-2.vmsn": side, "vm-2.vmem": image}))
	if inputs := decode[triage.Case](t, r.out).Inputs; len(inputs) != 2 || inputs[0].Error == nil || !inputs[1].Complete {
		t.Errorf("%+v", r)
	}
}

func TestNumberedSamplesAreNotJoined(t *testing.T) {
	sample := make([]byte, 1<<20)
	copy(sample, testimage.NTDLL(64).Loaded("").Blocks[0].Data)
	if inputs := runJSON[triage.Case](t, "triage", testenv.Folder(t, map[string][]byte{"dump.01": sample, "dump.02": sample})).Inputs; len(inputs) != 2 {
		t.Errorf("%d inputs", len(inputs))
	}
}

func TestHoleOfALoneVMEMIsFoundByTrial(t *testing.T) {
	for hole, name := range map[uint64]string{3 << 30: "a.vmem", 2 << 30: "a.vmem", 0xe0000000: "a.raw", 4 << 30: "a.vmem"} {
		spec := windows10()
		spec.Size, spec.First = 5<<30, 4<<30
		path := filepath.Join(t.TempDir(), name)
		if err := spec.Make().SaveWithout(path, testimage.Extent{Start: hole, End: 4 << 30}); err != nil {
			t.Fatal(err)
		}
		got := runJSON[evidence.Description](t, "info", path)
		if got.Processes != 8 || got.MemoryEnd != 5<<30 || strings.Contains(got.Origin, fmt.Sprintf("%#x", hole)) == (hole == 4<<30) {
			t.Errorf("%#x: %+v", hole, got)
		}
	}
}

func TestUnreadFormatsAreNamed(t *testing.T) {
	at := func(offset int, magic string) []byte {
		return slices.Concat(make([]byte, offset), []byte(magic), testenv.Noise(testenv.Random(1), 1<<16))
	}
	armCore := testimage.ELFCore(make([]byte, 8192), testimage.Extent{Start: 4096, End: 8192})
	armCore[18] = 183
	armLinux, armWindows := make([]byte, 8<<20), make([]byte, 8<<20)
	copy(armLinux[1<<20:], "OSRELEASE=6.1.0\nNUMBER(kimage_voffset)=0xffff7fffc7e00000\n")
	copy(armWindows[1<<20:], "MZ")
	copy(armWindows[1<<20+0x3c:], "\x40\x00\x00\x00PE\x00\x00\x64\xaa POOLCODE")
	poweredOff := testimage.Snapshot(nil)
	poweredOff[8] = 1
	for want, file := range map[string][]byte{
		"hibernation file; convert":  at(0, "HIBR"),
		"that has resumed":           at(0x7000, "\x81\x81xpress"),
		"E01.*ewfexport":             at(0, "EVF\x09\x0d\x0a\xff\x00"),
		"AFF4.*aff4imager":           testimage.Zip(map[string]string{"container.description": "", "information.turtle": ""}),
		"legacy user dump.*WinDbg":   at(0, "USERDU64"),
		"VirtualBox.*dumpvmcore":     at(0, "\x7fVirtualBox SavedState V2.0\n"),
		"swap area":                  at(4086, "S1SUSPEND"),
		"tar archive":                at(257, "ustar  \x00"),
		"AARCH64.*drgn":              armCore,
		"Linux on an ARM machine":    armLinux,
		"Windows on an ARM machine":  armWindows,
		"powered-off.*suspend":       poweredOff,
		"in a .vmem file.*copy that": testimage.Snapshot(nil, testimage.Extent{End: 1 << 20}),
	} {
		r := run("triage", testenv.Write(t, "evidence", file))
		if r.status != 1 || !regexp.MustCompile(want).MatchString(r.err) {
			t.Errorf("%s: status %d: %s", want, r.status, r.err)
		}
	}
}

func TestInfoNamesTheStageThatFails(t *testing.T) {
	for stage, path := range map[string]string{
		evidence.StageFile:   filepath.Join(t.TempDir(), "missing"),
		evidence.StageFormat: testenv.Write(t, "a", []byte("KDUMP   \x06")),
		evidence.StageKernel: testenv.Write(t, "a", testimage.LiME(make([]byte, 8192), testimage.Extent{End: 8192})),
	} {
		r := run("info", path, "-r", "json")
		if got := decode[evidence.Description](t, r.out); r.status != 1 || got.Complete || *got.FailedStage != stage {
			t.Errorf("%s: %+v", stage, r)
		}
	}
}

func TestInfoShowsHealthAndNoContents(t *testing.T) {
	image := windows10().Make().Bytes()
	for want, file := range map[string][]byte{"no damage found": image, "cut short": image[:9<<20]} {
		for _, format := range []string{"", "quick", "pretty", "csv"} {
			r := run("info", testenv.Write(t, "a", file), "-r", format)
			if r.status != 0 || !strings.Contains(r.out, want) || !strings.Contains(r.out, "19041") || strings.Contains(r.out, ".exe") {
				t.Errorf("%+v", r)
			}
		}
	}
}

// coredProcess has a thread in an injected region.
func coredProcess() testimage.LinuxProcess {
	program := linuxProgram("/usr/bin/demo", 8192)
	return testimage.LinuxProcess{
		PID: 1, Name: "demo", Args: []string{"demo", "-v"}, Threads: []testimage.Thread{{ID: 78, IP: 0x7000010}},
		Mappings: []testimage.Mapping{
			program, {Start: 0x600000, Flags: "rw-", Data: []byte("heap")}, {Start: 0x7000000, Flags: "rwx", Data: testimage.Code(2, 0, 8192)},
		},
	}
}

func TestProcessCore(t *testing.T) {
	core := coredProcess().Core()
	input := triageOne(t, testenv.Write(t, "core", core))
	if found := serious(input); len(found) != 1 || !covers(found[0], 1, 0x7000000) || *found[0].Process != "demo" || !input.Complete || *input.OS != "linux" {
		t.Errorf("%+v", input)
	}
	if input := triageOne(t, testenv.Write(t, "core", core[:len(core)-5000])); input.Complete || len(serious(input)) != 1 {
		t.Errorf("%+v", input)
	}
}
