package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spraycan/spraycan/internal/fault"
)

// readBundle opens a bundle's file, or standard input for "-", and names it in any error.
func (a *app) readBundle(ctx context.Context, path string, read func(io.Reader) error) error {
	if path == "-" {
		return read(a.in)
	}
	file, err := os.Open(path)
	if err != nil {
		return fault.Usage.Wrap(err)
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	if err := read(file); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
