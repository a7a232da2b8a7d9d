package site

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"syscall"

	"github.com/spraycan/spraycan/internal/fileio"
)

const (
	reserveDir = "reserve"
	// reserveSize is room for a site.json of 300 bundles.
	reserveSize = 128 << 10
)

// Reserve sets aside a spare for each file that a prune has to write before it can free anything.
func (s *Site) Reserve() error {
	if _, err := fileio.MakeDirs(s.path(reserveDir), 0o755); err != nil {
		return err
	}
	// Zeros would take no room on a file system that compresses.
	noise := make([]byte, reserveSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for _, name := range []string{stateFile, prunedFile} {
		if info, err := os.Stat(s.path(reserveDir, name)); err == nil && info.Size() == reserveSize {
			continue
		}
		if err := fileio.WriteFileAtomic(s.path(reserveDir, name), noise, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// writeEvenIfFull replaces one of the files that have a spare, even if the disk is full.
func writeEvenIfFull[T any](s *Site, name string, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	data = append(data, '\n')
	err = fileio.WriteFileAtomic(s.path(name), data, 0o644)
	if !isFull(err) {
		return err
	}
	// Writing over the spare needs no new block or inode, which another program could take first.
	if fileio.Recycle(s.path(reserveDir, name), s.path(name), data) == nil {
		return nil
	}
	// A file system that copies on write has no such way.
	_ = os.Remove(s.path(reserveDir, name))
	err = fileio.WriteFileAtomic(s.path(name), data, 0o644)
	if isFull(err) {
		return fmt.Errorf("%w, and the site's reserve is used up; free 1 MiB on that disk, and run this again", err)
	}
	return err
}
