package triage

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/lodger-forensics/lodger/internal/patherr"
	"github.com/lodger-forensics/lodger/plugins"
)

// Journal is the file that a case folder has for as long as its case is unfinished.
// Its first line is a heading, and each further one an entry.
const Journal = "unfinished.jsonl"

// heading says what a run was started with.
type heading struct {
	Inputs   string `json:"inputs"`
	Settings string `json:"settings"`
}

// TakenError says that a folder holds another case.
type TakenError struct{ error }

// Folder is where a case is written.
type Folder struct {
	*plugins.Output
	journal  *os.File
	finished []shelved // by an earlier run, until Run takes them
}

// OpenFolder starts a case in dir, or continues the one that was started there with the same batch and
// settings. Settings is any text that differs when the options, the library or the rules do.
func OpenFolder(dir string, batch *Batch, settings string) (f *Folder, err error) {
	f = &Folder{Output: &plugins.Output{Dir: dir, Repeating: true}}
	want := heading{batch.digest(), settings}
	_, err = os.Lstat(filepath.Join(dir, Journal))
	resuming := err == nil
	if !resuming {
		if err := f.start(want); err != nil {
			return nil, err
		}
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if f.journal, err = root.OpenFile(Journal, os.O_RDWR, 0); err != nil {
		return nil, err
	}
	if resuming {
		err = f.resume(want)
	} else {
		_, err = f.journal.Seek(0, io.SeekEnd)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Folder) start(h heading) error {
	if _, err := os.Lstat(filepath.Join(f.Dir, Manifest)); err == nil {
		return TakenError{fmt.Errorf("%s already holds a case; give -o another folder", f.Dir)}
	}
	line, err := json.Marshal(h)
	if err != nil {
		return err
	}
	if _, err = f.WriteBytes("", Journal, append(line, '\n')); err != nil {
		return err
	}
	return f.RemovePartials()
}

// resume reads the entries, and cuts off one that is damaged or was written only in part.
func (f *Folder) resume(want heading) error {
	lines := bufio.NewReader(f.journal)
	line, _ := lines.ReadBytes('\n')
	if problem := want.mismatch(line); problem != "" {
		return TakenError{fmt.Errorf("%s holds an unfinished case, but %s; repeat the first command, or give -o another folder", f.Dir, problem)}
	}
	end := int64(len(line))
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		e, sound := parseEntry(line)
		if err != nil || !sound || e.Number != len(f.finished)+1 {
			break
		}
		kept, err := e.shelve()
		if err != nil {
			return err
		}
		f.finished, end = append(f.finished, kept), end+int64(len(line))
	}
	_, err := f.journal.Seek(end, io.SeekStart)
	return errors.Join(err, f.journal.Truncate(end), f.RemovePartials())
}

func (h heading) mismatch(line []byte) string {
	var started heading
	switch {
	case json.Unmarshal(line, &started) != nil:
		return Journal + " is damaged"
	case h.Inputs == "" || started.Inputs == "":
		return "a run that reads a pipe cannot be resumed"
	case h.Inputs != started.Inputs:
		return "the inputs are not the same as when it was started"
	case h.Settings != started.Settings:
		return "the options, the library, the rules or Lodger's version are not the same as when it was started"
	}
	return ""
}

// Resumed returns how many inputs an earlier run has finished, until Run is called.
func (f *Folder) Resumed() int { return len(f.finished) }

// record adds an entry, unless some file could not be written: that is no fault of an input's, and must be tried again.
func (f *Folder) record(e entry) error {
	if err := f.Err(); err != nil {
		return err
	}
	line, err := e.line()
	if err == nil {
		_, err = f.journal.Write(append(line, '\n'))
	}
	if err != nil {
		return fmt.Errorf("cannot write to %s: %w", f.Dir, patherr.Cause(err))
	}
	return nil
}

// WriteManifest writes the case's JSON, in place of any that the stopped run got as far as writing.
func (f *Folder) WriteManifest(fill func(*os.File) error) error {
	if err := os.Remove(filepath.Join(f.Dir, Manifest)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_, err := f.Write("", Manifest, fill)
	return err
}

// Finish marks the case as whole. Call it after the last file was written.
func (f *Folder) Finish() error {
	if f.Close(); f.Err() != nil {
		return f.Err()
	}
	return os.Remove(filepath.Join(f.Dir, Journal))
}

// Close leaves an unfinished case as it is, to be resumed.
func (f *Folder) Close() {
	_ = f.journal.Close() // a lost entry is only made again
}
