//go:build unix

package cli_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lodger-forensics/lodger/internal/raw"
	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/internal/testimage"
	"github.com/lodger-forensics/lodger/plugins/triage"
)

var (
	corruptions     = flag.Uint64("corruptions", 24, "how many seeded corruptions TestCorruptions tries")
	keepCorrupted   = flag.String("keep-corrupted", "", "a folder in which to leave the last corrupted file")
	firstCorruption = flag.Uint64("first-corruption", 0, "the seed to start from")
)

// Caps on one corrupted file, through triage and every plugin.
const (
	corruptionCPU  = 30 * time.Second
	corruptionHeap = 1 << 30
)

// listers are the plugins that walk a list or a tree, and so can know that it is damaged. A scan cannot.
var listers = regexp.MustCompile(`\.(pslist|pstree|psaux|cmdline|threads|vadinfo|dlllist|modules|proc\.Maps)$`)

// victim is a sound file, and what Lodger finds in it.
type victim struct {
	name string
	file []byte
	// pack wraps the file after it has been damaged. It may be nil.
	pack      func([]byte) []byte
	plugins   [][]string
	rows      map[string]int
	processes int
}

func victims() []*victim {
	machine := func(bits int, build uint64, paging testimage.Paging) *testimage.WindowsImage {
		spec := windowsOfBuild(bits, build, paging).Populate(4, 6)
		spec.Size = 8 << 20
		spec.Processes[2].Allocations = append(spec.Processes[2].Allocations, injected)
		return spec.Make()
	}
	all := testimage.Extent{Start: 0, End: 8 << 20}
	old := testimage.Linux{Processes: []testimage.LinuxProcess{coredProcess()}}.Build().Bytes()
	process := testimage.Ordinary(64, 400, 4, "a.exe")
	return []*victim{
		{name: "Windows 10, raw", file: machine(64, 19041, testimage.FourLevel).Bytes()},
		{name: "Windows 7, bitmap dump", file: machine(64, 7601, testimage.FourLevel).BitmapDump()},
		{name: "Windows XP, full dump", file: machine(32, 2600, testimage.PAE).FullDump()},
		{name: "Windows 11, range dump", file: machine(64, 22621, testimage.FourLevel).RangeDump(10)},
		{name: "Windows 7 x86, VMware", file: testimage.Snapshot(machine(32, 7601, testimage.PAE).Bytes(), all)},
		{name: "Windows 10, seekable zstd", file: machine(64, 17763, testimage.FourLevel).Bytes(),
			pack: func(file []byte) []byte { return testimage.SeekableZstd(file, 256<<10) }},
		{name: "Linux, raw", file: linuxHost().Bytes()},
		{name: "Linux before 6.1, ELF core", file: old,
			pack: func(file []byte) []byte { return testimage.ELFCore(file, testimage.Extent{End: uint64(len(file))}) }},
		{name: "Linux, kdump", file: testimage.Kdump(linuxHost().Bytes(), all)},
		{name: "minidump", file: testimage.Minidump{PID: 400, Bits: 64, Allocations: append(process.Allocations, injected), Threads: process.Threads}.Bytes()},
		{name: "process core", file: coredProcess().Core()},
	}
}

// everyPlugin returns a command line for each plugin in the help text.
func everyPlugin() (commands [][]string) {
	_, listing, _ := strings.Cut(run("--help").out, "\nPlugins")
	listing, _, _ = strings.Cut(listing, "\n\n")
	for _, line := range strings.Split(listing, "\n")[1:] {
		command := strings.Fields(line)[:1]
		if strings.Contains(run(command[0], "--help").out, "--yara-string") {
			command = append(command, "--yara-string", "System")
		}
		commands = append(commands, command)
	}
	return commands
}

// runEveryPlugin lets a plugin refuse the image, as those for another system do, but not crash.
func runEveryPlugin(t *testing.T, path string) {
	for _, command := range everyPlugin() {
		if r := run(append([]string{"-f", path, "-r", "none", "-o", t.TempDir()}, command...)...); r.crashed() {
			t.Errorf("%s: %.500s", command[0], r.err)
		}
	}
}

// learn keeps the plugins that apply to the sound file, and counts their rows.
func (v *victim) learn(t *testing.T, path string, plugins [][]string) {
	v.write(t, path, v.file)
	v.processes, v.rows = triageOne(t, path).Processes, map[string]int{}
	for _, command := range plugins {
		if r := run(append([]string{"-f", path, "-r", "csv", "-o", filepath.Dir(path)}, command...)...); r.crashed() {
			t.Errorf("%s, undamaged: %s: %.500s", v.name, command[0], r.err)
		} else if r.status == 0 {
			if v.plugins = append(v.plugins, command); listers.MatchString(command[0]) {
				v.rows[command[0]] = strings.Count(r.out, "\n")
			}
		}
	}
	if len(v.plugins) < 2 {
		t.Fatalf("%s: only %q apply", v.name, v.plugins)
	}
}

// write leaves holes for blank pages, which is several times faster.
func (v *victim) write(t *testing.T, path string, data []byte) {
	if v.pack != nil {
		data = v.pack(data)
	}
	file, err := os.Create(path)
	for at := 0; at < len(data) && err == nil; at += 64 << 10 {
		if block := data[at:min(at+64<<10, len(data))]; !raw.Blank(block) {
			_, err = file.WriteAt(block, int64(at))
		}
	}
	if err != nil || file.Truncate(int64(len(data))) != nil || file.Close() != nil {
		t.Fatal("cannot write", path, err)
	}
}

// check returns what went wrong on a damaged copy, and how triage ended.
func (v *victim) check(t *testing.T, path, output string) (faults []string, outcome string) {
	lodger := func(args ...string) result {
		r := run(args...)
		if r.status > 1 || r.crashed() || strings.Contains(r.err, "shrank") {
			faults = append(faults, fmt.Sprintf("status %d: %.500s", r.status, r.err))
		}
		return r
	}
	lodger("info", path)
	inputs := decode[triage.Case](t, lodger("triage", path, "-r", "json").out).Inputs
	switch input := inputs[0]; {
	case input.Error != nil:
		return faults, "refused"
	case *input.Format == "region":
		return faults, "taken for a region"
	case input.Complete && input.Processes < v.processes:
		faults = append(faults, fmt.Sprintf("triage calls %d of %d processes complete", input.Processes, v.processes))
	}
	lodger(slices.Concat([]string{"-f", path, "-r", "csv", "-o", output}, slices.Concat(v.plugins...))...)
	// Each runs alone too, lest another's gap hide that it has none.
	for name, want := range v.rows {
		if r := lodger("-f", path, "-r", "csv", name); r.status == 0 && strings.Count(r.out, "\n") < want && !strings.Contains(r.err, "incomplete") {
			faults = append(faults, fmt.Sprintf("%s calls %d of %d rows complete", name, strings.Count(r.out, "\n")-1, want-1))
		}
	}
	return faults, map[bool]string{true: "complete", false: "incomplete"}[inputs[0].Complete]
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// capped runs work, and ends the tests if it goes past the caps, as nothing else can stop it. It returns what it took.
func capped(name string, work func()) (cpu time.Duration, heap uint64) {
	start, done := cpuTime(), make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for ticks := time.Tick(10 * time.Millisecond); ; {
		metrics.Read(sample)
		if cpu, heap = cpuTime()-start, max(heap, sample[0].Value.Uint64()); cpu > corruptionCPU || heap > corruptionHeap {
			debug.SetTraceback("all")
			panic(fmt.Sprintf("%s: %v and %d MiB so far", name, cpu, heap>>20))
		}
		select {
		case <-done:
			return cpuTime() - start, heap
		case <-ticks:
		}
	}
}

// The whole campaign is: go test ./cli -run TestCorruptions -v -timeout 0 -corruptions 10000
func TestCorruptions(t *testing.T) {
	all, plugins, path := victims(), everyPlugin(), filepath.Join(cmp.Or(*keepCorrupted, t.TempDir()), "evidence")
	runtime.GC() // what other tests left is not to count
	outcomes, slowest, largest := map[string]int{}, time.Duration(0), uint64(0)
	for seed := *firstCorruption; seed < *firstCorruption+*corruptions; seed++ {
		v, kind := all[seed%uint64(len(all))], testimage.Corruptions[seed%uint64(len(testimage.Corruptions))]
		if v.rows == nil {
			v.learn(t, path, plugins)
		}
		damaged, name := testimage.NewCorrupter(slices.Clone(v.file), testenv.Random(seed)), fmt.Sprintf("seed %d (%s, %s)", seed, v.name, kind.Name)
		kind.Apply(damaged)
		v.write(t, path, damaged.File)
		output := path + ".out"
		cpu, heap := capped(name, func() {
			faults, outcome := v.check(t, path, output)
			outcomes[outcome]++
			for _, fault := range faults {
				t.Errorf("%s: %s", name, fault)
			}
		})
		if slowest, largest = max(slowest, cpu), max(largest, heap); cpu > time.Second {
			t.Logf("%s: %v, %d MiB", name, cpu, heap>>20)
		}
		if err := os.RemoveAll(output); err != nil {
			t.Fatal(err)
		}
	}
	t.Logf("%v; at most %v of CPU and %d MiB of heap", outcomes, slowest, largest>>20)
}
