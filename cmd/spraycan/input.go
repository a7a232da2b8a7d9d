package main

import (
	"context"
	"io"

	"github.com/spraycan/spraycan/bundle"
)

// readBundle opens a bundle's file or parts, or standard input for "-", and names it in any error.
func (a *app) readBundle(ctx context.Context, path string, read func(io.Reader) error) error {
	if path == "-" {
		return read(a.in)
	}
	return bundle.ReadFile(ctx, path, read)
}

// optionalKey returns nil if no file is named.
func optionalKey(path string) (*bundle.PublicKey, error) {
	if path == "" {
		return nil, nil
	}
	key, err := bundle.LoadPublicKey(path)
	return &key, err
}
