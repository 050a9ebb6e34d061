// Package fileerr words errors about files: the file once, then the cause,
// without the name of the system call.
package fileerr

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Cause returns what the system said, without the operation and the paths.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err
	}
	return err
}

// Named returns "name: cause", or nil if err is nil.
func Named(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, Cause(err))
}

// Plain is Named with the path that err itself holds. Any other error is unchanged.
func Plain(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return Named(pathErr.Path, err)
	}
	return err
}
