package cli

import (
	"fmt"
	"io"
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
