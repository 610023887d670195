package rules

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lodger-forensics/lodger/internal/patherr"
	"github.com/lodger-forensics/lodger/internal/text"
)

// The limits are some twenty times the largest public collections.
const (
	maxFileSize  = 256 << 20
	maxTotalSize = 512 << 20
	maxFiles     = 200000
)

var errTooMuch = fmt.Errorf("the rules are more than %d MiB or %d files", maxTotalSize>>20, maxFiles)

// source is one file of rules.
type source struct {
	name     string // its path; for the member of a zip, that goes on inside the zip
	number   int    // its place in the collection
	text     []byte
	err      error     // why it cannot be used
	includes []*source // in the order of its directives
	listed   bool      // the user named it or its folder, rather than another file's include
}

// collection is the files of rules at some paths, and those that they include.
type collection struct {
	sources []*source
	byName  map[string]*source
	size    int
	buffer  bytes.Buffer // for reading, so that each file costs one allocation
}

// folder is where a file's includes are looked for.
type folder func(name string) (io.ReadCloser, error)

func collect(paths []string) (*collection, error) {
	c := &collection{byName: map[string]*source{}}
	for _, root := range paths {
		found, err := c.addPath(filepath.Clean(root))
		switch {
		case c.full():
			return nil, fmt.Errorf("%s: %w", root, errTooMuch)
		case err != nil:
			return nil, fmt.Errorf("%s: %w", root, patherr.Cause(err))
		case found == 0:
			return nil, fmt.Errorf("%s: there are no YARA rules here; their files end in .yar, .yara, .rule or .rules", root)
		}
	}
	return c, nil
}

func (c *collection) full() bool { return c.size > maxTotalSize || len(c.sources) > maxFiles }

// addPath adds a file, zip or folder, and returns the number of files in it.
func (c *collection) addPath(root string) (found int, err error) {
	if root == "-" {
		c.add(root, func(name string) (io.ReadCloser, error) {
			if name == root {
				return io.NopCloser(os.Stdin), nil
			}
			return openRegular(name)
		}).listed = true
		return 1, nil
	}
	info, err := os.Stat(root)
	if err != nil {
		return 0, err
	}
	if !info.IsDir() {
		return c.addFile(root, info)
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(inner string, entry fs.DirEntry, err error) error {
		name := filepath.Join(root, inner)
		switch {
		case c.full() || err != nil && inner == ".":
			return err
		case isClutter(inner) && entry.IsDir():
			return fs.SkipDir
		case err == nil && !entry.IsDir() && isZip(inner):
			var members int
			members, err = c.addZip(name)
			found += members
		case err == nil && !entry.IsDir() && isRuleFile(inner):
			c.add(name, openRegular).listed = true
			found++
		}
		if err != nil {
			c.sources = append(c.sources, &source{name: name, err: patherr.Cause(err), listed: true})
		}
		return nil
	})
	return found, err
}

// addFile adds a file that the user named, whatever its extension. It may be a pipe.
func (c *collection) addFile(name string, info fs.FileInfo) (int, error) {
	if info.Mode().IsRegular() {
		if members, err := c.addZip(name); err == nil || isZip(name) {
			return members, err
		}
	}
	c.add(name, func(wanted string) (io.ReadCloser, error) {
		if wanted == filepath.ToSlash(name) {
			return os.Open(name)
		}
		return openRegular(wanted)
	}).listed = true
	return 1, nil
}

func (c *collection) addZip(name string) (found int, err error) {
	archive, err := zip.OpenReader(name)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return 0, err
	}
	defer archive.Close()
	members, names := map[string]*zip.File{}, []string{}
	for _, member := range archive.File {
		inner := path.Join(filepath.ToSlash(name), path.Clean("/"+strings.ReplaceAll(member.Name, `\`, "/")))
		if members[inner] = member; isRuleFile(inner) && !member.FileInfo().IsDir() {
			names = append(names, inner)
		}
	}
	open := func(inner string) (io.ReadCloser, error) {
		switch member := members[inner]; {
		case member == nil:
			return nil, fs.ErrNotExist
		case member.Flags&1 != 0:
			return nil, errors.New("it is encrypted; unpack the zip first")
		default:
			return member.Open()
		}
	}
	for _, inner := range slices.Sorted(slices.Values(names)) {
		c.add(inner, open).listed = true
	}
	return len(names), nil
}

// add reads a file and what it includes, unless it has been read.
func (c *collection) add(name string, open folder) *source {
	name = filepath.ToSlash(name)
	if s := c.byName[name]; s != nil {
		return s
	}
	s := &source{name: name, number: len(c.sources), err: errTooMuch}
	if c.full() {
		return s
	}
	c.byName[name], c.sources = s, append(c.sources, s)
	s.text, s.err = c.read(name, open)
	s.text = adapt(s.text, func(included string) int {
		if !filepath.IsAbs(included) {
			included = path.Join(path.Dir(name), included)
		}
		s.includes = append(s.includes, c.add(included, open))
		return s.includes[len(s.includes)-1].number
	})
	return s
}

func (c *collection) read(name string, open folder) ([]byte, error) {
	file, err := open(name)
	if err != nil {
		return nil, patherr.Cause(err)
	}
	defer file.Close()
	c.buffer.Reset()
	_, err = c.buffer.ReadFrom(io.LimitReader(text.NewReader(file), maxFileSize+1))
	data := bytes.Clone(c.buffer.Bytes())
	switch c.size += len(data); {
	case err != nil:
		return nil, patherr.Cause(err)
	case len(data) > maxFileSize:
		return nil, fmt.Errorf("it is larger than %d MiB", maxFileSize>>20)
	case bytes.HasPrefix(data, []byte("YARA")):
		return nil, errors.New("it holds compiled rules; give their source")
	case bytes.IndexByte(data, 0) >= 0:
		return nil, errors.New("it is not text, or is UTF-16 with no byte-order mark")
	case bytes.IndexByte(data, '\n') < 0:
		return bytes.ReplaceAll(data, []byte("\r"), []byte("\n")), nil
	}
	return data, nil
}

// openRegular refuses pipes and devices, on which a downloaded folder could make a reader wait.
func openRegular(name string) (io.ReadCloser, error) {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not an ordinary file")
	}
	return os.Open(name)
}

func isZip(name string) bool { return strings.EqualFold(path.Ext(name), ".zip") }

func isRuleFile(name string) bool {
	return slices.Contains([]string{".yar", ".yara", ".rule", ".rules"}, strings.ToLower(path.Ext(name))) && !isClutter(name)
}

// isClutter reports whether a name is one that version control or macOS leaves among rules.
func isClutter(name string) bool {
	return path.Base(name) == ".git" || strings.HasPrefix(path.Base(name), "._")
}
