//go:build !linux

package helm

import (
	"errors"
	"io"
	"os"
)

// inMemory fails, as a bundle's helm is for Linux.
func inMemory(io.Reader) (*os.File, error) { return nil, errors.ErrUnsupported }
