package site

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/spraycan/spraycan/internal/fileio"
)

const (
	lockWait  = 10 * time.Second
	lockRetry = 10 * time.Millisecond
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
	return func() { fileio.Unlock(file) }, nil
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

// lockDir locks a directory of the site. Whoever can read the directory can hold its lock, so even
// without LOCK_NB it waits only for a short time.
func (s *Site) lockDir(name string, how int) (release func(), err error) {
	dir, err := os.Open(s.path(name))
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(lockWait); ; time.Sleep(lockRetry) {
		err = syscall.Flock(int(dir.Fd()), how|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) || how&syscall.LOCK_NB != 0 || time.Now().After(deadline) {
			break
		}
	}
	if err != nil {
		dir.Close()
		return nil, fmt.Errorf("locking %s: %w", dir.Name(), err)
	}
	return func() { fileio.Unlock(dir) }, nil
}
