package cli_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/internal/testenv"
	ti "github.com/lodger-forensics/lodger/internal/testimage"
	"github.com/lodger-forensics/lodger/plugins/triage"
)

// checkSurvived lets triage refuse its input, but not crash or break its JSON.
func checkSurvived(t *testing.T, r result) {
	t.Helper()
	if r.status > 1 || r.crashed() || r.out != "" && !json.Valid([]byte(r.out)) {
		t.Errorf("status %d: %.500s", r.status, r.err)
	}
}

// FuzzDetectors puts its input where the detectors read: in a region, in an executable heap and over a module.
func FuzzDetectors(f *testing.F) {
	f.Add(library.File(), uint16(0))
	f.Add(headerless(library), uint16(library.Slot(0)))
	f.Add(jump(spot), uint16(ti.CodeRVA+0x40))
	f.Add(slices.Concat(payload[:160], uuidsOf(payload[:160])), uint16(ti.CodeRVA))
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, contents []byte, rva uint16) {
		region := ti.Private(stack, ti.ReadWrite, ti.ExecuteRead, contents)
		dump := dumpWith(both(with(heap(contents), region, library.Loaded(libraryPath).Write(uint64(rva), contents)), thread(ti.Thread{Start: stack, IP: spot, SP: stack})))
		checkSurvived(t, run("triage", testenv.WriteIn(t, folder, "a.dmp", dump), "-r", "json"))
	})
}

// FuzzJournal resumes a case from any entries, through to its reports.
func FuzzJournal(f *testing.F) {
	dir := filepath.Join(f.TempDir(), "case")
	args := []string{"triage", testenv.Folder(f, bulkFiles{"a": payload[:600], "b": payload[:600], "c": payload[:700]}), "-o", dir}
	stopAfter(f, 0, args...)
	journal := testenv.Read(f, filepath.Join(dir, triage.Journal))
	heading := string(journal[:bytes.IndexByte(journal, '\n')+1])
	f.Add(strings.TrimPrefix(string(journal), heading))
	f.Add(strings.Replace(strings.TrimPrefix(string(journal), heading), `"findings":[`, `"findings":[null,`, 1) + "{")
	f.Fuzz(func(t *testing.T, entries string) {
		if err := os.RemoveAll(dir); err != nil {
			t.Fatal(err)
		}
		testenv.WriteIn(t, dir, triage.Journal, []byte(heading+entries))
		checkSurvived(t, run(append(args, "-r", "json")...))
	})
}
