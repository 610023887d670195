// Package container opens evidence files and finds the physical memory in them.
package container

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/edsrzf/mmap-go"

	"github.com/lodger-forensics/lodger/internal/patherr"
	"github.com/lodger-forensics/lodger/internal/raw"
	"github.com/lodger-forensics/lodger/memimage"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// ErrEmpty is the error for a file with nothing in it.
var ErrEmpty = errors.New("the file is empty; check that the capture or the copy finished")

// File is an evidence file, unpacked if need be and mapped read-only.
type File struct {
	// Data is nil if the file is read in place, which only OpenCapture does.
	Data        raw.Bytes
	Compression string // "" for a plain file
	Parts       int    // of a split file; otherwise 0

	blocks  *blocks  // instead of Data
	source  *os.File // nil if Data is not a mapping
	release func() error
}

// Open maps the file at path. A compressed stream that is cut short gives what
// it holds, and a gap.
func Open(path string, gaps *memimage.Gaps) (*File, error) {
	file, err := openPlain(path)
	if err != nil {
		return nil, err
	}
	return file.unpacked(gaps)
}

// OpenCapture is Open for a file that may be huge. It joins the parts of a split file,
// and reads those and seekable zstd in place: through Read, or through Data only after Load.
func OpenCapture(path string, gaps *memimage.Gaps) (file *File, err error) {
	if parts := SplitParts(path); parts != nil {
		file, err = join(parts, gaps)
	} else {
		file, err = openPlain(path)
	}
	if err != nil {
		return nil, err
	}
	if inPlace := seekable(file, gaps); inPlace != nil {
		file = inPlace
	}
	return file.unpacked(gaps)
}

// OpenBytes is Open for a file that is already in memory, such as a member of an archive.
func OpenBytes(data []byte, gaps *memimage.Gaps) (*File, error) {
	if len(data) == 0 {
		return nil, ErrEmpty
	}
	return (&File{Data: data, release: func() error { return nil }}).unpacked(gaps)
}

// maxLayers allows for a compressed copy of a format that is itself compressed.
const maxLayers = 3

// unpacked returns the file itself if it is plain, and otherwise closes it.
func (f *File) unpacked(gaps *memimage.Gaps) (*File, error) {
	for layer := 0; ; layer++ {
		codec, compressed := codecOf(f.Read(0, memimage.PageSize))
		if !compressed {
			return f, nil
		}
		if layer == maxLayers {
			return nil, errors.Join(fmt.Errorf("this file is compressed more than %d times over; unpack it yourself", maxLayers), f.Close())
		}
		inner, err := codec.unpack(f, gaps)
		if _ = f.Close(); err != nil { // it was only read
			return nil, err
		}
		inner.Compression, inner.Parts = strings.TrimPrefix(f.Compression+", "+codec.name, ", "), f.Parts
		f = inner
	}
}

// Size returns the number of bytes in the file, once unpacked.
func (f *File) Size() uint64 {
	if f.blocks != nil {
		return f.blocks.size
	}
	return uint64(len(f.Data))
}

// Read returns as many of the size bytes at offset as there are. They must not be written. The caller bounds the size.
func (f *File) Read(offset, size uint64) raw.Bytes {
	if f.blocks != nil {
		return f.blocks.read(offset, size)
	}
	return f.Data.Upto(offset, size)
}

// Head returns enough of the start of the file for any header and its tables.
func (f *File) Head() raw.Bytes {
	const maxHead = 8 << 20
	if f.blocks != nil {
		return f.Read(0, maxHead)
	}
	return f.Data
}

// Load gives Data to a file that was read in place. It stops at a damaged block, which is a gap.
func (f *File) Load() error {
	if f.blocks == nil {
		return nil
	}
	whole, err := spool(0, func(out *sparseWriter) error {
		for at := uint64(0); at == uint64(out.size) && at < f.Size(); at += chunkSize {
			if _, err := out.Write(f.Read(at, chunkSize)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = f.Close()
	f.Data, f.blocks, f.source, f.release = whole.Data, nil, whole.source, whole.release
	return err
}

// Close releases the mapping; Data must not be used afterwards.
func (f *File) Close() error { return f.release() }

func openPlain(path string) (file *File, err error) {
	source := os.Stdin
	if path != Stdin {
		if source, err = os.Open(path); err != nil {
			return nil, patherr.Cause(err)
		}
		defer func() {
			if file == nil || file.source != source {
				_ = source.Close() // it was only read
			}
		}()
	}
	info, err := source.Stat()
	switch {
	case err != nil:
		return nil, patherr.Cause(err)
	case info.IsDir():
		return nil, errors.New("this is a folder; give one file")
	case info.Mode().IsRegular():
		return mapFile(source, info.Size())
	case info.Mode()&os.ModeDevice != 0 && path != Stdin:
		return nil, errors.New("this is a device; copy its contents to a file first")
	}
	return spool(0, func(out *sparseWriter) error {
		_, err := io.Copy(out, source)
		return err
	})
}

// mapFile takes over source if it succeeds.
func mapFile(source *os.File, size int64) (*File, error) {
	if size == 0 {
		return nil, ErrEmpty
	}
	if size > maxImage {
		return nil, fmt.Errorf("the file is larger than the %d TiB that can be read", maxImage>>40)
	}
	mapped, err := mmap.Map(source, mmap.RDONLY, 0)
	if err != nil {
		return nil, fmt.Errorf("it cannot be mapped into memory: %w", err)
	}
	return &File{Data: raw.Bytes(mapped), source: source, release: func() error { return errors.Join(mapped.Unmap(), source.Close()) }}, nil
}

// StartOf returns the first 8 bytes of a regular file, or nil, without mapping or unpacking it.
func StartOf(path string) raw.Bytes {
	if regularSize(path) < 0 {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start := make([]byte, 8)
	n, _ := io.ReadFull(file, start)
	return start[:n]
}
