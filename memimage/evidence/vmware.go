package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lodger-forensics/lodger/internal/parallel"
	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/container"
)

// vmwareHole is where VMware ends the RAM below 4 GiB, unless it is told otherwise.
const vmwareHole = 3 << 30

// holes are where hypervisors end that RAM. The smallest hole comes first, as a kernel's
// own count of memory refutes one that is too small.
var holes = []uint64{0xf8000000, 0xf0000000, 0xe0000000, 0xd0000000, vmwareHole, 0xb0000000, 0xa0000000, 2 << 30, 1 << 30}

// layouts lists the ways in which the file may hold memory, the likeliest first. Only a file with no header has several.
func (e *Evidence) layouts() (layouts []layout) {
	plain := layout{e.Physical, e.Physical.Format, &memimage.Gaps{}, true}
	if plain.format != container.FormatRaw {
		return []layout{plain}
	}
	named := isVMEM(e.Path)
	if named {
		plain.format = container.FormatVMware
	}
	file := e.Physical.File()
	for _, side := range snapshotsFor(e.Path, file.Size()) {
		gaps := &memimage.Gaps{}
		if memory, err := side.Memory(file, gaps); err == nil {
			memory.Origin = "laid out by " + filepath.Base(side.path)
			layouts = append(layouts, layout{memory, container.FormatVMware, gaps, len(layouts) == 0})
		}
	}
	var guesses []layout
	for _, start := range holes {
		memory := e.Physical.WithHole(start)
		if memory == nil {
			continue
		}
		memory.Origin = fmt.Sprintf("the hole from %#x to 4 GiB was found by trial", start)
		if guess := (layout{memory, plain.format, &memimage.Gaps{}, start == vmwareHole}); named && start == vmwareHole {
			layouts = append(layouts, guess)
		} else {
			guesses = append(guesses, guess)
		}
	}
	return slices.Concat(layouts, []layout{plain}, guesses)
}

// asSnapshot opens a .vmss or .vmsn: the memory in it, or else its .vmem.
func (e *Evidence) asSnapshot(file *container.File, options Options) error {
	e.Format = container.FormatVMware
	snapshot, err := container.ParseSnapshot(file)
	if err != nil {
		return err
	}
	origin := "a snapshot that holds its own memory"
	if !snapshot.HoldsMemory() {
		path := memoryFor(e.Path, snapshot)
		if path == "" {
			return errors.New("this is a VMware snapshot whose memory is in a .vmem file, and none beside it fits; copy that file too, or give it instead")
		}
		if file, err = e.keep(container.OpenCapture(path, &e.Gaps)); err != nil {
			return fmt.Errorf("its memory, %s: %w", filepath.Base(path), err)
		}
		origin = "its memory is in " + filepath.Base(path)
	}
	if e.Physical, err = snapshot.Memory(file, &e.Gaps); err != nil {
		return err
	}
	e.Physical.Origin = origin
	err = e.findKernel(options)
	e.Format = container.FormatVMware
	return err
}

// stem returns a file's name without its extensions for VMware and compression.
func stem(path string) string {
	name := strings.ToLower(filepath.Base(path))
	if before, _, found := strings.Cut(name, ".vm"); found && strings.Count(name, ".vm") == 1 {
		return before
	}
	return strings.TrimSuffix(name, filepath.Ext(name))
}

func isVMEM(path string) bool {
	return strings.Contains(strings.ToLower(filepath.Base(path))+".", ".vmem.")
}

// mayBeVMware goes by a file's extension where it is one among too many to look into.
func mayBeVMware(path string, among int) bool {
	const crowded = 256
	return among <= crowded || strings.Contains(strings.ToLower(filepath.Base(path)), ".vm")
}

// siblings returns the other files in a file's folder, those with its own stem first.
func siblings(path string) (paths []string) {
	if path == container.Stdin {
		return nil
	}
	entries, _ := os.ReadDir(filepath.Dir(path)) // with no listing, the hole is found by trial
	for _, entry := range entries {
		if name := entry.Name(); name != filepath.Base(path) && mayBeVMware(name, len(entries)) {
			paths = append(paths, filepath.Join(filepath.Dir(path), name))
		}
	}
	unlike := func(other string) int { return map[bool]int{false: 1}[stem(other) == stem(path)] }
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(unlike(a), unlike(b)) })
	return paths
}

type sideFile struct {
	*container.Snapshot
	path string
}

// snapshotsFor returns the snapshots beside a file that may describe it: that of its own name, and those that give its size.
func snapshotsFor(path string, size uint64) (sides []sideFile) {
	const maxSides = 8
	for _, other := range siblings(path) {
		snapshot := sideSnapshot(other)
		if snapshot != nil && (snapshot.Size() == size || isVMEM(path) && stem(other) == stem(path)) && len(sides) < maxSides &&
			!slices.ContainsFunc(sides, func(side sideFile) bool { return slices.Equal(side.Runs, snapshot.Runs) }) {
			sides = append(sides, sideFile{snapshot, other})
		}
	}
	return sides
}

// sideSnapshot returns nil unless the file is a snapshot that needs a .vmem.
func sideSnapshot(path string) *container.Snapshot {
	if !container.IsSnapshot(container.StartOf(path)) {
		return nil
	}
	var snapshot *container.Snapshot
	_ = parallel.Guard(func() error { // a side file that cannot be read is as good as none
		file, err := container.Open(path, &memimage.Gaps{})
		if err != nil {
			return err
		}
		defer file.Close()
		snapshot, err = container.ParseSnapshot(file)
		return err
	})
	if snapshot == nil || snapshot.HoldsMemory() {
		return nil
	}
	return snapshot
}

// memoryFor returns the .vmem of a snapshot's own name, or else the only file beside it that fits, or "".
func memoryFor(path string, snapshot *container.Snapshot) string {
	var fitting []string
	others := siblings(path)
	for _, other := range others {
		info, err := os.Stat(other)
		switch {
		case err != nil || !info.Mode().IsRegular():
		case isVMEM(other) && stem(other) == stem(path):
			return other
		case uint64(info.Size()) == snapshot.Size() && info.Size() > 0, snapshot.Size() == 0 && isVMEM(other):
			// Each snapshot of one machine has the same size, and this may be another's.
			if !slices.ContainsFunc(others, func(side string) bool {
				return stem(side) == stem(other) && container.IsSnapshot(container.StartOf(side))
			}) {
				fitting = append(fitting, other)
			}
		}
	}
	if len(fitting) != 1 {
		return ""
	}
	return fitting[0]
}
