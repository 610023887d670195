package container

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/lodger-forensics/lodger/internal/patherr"
	"github.com/lodger-forensics/lodger/internal/raw"
	"github.com/lodger-forensics/lodger/memimage"
)

const (
	// maxUnpacked stops a compression bomb. Larger images are read when given unpacked.
	maxUnpacked = 512 << 30
	sparseBlock = 64 << 10
	// checkInterval is how much is written between two looks at the free space.
	checkInterval = 32 << 20
)

// errSpool marks a fault of the temporary file, as opposed to one of the evidence.
var errSpool = errors.New("cannot unpack to a temporary file")

// spool maps whatever fill writes, through a sparse file that only this user can read
// and that not even a kill leaves behind. It does not begin without room for atLeast bytes.
func spool(atLeast uint64, fill func(*sparseWriter) error) (file *File, err error) {
	if err := checkRoom(atLeast); err != nil {
		return nil, err
	}
	temporary, err := createTemporary()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errSpool, err)
	}
	defer func() {
		if file == nil { // also when the evidence faults
			_ = temporary.Close()
		}
	}()
	out := &sparseWriter{file: temporary}
	if err := fill(out); err != nil {
		return nil, err
	}
	if err := temporary.Truncate(out.size); err != nil {
		return nil, fmt.Errorf("%w: %w", errSpool, patherr.Cause(err))
	}
	return mapFile(temporary, out.size)
}

// checkRoom refuses to fill the disk. How much an image needs is known only at its end, as zeros take no room.
func checkRoom(needed uint64) error {
	if free, known := freeSpace(os.TempDir()); known && free < needed+checkInterval {
		return fmt.Errorf("%w: %s has only %d MiB free; set TMPDIR to a larger disk", errSpool, os.TempDir(), free>>20)
	}
	return nil
}

// sparseWriter leaves holes for zeros, which make up much of any memory image.
type sparseWriter struct {
	file      *os.File
	size      int64
	unchecked int // bytes stored since the free space was last checked
}

func (w *sparseWriter) Write(data []byte) (int, error) { return w.WriteAt(data, w.size) }

func (w *sparseWriter) WriteAt(data []byte, offset int64) (int, error) {
	if offset+int64(len(data)) > maxUnpacked {
		return 0, fmt.Errorf("%w: it grows past %d GiB; unpack it yourself", errSpool, maxUnpacked>>30)
	}
	for block := range slices.Chunk(data, sparseBlock) {
		if offset < w.size || !raw.Blank(block) {
			if err := w.store(block, offset); err != nil {
				return 0, err
			}
		}
		offset += int64(len(block))
		w.size = max(w.size, offset)
	}
	return len(data), nil
}

func (w *sparseWriter) store(block []byte, offset int64) error {
	if w.unchecked += max(len(block), memimage.PageSize); w.unchecked > checkInterval {
		w.unchecked = 0
		if err := checkRoom(0); err != nil {
			return err
		}
	}
	if _, err := w.file.WriteAt(block, offset); err != nil {
		return fmt.Errorf("%w (set TMPDIR to a larger disk): %w", errSpool, patherr.Cause(err))
	}
	return nil
}
