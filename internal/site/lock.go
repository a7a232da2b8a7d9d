package site

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/spraycan/spraycan/internal/filelock"
)

// lock keeps other commands from changing the site until unlock is called, or the process ends.
func (s *Site) lock() (unlock func(), err error) {
	file, err := os.OpenFile(s.path(lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, explainPermission(err)
	}
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) || err == nil && !stillNamed(file) {
		err = fmt.Errorf("another spraycan command is changing the site in %s; run this one again when that has ended", s.dir)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return func() { filelock.Release(file) }, nil
}

// stillNamed is false for a lock file that a refused first install has removed meanwhile.
func stillNamed(file *os.File) bool {
	held, heldErr := file.Stat()
	named, namedErr := os.Stat(file.Name())
	return heldErr == nil && namedErr == nil && os.SameFile(held, named)
}

func explainPermission(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; run this as the site's owner (with sudo), or name a directory of your own with --site", err)
	}
	return err
}

// MarkServing makes [Site.Serving] true until stop is called, or the process ends.
func (s *Site) MarkServing() (stop func(), err error) { return s.lockDir(missesDir, syscall.LOCK_SH) }

// Serving reports whether a server on this host has the site open.
func (s *Site) Serving() bool {
	release, err := s.lockDir(missesDir, syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		release()
	}
	return errors.Is(err, syscall.EWOULDBLOCK)
}

func (s *Site) lockDir(name string, how int) (release func(), err error) {
	dir, err := os.Open(s.path(name))
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), how); err != nil {
		dir.Close()
		return nil, err
	}
	return func() { filelock.Release(dir) }, nil
}
