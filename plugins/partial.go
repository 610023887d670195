package plugins

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/lodger-forensics/lodger/internal/patherr"
)

// partialPrefix starts the name that a file has until it is whole.
const partialPrefix = ".partial-"

// partials are the files that this process is writing.
var partials partialFiles

type partialFiles struct {
	starting sync.RWMutex // held for good by AbandonWrites
	open     sync.Map     // of *os.File
}

func (p *partialFiles) create(folder string) (*os.File, error) {
	p.starting.RLock()
	defer p.starting.RUnlock()
	file, err := os.CreateTemp(folder, partialPrefix+"*")
	if err == nil {
		p.open.Store(file, nil)
	}
	return file, err
}

// remove deletes a file unless it got its final name.
func (p *partialFiles) remove(file *os.File) {
	p.starting.RLock()
	defer p.starting.RUnlock()
	discard(file)
	p.open.Delete(file)
}

func discard(file *os.File) {
	_ = file.Close() // Windows does not delete an open file
	_ = os.Remove(file.Name())
}

// AbandonWrites deletes the files that are half written, and makes every Write wait for ever. It is for a process that is about to exit.
func AbandonWrites() {
	partials.starting.Lock()
	for file := range partials.open.Range {
		discard(file.(*os.File))
	}
}

// RemovePartials deletes the half-written files that a killed process left in the folder.
func (o *Output) RemovePartials() error {
	entries, err := os.ReadDir(o.Dir)
	for _, entry := range entries {
		if err == nil && strings.HasPrefix(entry.Name(), partialPrefix) {
			err = os.Remove(filepath.Join(o.Dir, entry.Name()))
		}
	}
	return err
}

// Replace writes a file whole or not at all, in place of any that is there. A symbolic link is replaced, not followed.
func Replace(path string, fill func(*os.File) error) error {
	file, err := partials.create(filepath.Dir(path))
	if err == nil {
		defer partials.remove(file)
		if err = errors.Join(fill(file), file.Close()); err == nil {
			err = os.Rename(file.Name(), path)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, patherr.Cause(err))
	}
	return nil
}

// WriteFile is Replace for a path that the user gave, which may be a link, a pipe or a device.
func WriteFile(path string, data []byte) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, data, 0o600)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return Replace(path, func(file *os.File) error {
		_, err := file.Write(data)
		return err
	})
}
