package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/lodger-forensics/lodger/internal/patherr"
	"github.com/lodger-forensics/lodger/memimage/container"
)

// readStream hands a file, or standard input, to read. Its errors name the file.
func readStream[T any](path string, read func(io.Reader) (T, error)) (result T, err error) {
	file := os.Stdin
	if path != container.Stdin {
		if file, err = os.Open(path); err == nil {
			defer file.Close()
		}
	}
	if err == nil {
		result, err = read(file)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", path, patherr.Cause(err))
	}
	return result, err
}

// checkModelPath lets a model replace an earlier one, which is what check accepts, but no other file.
func checkModelPath(path string, check func(io.Reader) error) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return nil
	}
	if err == nil && info.Mode().IsRegular() {
		if _, err := readStream(path, func(file io.Reader) (any, error) { return nil, check(file) }); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%s: this exists and is not a model, so it is left as it is", path)
}
