// Package patherr shortens the errors of the file system for callers that name the file themselves.
package patherr

import (
	"errors"
	"io/fs"
)

// Cause returns an error without the operation and the path that the os package puts before it.
func Cause(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}
