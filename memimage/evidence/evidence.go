// Package evidence opens any supported file, telling the kinds apart by content.
package evidence

import (
	"errors"

	"github.com/lodger-forensics/lodger/internal/parallel"
	"github.com/lodger-forensics/lodger/internal/raw"
	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/container"
	"github.com/lodger-forensics/lodger/memimage/cuckoo"
	"github.com/lodger-forensics/lodger/memimage/linux"
	"github.com/lodger-forensics/lodger/memimage/loose"
	"github.com/lodger-forensics/lodger/memimage/minidump"
	"github.com/lodger-forensics/lodger/memimage/windows"
)

// Formats other than those of physical memory, which package container names.
const (
	FormatCuckoo   = "cuckoo" // and CAPE
	FormatMinidump = "minidump"
	FormatRegion   = "region"
)

// Systems.
const (
	Linux   = "linux"
	Windows = "windows"
)

// Options say how to read a file.
type Options struct {
	SymbolPaths []string // ISF files, folders and zips
	PageFiles   []string // of a Windows machine, in the order of their numbers
	AsRegion    bool     // take the file for a loose region whatever it looks like
}

// Evidence is an open file. It must be read under parallel.Guard, as it is memory-mapped.
type Evidence struct {
	Path        string
	Format      string // "" if it could not be told
	Compression string
	OS          string            // "" if unknown
	Physical    *container.Memory // nil unless the file is an image of RAM
	Linux       *linux.Kernel
	Windows     *windows.Kernel // nil for a triage dump, which has only Physical.Crash
	Program     []byte          // the PE or ELF file from which a loose region was laid out, if it was
	Gaps        memimage.Gaps

	files   []*container.File
	process *memimage.Process // of a process dump or loose region
}

// Open reads enough of a file to list its processes. With an error it still
// returns what it learnt about the file, already closed. Errors do not name the file.
func Open(path string, options Options) (*Evidence, error) {
	return start(path, openCapture(path), options.identify)
}

// OpenBytes is Open for a file that is already in memory. Its name may say where a region lay.
func OpenBytes(name string, data []byte, options Options) (*Evidence, error) {
	return start(name, func(gaps *memimage.Gaps) (*container.File, error) { return container.OpenBytes(data, gaps) }, options.identify)
}

type opener func(*memimage.Gaps) (*container.File, error)

func openCapture(path string) opener {
	return func(gaps *memimage.Gaps) (*container.File, error) { return container.OpenCapture(path, gaps) }
}

func start(path string, open opener, identify func(*Evidence, *container.File) error) (*Evidence, error) {
	e := &Evidence{Path: path}
	err := parallel.Guard(func() error {
		file, err := e.keep(open(&e.Gaps))
		if err != nil {
			return err
		}
		e.Compression = file.Compression
		return identify(e, file)
	})
	if err != nil {
		err = errors.Join(err, e.Close())
	}
	return e, err
}

func (e *Evidence) open(path string) (*container.File, error) {
	return e.keep(container.Open(path, &e.Gaps))
}

// keep has a file closed with the evidence.
func (e *Evidence) keep(file *container.File, err error) (*container.File, error) {
	if err == nil {
		e.files = append(e.files, file)
	}
	return file, err
}

// Close releases the files. Nothing that was read from them may be used afterwards.
func (e *Evidence) Close() (err error) {
	for _, file := range e.files {
		err = errors.Join(err, file.Close())
	}
	return err
}

// Given returns the bytes that were opened, or nil if they were compressed.
func (e *Evidence) Given() []byte {
	if e.Compression != "" {
		return nil
	}
	return e.files[0].Data
}

// Size returns how many bytes of memory the evidence holds, or for a process the size of its file.
func (e *Evidence) Size() uint64 {
	if e.Physical != nil {
		return e.Physical.Size()
	}
	return e.files[0].Size()
}

// Warnings name what was given in the options and could not be used.
func (e *Evidence) Warnings() []string {
	if e.Windows == nil {
		return nil
	}
	return e.Windows.Warnings
}

// Processes returns the processes in the shared model.
func (e *Evidence) Processes() []*memimage.Process {
	switch {
	case e.Linux != nil:
		return e.Linux.Processes()
	case e.Windows != nil:
		return e.Windows.Models()
	case e.process != nil:
		return []*memimage.Process{e.process}
	}
	return nil
}

func (options Options) identify(e *Evidence, file *container.File) (err error) {
	if captured, err := e.asCapture(file, options); captured {
		return err
	}
	data, origin := file.Data, loose.ParseName(e.Path)
	if options.AsRegion {
		return e.asRegion(data, origin)
	}
	if data.Has(0, minidump.Magic) {
		e.Format, e.OS = FormatMinidump, Windows
		e.process, err = minidump.Parse(data, &e.Gaps)
		return err
	}
	if cuckoo.Is(data) {
		e.Format, e.OS, e.process = FormatCuckoo, Windows, cuckoo.Parse(data, e.Path, &e.Gaps)
		return nil
	}
	if !origin.Region && !isProgram(data) {
		if err := refuseDocument(data); err != nil {
			return err
		}
		if looksPhysical(data) || windows.StartsLikeRAM(container.Raw(file)) {
			e.Physical = container.Raw(file)
			return e.findKernel(options)
		}
	}
	return e.asRegion(data, origin)
}

// maxOverlay is more than is analysed of any region, which then says that it is incomplete.
const maxOverlay = 64 << 20

func (e *Evidence) asRegion(data raw.Bytes, origin loose.Origin) error {
	layout := loose.LayOut(data, origin)
	if layout.FromFile {
		e.Program, layout.Data = data, append(layout.Data, layout.Overlay[:min(len(layout.Overlay), maxOverlay)]...)
	}
	e.Format, e.process = FormatRegion, loose.Process(layout.Data, layout.Origin)
	return nil
}
