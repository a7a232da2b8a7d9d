package environment

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Lock keeps other runs out until [Environment.Unlock], and reads the environment afresh.
func (e *Environment) Lock() error {
	if err := e.acquire(); err != nil {
		return err
	}
	err := e.load()
	if err != nil {
		e.Unlock()
	}
	return err
}

func (e *Environment) acquire() error {
	dir, err := os.Open(e.Path())
	if err != nil {
		return explainPermission(err)
	}
	if err = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		e.lock = dir
		return nil
	}
	dir.Close()
	if !errors.Is(err, syscall.EWOULDBLOCK) {
		return fmt.Errorf("locking %s: %w", e.Path(), err)
	}
	holder := "another command"
	if last := e.LastRun(); last != nil && last.Ended.IsZero() {
		holder = fmt.Sprintf("%s's %s, which logs to %s", last.User, last.Action, e.LogOf(*last))
	}
	return fmt.Errorf("environment %s is in use by %s; run this again when that has ended", e.Name, holder)
}

// LockFile is the held lock. A child that inherits it keeps others out even if spraycan is killed.
func (e *Environment) LockFile() *os.File { return e.lock }

// Unlock lets others in, and gives the site's other operators what this one has made.
func (e *Environment) Unlock() {
	if e.lock == nil {
		return
	}
	if info, err := os.Stat(e.site.EnvironmentsDir()); err == nil && info.Mode()&0o020 != 0 {
		_ = filepath.WalkDir(e.Path(), e.share) // It returns no error.
	}
	// Closing is not enough, as a daemon that a child has left behind may have a copy.
	_ = syscall.Flock(int(e.lock.Fd()), syscall.LOCK_UN)
	e.lock.Close()
	e.lock = nil
}

// share gives the group the owner's rights. That fails on another operator's file, which has them already.
func (e *Environment) share(path string, entry fs.DirEntry, _ error) error {
	// ssh refuses a key that the group can read, and a copied inventory may hold one.
	if entry == nil || entry.Type()&fs.ModeSymlink != 0 || !entry.IsDir() && strings.HasPrefix(path, e.Path(inventoryName)) {
		return nil
	}
	if info, err := entry.Info(); err == nil {
		if mode := info.Mode() | info.Mode()&0o700>>3; mode != info.Mode() {
			_ = os.Chmod(path, mode)
		}
	}
	return nil
}
