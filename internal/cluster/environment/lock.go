package environment

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/spraycan/spraycan/internal/fileio"
)

// Lock keeps other runs out until [Environment.Unlock], and reads the environment afresh. It fails
// if the environment is not this user's to change.
func (e *Environment) Lock() error {
	if err := e.acquire(); err != nil {
		return err
	}
	err := e.prepareToChange()
	if err != nil {
		e.Unlock()
	}
	return err
}

// acquire takes the lock, without reading the environment or asking whose it is.
func (e *Environment) acquire() error {
	if err := e.protect(); err != nil {
		return err
	}
	dir, err := e.openToLock()
	if err != nil {
		return explainPermission(err)
	}
	if err := e.tryLock(dir); err != nil {
		fileio.Unlock(dir)
		return err
	}
	e.lock = dir
	return nil
}

func (e *Environment) tryLock(dir *os.File) error {
	err := fileio.TryLock(dir, fileio.Exclusive)
	if err != nil && !errors.Is(err, fileio.ErrLocked) {
		return fmt.Errorf("locking %s: %w", e.Path(), err)
	}
	// A takeover may have replaced the directory meanwhile.
	if err == nil && fileio.StillAtPath(dir) {
		return e.site.CheckNotFrozen()
	}
	holder := "another command"
	if last := e.LastRun(); last != nil && last.Ended.IsZero() {
		holder = fmt.Sprintf("%s's %s, which logs to %s", last.User, last.Action, e.logOf(*last))
	}
	return fmt.Errorf("environment %s is in use by %s; run this again when that has ended", e.Name, holder)
}

func (e *Environment) openToLock() (*os.File, error) {
	return os.OpenFile(e.Path(), os.O_RDONLY|syscall.O_DIRECTORY, 0)
}

// LockFile is the held lock. A child that inherits it keeps others out even if spraycan is killed.
func (e *Environment) LockFile() *os.File { return e.lock }

// Unlock lets others in, and gives the site's other operators what this one has made.
func (e *Environment) Unlock() {
	if e.lock == nil {
		return
	}
	_ = e.PublishExpiry() // `spraycan certs` says why this fails.
	e.share(e.Path())
	fileio.Unlock(e.lock)
	e.lock = nil
}
