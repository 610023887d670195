//go:build unix

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/internal/testimage"
)

const asLodger = "LODGER_TEST_AS_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asLodger) != "" {
		main()
	}
	os.Exit(m.Run())
}

// lodger runs this test program as the command, after some shell words.
func lodger(before string, args ...string) *exec.Cmd {
	command := exec.Command("sh", append([]string{"-c", before + ` exec "$0" "$@"`, os.Args[0]}, args...)...)
	command.Env = append(os.Environ(), asLodger+"=1")
	return command
}

// stopped ends a run after its first line. The rest is more than a pipe holds, so the run cannot have finished.
func stopped(t *testing.T, command *exec.Cmd, cause syscall.Signal) {
	out, err := command.StdoutPipe()
	if err != nil || command.Start() != nil {
		t.Fatal("cannot start the run")
	}
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	if cause == syscall.SIGPIPE {
		err = out.Close()
	} else {
		err = command.Process.Signal(cause)
	}
	if command.Wait() == nil || err != nil || cause != syscall.SIGKILL && command.ProcessState.ExitCode() != 128+int(cause) {
		t.Fatalf("%v: %v, %v", cause, err, command.ProcessState)
	}
}

func TestEveryWayOfStoppingLeavesWholeFilesAndResumes(t *testing.T) {
	const cannotExecute = 126 // the shell's status
	if probe := lodger("", "--version"); probe.Run() != nil && probe.ProcessState.ExitCode() == cannotExecute {
		t.Skip("this program cannot start itself, as under an emulator")
	}
	inputs, dir := t.TempDir(), filepath.Join(t.TempDir(), "case")
	for n := range uint64(80) {
		testenv.WriteIn(t, inputs, fmt.Sprintf("%02d%s", n, strings.Repeat("x", 200)), testimage.Code(n%7, n, 1000))
	}
	args := []string{"triage", inputs, "-o", dir, "-r", "jsonl"}
	printed, err := lodger("", args...).Output()
	want := testenv.Contents(t, dir)
	if err != nil || len(printed) < 100<<10 {
		t.Fatalf("%d bytes, %v", len(printed), err)
	}
	for _, cause := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT, syscall.SIGPIPE, syscall.SIGXFSZ} {
		if err := os.RemoveAll(dir); err != nil {
			t.Fatal(err)
		}
		if cause != syscall.SIGXFSZ {
			stopped(t, lodger("", args...), cause)
		} else if out, err := lodger("ulimit -f 64;", args...).CombinedOutput(); err == nil || !bytes.Contains(out, []byte("cannot write to")) { // as on a full disk
			t.Fatalf("%v: %.200s", err, out)
		}
		for name, data := range testenv.Contents(t, dir) {
			if name != "unfinished.jsonl" && cause != syscall.SIGKILL && data != want[name] {
				t.Errorf("%v left %s", cause, name)
			}
		}
		if again, err := lodger("", args...).Output(); err != nil || !bytes.Equal(again, printed) || !maps.Equal(testenv.Contents(t, dir), want) {
			t.Errorf("after %v: %v, %q", cause, err, slices.Sorted(maps.Keys(testenv.Contents(t, dir))))
		}
	}
}
