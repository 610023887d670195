package cli_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/cli"
	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/internal/testimage"
	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/plugins/triage"
)

type result struct {
	out, err string
	status   int
}

// crashed reports whether Lodger caught a panic of its own.
func (r result) crashed() bool { return strings.Contains(r.err, "internal error") }

func run(args ...string) result {
	var out, err strings.Builder
	status := cli.Main(args, &out, &err)
	return result{out.String(), err.String(), status}
}

func decode[T any](t *testing.T, encoded string) (value T) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(encoded))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%v in %.300q", err, encoded)
	}
	return value
}

// runJSON runs a command that must succeed.
func runJSON[T any](t *testing.T, args ...string) T {
	t.Helper()
	r := run(append([]string{"-r", "json"}, args...)...)
	if r.status != 0 {
		t.Fatalf("%q: status %d: %s", args, r.status, r.err)
	}
	return decode[T](t, r.out)
}

type row = map[string]any

func rows(t *testing.T, image string, args ...string) []row {
	t.Helper()
	return runJSON[[]row](t, append([]string{"-f", image}, args...)...)
}

func triageOne(t *testing.T, args ...string) *triage.Input {
	t.Helper()
	return runJSON[triage.Case](t, append([]string{"triage"}, args...)...).Inputs[0]
}

// serious returns the findings above low.
func serious(input *triage.Input) (findings []*triage.Finding) {
	for _, f := range input.Findings {
		if f.Severity != triage.Low {
			findings = append(findings, f)
		}
	}
	return findings
}

// planted is a line of a recipe's ground truth.
type planted struct {
	Technique string
	PID       uint64
	Planted   bool
	Address   memimage.Addr
	Payload   memimage.Addr
}

func covers(f *triage.Finding, pid uint64, addr memimage.Addr) bool {
	return *f.PID == pid && f.Start <= addr && addr < f.End
}

const hostileName = "=1+\x1b[2J\n../\u202e"

func linuxProgram(path string, size int) testimage.Mapping {
	program := testimage.Mapping{Start: 0x400000, Flags: "r-x", Path: path, Data: testimage.Code(1, 0, size)}
	copy(program.Data, testimage.ELFHeader(2, testimage.Segment{Virtual: program.Start, Size: uint64(size)}))
	return program
}

// linuxHost has one injected region, in a process whose name is hostile.
func linuxHost() *testimage.LinuxImage {
	program := linuxProgram("/sbin/init", 4096)
	return testimage.Linux{Maple: true, PointToKallsyms: true, Processes: []testimage.LinuxProcess{
		{PID: 1, Name: "init", Args: []string{"init", "splash"}, Mappings: []testimage.Mapping{program}, Threads: []testimage.Thread{{ID: 7}}},
		{PID: 2, Name: "kthreadd"},
		{PID: 30, Parent: 1, Name: hostileName, Mappings: []testimage.Mapping{program, {Start: 0x7000000, Flags: "rwx", Data: testimage.Code(2, 0, 8192)}}},
	}}.Build()
}

func linuxImage(t *testing.T) string { return testenv.Write(t, "host.bin", linuxHost().Bytes()) }

func coverer(pid uint64, addr memimage.Addr) func(*triage.Finding) bool {
	return func(f *triage.Finding) bool { return covers(f, pid, addr) }
}
