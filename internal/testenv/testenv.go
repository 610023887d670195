// Package testenv finds the data that tests use.
package testenv

import (
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"unicode/utf16"
)

// Root returns the top folder of the repository.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Testdata returns the path of a file in the repository's testdata folder.
func Testdata(name string) string { return filepath.Join(Root(), "testdata", filepath.FromSlash(name)) }

// Outside returns the path of a file in the folder of real captures and
// reference data that LODGER_DATA names. Without that file the test is skipped.
func Outside(t testing.TB, name string) string {
	t.Helper()
	folder := os.Getenv("LODGER_DATA")
	if folder == "" {
		t.Skip("LODGER_DATA is not set")
	}
	path := filepath.Join(folder, filepath.FromSlash(name))
	if found, _ := filepath.Glob(path + "*"); len(found) == 0 {
		t.Skipf("LODGER_DATA has no %s", name)
	}
	return path
}

// Read returns the contents of a file.
func Read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Write stores data under a relative name in a new temporary folder, and returns its path.
func Write(t testing.TB, name string, data []byte) string {
	t.Helper()
	return WriteIn(t, t.TempDir(), name, data)
}

// WriteIn stores data under a relative name in a folder, and returns its path.
func WriteIn(t testing.TB, folder, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(folder, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Folder stores files, by relative name, in a new temporary folder, and returns the folder.
func Folder[Data string | []byte](t testing.TB, files map[string]Data) string {
	t.Helper()
	folder := t.TempDir()
	for name, data := range files {
		WriteIn(t, folder, name, []byte(data))
	}
	return folder
}

// Contents returns every file below a folder, by relative name.
func Contents(t testing.TB, folder string) map[string]string {
	t.Helper()
	files := map[string]string{}
	if err := fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = string(Read(t, filepath.Join(folder, name)))
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return files
}

// UTF16 returns text as Windows saves it: little-endian, after a byte-order mark.
func UTF16(text string) string {
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	return string(wide)
}

// Guest is a real Linux machine that make-linux-image.sh captured.
type Guest struct {
	Folder string // with truth.txt and planted.jsonl
	Images []string
}

// Guests returns the guest in LODGER_DATA, and those in the folders under LODGER_GUESTS.
func Guests(t testing.TB) []Guest {
	t.Helper()
	guests := []Guest{{Outside(t, "linux"), []string{Outside(t, "linux/linux-6.1.raw.zst")}}}
	if folder := os.Getenv("LODGER_GUESTS"); folder != "" {
		images, err := filepath.Glob(filepath.Join(folder, "*", "linux.raw"))
		if len(images) == 0 {
			t.Fatalf("no guests in %s: %v", folder, err)
		}
		for _, image := range images {
			if filepath.Base(filepath.Dir(image)) == "network" { // nothing is planted in it
				continue
			}
			guests = append(guests, Guest{filepath.Dir(image), []string{image, filepath.Join(filepath.Dir(image), "linux.elf")}})
		}
	}
	return guests
}

// GuestFile returns the path of a file of one guest under LODGER_GUESTS. Without that guest the test is skipped.
func GuestFile(t testing.TB, guest, name string) string {
	t.Helper()
	folder := filepath.Join(os.Getenv("LODGER_GUESTS"), guest)
	if _, err := os.Stat(filepath.Join(folder, "linux.raw")); err != nil {
		t.Skipf("LODGER_GUESTS has no guest named %s", guest)
	}
	return filepath.Join(folder, name)
}

// ManyNetworkPasses skips a test under -short. An emulated processor takes seconds for each pass of the CNN.
func ManyNetworkPasses(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("it runs the network many times")
	}
}
