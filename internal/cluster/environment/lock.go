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

func (e *Environment) acquire() error {
	if err := e.protect(); err != nil {
		return err
	}
	dir, err := e.openToLock()
	if err != nil {
		return explainPermission(err)
	}
	err = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil && !stillNamed(dir) {
		err = syscall.EWOULDBLOCK
	}
	if err == nil {
		if err := e.site.CheckNotFrozen(); err != nil {
			fileio.Unlock(dir)
			return err
		}
		e.lock = dir
		return nil
	}
	dir.Close()
	if !errors.Is(err, syscall.EWOULDBLOCK) {
		return fmt.Errorf("locking %s: %w", e.Path(), err)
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

// stillNamed is false for a directory that a takeover has replaced meanwhile.
func stillNamed(dir *os.File) bool {
	held, heldErr := dir.Stat()
	named, namedErr := os.Stat(dir.Name())
	return heldErr == nil && namedErr == nil && os.SameFile(held, named)
}

// LockFile is the held lock. A child that inherits it keeps others out even if spraycan is killed.
func (e *Environment) LockFile() *os.File { return e.lock }

// Unlock lets others in, and gives the site's other operators what this one has made.
func (e *Environment) Unlock() {
	if e.lock == nil {
		return
	}
	e.share(e.Path())
	fileio.Unlock(e.lock)
	e.lock = nil
}
