package rules

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/Velocidex/go-yara"
)

const (
	// cacheRecipe changes with libyara, and with whatever else decides what is compiled.
	cacheRecipe = "libyara 4.5.4, recipe 2"
	cacheSuffix = ".compiled"
	notesSuffix = ".notes"
	maxCached   = 8
)

// cache is a folder of compiled rules. libyara trusts what it loads, so the folder
// must be closed to other users and each entry must match its hash.
//
// An entry is a file of rules as libyara saves them, and one of notes: the SHA-256 of the rules
// and the rest, then the messages about skipped files, with a NUL between them.
type cache string

// DefaultCache returns the user's folder for compiled rules, or "" if there is none.
func DefaultCache() string {
	folder, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(folder, "lodger", "rules")
}

func (c cache) private() bool {
	info, err := os.Lstat(string(c))
	return err == nil && info.IsDir() && isPrivate(info)
}

func (c cache) path(key string) string { return filepath.Join(string(c), key+cacheSuffix) }

// get returns nil unless it has a sound entry.
func (c cache) get(key string) (compiled *yara.Rules, skipped []string) {
	if !c.private() {
		return nil, nil
	}
	notes, err := os.ReadFile(c.path(key) + notesSuffix)
	if err != nil || len(notes) < sha256.Size || !bytes.Equal(digestOf(c.path(key), notes[sha256.Size:]), notes[:sha256.Size]) {
		return nil, nil
	}
	skipped = strings.FieldsFunc(string(notes[sha256.Size:]), func(r rune) bool { return r == 0 })
	compiled, _ = readCompiled(c.path(key))
	_ = os.Chtimes(c.path(key), time.Time{}, time.Now()) // only the order of eviction depends on it
	return compiled, skipped
}

// digestOf returns nil if the file cannot be read.
func digestOf(path string, messages []byte) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, io.MultiReader(file, bytes.NewReader(messages))); err != nil {
		return nil
	}
	return hash.Sum(nil)
}

func (c cache) put(key string, compiled *yara.Rules, skipped []string) error {
	if err := os.MkdirAll(string(c), 0o700); err != nil {
		return err
	}
	if !c.private() {
		return fs.ErrPermission
	}
	// The rules get their name only when whole, as a reader may be between checking and loading them.
	file, err := os.CreateTemp(string(c), "*"+cacheSuffix)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	out := bufio.NewWriter(file)
	if err := errors.Join(compiled.Write(out), out.Flush(), file.Close()); err != nil {
		return err
	}
	messages := []byte(strings.Join(skipped, "\x00"))
	notes := append(digestOf(file.Name(), messages), messages...)
	return errors.Join(os.Rename(file.Name(), c.path(key)), os.WriteFile(c.path(key)+notesSuffix, notes, 0o600), c.evict())
}

// evict removes all but the entries that were used last.
func (c cache) evict() error {
	entries, err := os.ReadDir(string(c))
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), cacheSuffix) {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range files[min(maxCached, len(files)):] {
		path := filepath.Join(string(c), old.Name())
		err = errors.Join(err, os.Remove(path), os.RemoveAll(path+notesSuffix))
	}
	return err
}
