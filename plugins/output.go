package plugins

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/lodger-forensics/lodger/internal/patherr"
	"github.com/lodger-forensics/lodger/internal/raw"
	"github.com/lodger-forensics/lodger/internal/text"
	"github.com/lodger-forensics/lodger/memimage"
)

// Output is the folder that files are written to. They hold other people's
// memory, so only their owner can read them, and nobody can execute them.
type Output struct {
	Dir string
	// Repeating says that an earlier run may have written the same files. One that is there already, byte for byte, is kept under its name.
	Repeating bool

	mutex   sync.Mutex
	failure error
}

// Err returns the first error that a write met.
func (o *Output) Err() error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.failure
}

// Write makes a file whole or not at all, and never replaces one: a name that is
// taken gets a number. It returns the name, relative to Dir. The name may come
// from evidence; subfolder may not.
func (o *Output) Write(subfolder, name string, fill func(*os.File) error) (string, error) {
	name, err := o.write(subfolder, text.FileName(name), fill)
	if err != nil {
		o.mutex.Lock()
		defer o.mutex.Unlock()
		err = fmt.Errorf("cannot write to %s: %w", o.Dir, patherr.Cause(err))
		if o.failure == nil {
			o.failure = err
		}
		return "", err
	}
	return path.Join(subfolder, name), nil
}

// WriteBytes is Write for data that is in memory.
func (o *Output) WriteBytes(subfolder, name string, data []byte) (string, error) {
	return o.Write(subfolder, name, func(file *os.File) error {
		_, err := file.Write(data)
		return err
	})
}

// write goes through an os.Root, so that not even a symbolic link in the folder leads out of it.
func (o *Output) write(subfolder, name string, fill func(*os.File) error) (string, error) {
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return "", err
	}
	root, err := os.OpenRoot(o.Dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if err := root.MkdirAll(cmp.Or(subfolder, "."), 0o700); err != nil {
		return "", err
	}
	file, err := partials.create(o.Dir)
	if err != nil {
		return "", err
	}
	defer partials.remove(file)
	if err := errors.Join(fill(file), file.Close()); err != nil {
		return "", err
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	partial, extension := filepath.Base(file.Name()), filepath.Ext(name)
	for n, stem := 1, strings.TrimSuffix(name, extension); ; n++ {
		target := filepath.Join(subfolder, name)
		switch info, err := root.Lstat(target); {
		case errors.Is(err, fs.ErrNotExist):
			return name, root.Rename(partial, target)
		case err != nil:
			return "", err
		case o.Repeating && info.Mode().IsRegular() && sameContents(root, partial, target):
			return name, nil
		}
		name = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
}

func sameContents(root *os.Root, a, b string) bool {
	digest := func(name string) []byte {
		file, err := root.Open(name)
		if err != nil {
			return nil
		}
		defer file.Close()
		hash := sha256.New()
		if _, err := io.Copy(hash, file); err != nil {
			return nil
		}
		return hash.Sum(nil)
	}
	first := digest(a)
	return first != nil && bytes.Equal(first, digest(b))
}

// What Volatility's "File output" column says when no file was written.
const (
	DumpDisabled = "Disabled"
	DumpFailed   = "Error outputting file"
)

// MaxDumpSize is the default limit on a dumped region.
const MaxDumpSize = 1 << 30

// Dump writes a range of memory, and returns the cell for a "File output" column.
// As in Volatility, pages that cannot be read are zeros; a gap says so if they held data.
func (r *Run) Dump(name string, memory memimage.Pager, extent memimage.Range, limit uint64) string {
	if extent.Size() > limit {
		r.Gaps.Addf("%s was not written: it is larger than %d bytes", text.FileName(name), limit)
		return DumpFailed
	}
	lost := 0
	written, err := r.Output.Write("", name, func(file *os.File) error {
		for addr := range extent.Pages {
			page, state := memory.Page(addr)
			if state.Lost() {
				lost++
			}
			if part := extent.Intersect(memimage.Span(addr, memimage.PageSize)); !raw.Blank(page) {
				if _, err := file.WriteAt(page[part.Start.Offset():][:part.Size()], int64(part.Start-extent.Start)); err != nil {
					return err
				}
			}
		}
		return file.Truncate(int64(extent.Size()))
	})
	if err != nil {
		return DumpFailed
	}
	if lost > 0 {
		r.Gaps.Addf("%s has zeros for %s that cannot be read", written, text.Count(lost, "page"))
	}
	return written
}
