package cli_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/internal/testenv"
)

// sections cuts a guest's truth.txt into the output of each command.
func sections(t *testing.T, guest testenv.Guest) map[string][]string {
	all := map[string][]string{}
	for section := range strings.SplitSeq(string(testenv.Read(t, filepath.Join(guest.Folder, "truth.txt"))), "### ") {
		lines := strings.Split(strings.TrimSpace(section), "\n")
		all[lines[0]] = lines[1:]
	}
	return all
}

func TestRealGuestsEqualTheirOwnListings(t *testing.T) {
	for i, guest := range testenv.Guests(t) {
		truth := sections(t, guest)
		if i > 0 && truth["cat /proc/version"] == nil { // a guest with another workload lists nothing
			continue
		}
		for _, image := range guest.Images {
			got := runJSON[map[string][]row](t, "-f", image, "linux.psaux", "linux.proc.Maps")
			checkProcesses(t, image, truth, got["linux.psaux"])
			checkMappings(t, image, truth, got["linux.proc.Maps"])
		}
	}
}

func checkProcesses(t *testing.T, image string, truth map[string][]string, listed []row) {
	var got, want []string
	// Workers come and go, and /proc adds to their names. ps has left by the time of the capture.
	add := func(to *[]string, pid, parent, name any) {
		if name := fmt.Sprint(name); name != "ps" && !strings.HasPrefix(name, "kworker") {
			*to = append(*to, fmt.Sprint(pid, " ", parent, " ", name))
		}
	}
	for _, line := range truth["ps -o pid,ppid,user,comm,args"][1:] {
		fields := strings.Fields(line)
		add(&want, fields[0], fields[1], fields[3])
	}
	for _, r := range listed {
		add(&got, r["PID"], r["PPID"], r["COMM"])
		if args := truth[fmt.Sprintf("/proc/%v/cmdline", r["PID"])]; args != nil && args[0] != r["ARGS"] {
			t.Errorf("%s: arguments %q, want %q", image, r["ARGS"], args[0])
		}
	}
	if len(got) < 30 || !slices.Equal(got, want) {
		t.Errorf("%s: %q, want %q", image, got, want)
	}
}

func checkMappings(t *testing.T, image string, truth map[string][]string, listed []row) {
	got := map[string][]string{}
	for _, r := range listed {
		n := func(column string) int64 { value, _ := r[column].(json.Number).Int64(); return value }
		key := fmt.Sprintf("cat /proc/%v/maps", r["PID"])
		got[key] = append(got[key], strings.TrimSuffix(fmt.Sprintf("%08x-%08x %sp %08x %02x:%02x %d %s",
			n("Start"), n("End"), r["Flags"], n("PgOff"), n("Major"), n("Minor"), n("Inode"), r["File Path"]), " Anonymous Mapping"))
	}
	compared := 0
	for key, lines := range truth {
		if !strings.HasSuffix(key, "/maps") {
			continue
		}
		var want []string
		for _, line := range lines {
			if !strings.Contains(line, "[vsyscall]") { // shown by /proc, but in no process's tree
				want = append(want, strings.Join(strings.Fields(line), " "))
			}
		}
		if compared++; !slices.Equal(got[key], want) {
			t.Errorf("%s: %s: %q, want %q", image, key, got[key], want)
		}
	}
	if compared != len(got) {
		t.Errorf("%s: %d processes have mappings, want %d", image, len(got), compared)
	}
}

func TestRealGuestsShowWhatWasPlantedAndNothingElse(t *testing.T) {
	for _, guest := range testenv.Guests(t) {
		for _, image := range guest.Images {
			input, found := triageOne(t, image), 0
			for line := range strings.Lines(string(testenv.Read(t, filepath.Join(guest.Folder, "planted.jsonl")))) {
				if p := decode[planted](t, line); p.Planted {
					if found++; !slices.ContainsFunc(serious(input), coverer(p.PID, p.Address)) {
						t.Errorf("%s: %s was missed", image, p.Technique)
					}
				}
			}
			if found == 0 || len(serious(input)) != found || !input.Complete {
				t.Errorf("%s: %d findings for %d cases; gaps %q", image, len(serious(input)), found, input.Gaps)
			}
		}
	}
}
