package evidence

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/lodger-forensics/lodger/memimage/container"
	"github.com/lodger-forensics/lodger/memimage/elfprocess"
	"github.com/lodger-forensics/lodger/memimage/loose"
	"github.com/lodger-forensics/lodger/memimage/minidump"
)

// FormatProcessCore names the ELF core of one Linux process.
const FormatProcessCore = "process-core"

// OpenMemory opens any file as physical memory and looks for no kernel, for scans that need none.
// A file with no header that Lodger reads is taken as raw. It is otherwise like Open.
func OpenMemory(path string) (*Evidence, error) {
	return start(path, openCapture(path), func(e *Evidence, file *container.File) (err error) {
		if e.Physical, err = container.Parse(file, &e.Gaps); e.Physical == nil || e.Physical.Size() == 0 {
			e.Physical = container.Raw(file)
		}
		if err == nil {
			err = refuse(file.Read(0, 64<<10), captures)
		}
		if err != nil && !errors.Is(err, container.ErrProcessCore) {
			e.Gaps.Addf("the file's bytes were scanned as they are, and may be compressed: %v", err)
		}
		e.Format = e.Physical.Format
		return nil
	})
}

// asCapture opens or refuses a file whose header is that of a capture. If it is none, file.Data is whole afterwards.
func (e *Evidence) asCapture(file *container.File, options Options) (captured bool, err error) {
	if !options.AsRegion {
		if captured, err = e.byHeader(file, options); !captured && file.Data == nil {
			captured, err = e.asRawInPlace(file, options)
		}
		if captured {
			return true, err
		}
	}
	err = file.Load()
	return err != nil, err
}

func (e *Evidence) byHeader(file *container.File, options Options) (captured bool, err error) {
	head := file.Read(0, 64<<10)
	if container.IsSnapshot(head) {
		return true, e.asSnapshot(file, options)
	}
	switch e.Physical, err = container.Parse(file, &e.Gaps); {
	case e.Physical != nil:
		err = e.findKernel(options)
	case errors.Is(err, container.ErrProcessCore):
		e.Format, e.OS = FormatProcessCore, Linux
		if err = file.Load(); err == nil {
			e.process, err = elfprocess.Parse(file.Data, &e.Gaps)
		}
	case err == nil && !loose.ParseName(e.Path).Region:
		err = refuseCapture(e.Path, head)
		return err != nil, err
	}
	return e.Format != "" || err != nil, err
}

// asRawInPlace spares a large raw image the unpacking that telling it from a region or another dump would need.
func (e *Evidence) asRawInPlace(file *container.File, options Options) (captured bool, err error) {
	// maxOtherDump is the size from which a file with no kernel is not worth unpacking for a second look.
	const maxOtherDump = 1 << 30
	head := file.Read(0, 64<<10)
	if file.Size() < minImage || head.Has(0, minidump.Magic) || isProgram(head) {
		return false, nil
	}
	if err := refuse(head, documents); err != nil {
		return true, err
	}
	e.Physical = container.Raw(file)
	if err := e.findKernel(options); err == nil || e.OS != "" || file.Size() > maxOtherDump {
		return true, err
	}
	e.Physical, e.Format = nil, ""
	return false, nil
}

// WithoutCompanions drops the files that are read as a part of another one in the list:
// the later parts of a split file, and a VMware snapshot whose .vmem is there.
func WithoutCompanions(paths []string) []string {
	listed, later := map[string]bool{}, map[string]bool{}
	for _, path := range paths {
		listed[filepath.Clean(path)] = true
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		if path = filepath.Clean(path); later[path] {
			return true
		}
		for _, part := range container.SplitParts(path) {
			later[part] = part != path
		}
		if !mayBeVMware(path, len(paths)) {
			return false
		}
		snapshot := sideSnapshot(path)
		return snapshot != nil && listed[memoryFor(path, snapshot)]
	})
}
