package environment

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/site"
)

// New returns a locked, empty environment. Others see it once it is saved.
func New(s *site.Site, name, bundle string) (*Environment, error) {
	e, err := named(s, name)
	if err != nil {
		return nil, err
	}
	if err := e.makeDir(); err != nil {
		return nil, explainPermission(err)
	}
	if err := e.acquire(); err != nil {
		return nil, err
	}
	if err := e.checkVacant(); err != nil {
		e.Unlock()
		return nil, err
	}
	e.Bundle = bundle
	e.Created = time.Now().UTC()
	return e, nil
}

// makeDir accepts a directory that is there, as a command that was killed leaves one.
func (e *Environment) makeDir() error {
	if err := e.protect(); err != nil {
		return err
	}
	if !e.Operators().Outranked() {
		return os.MkdirAll(e.Path(), 0o770)
	}
	if !e.isRoots() {
		_ = syscall.Rmdir(e.Path()) // An operator's `env remove` may have left it empty.
	}
	if err := os.Mkdir(e.Path(), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (e *Environment) checkVacant() error {
	if _, err := os.Lstat(e.Path(stateFile)); !errors.Is(err, fs.ErrNotExist) {
		return fault.Usage.Errorf("environment %s exists already; change it with `spraycan env update`, "+
			"or choose another name", e.Name)
	}
	if !e.Operators().Outranked() {
		return nil
	}
	if !e.isRoots() {
		return fault.Usage.Errorf("%s is in the way, and operators can write it; move it, or choose another name",
			e.Path())
	}
	e.share(e.Path()) // New files must not inherit the operators' group.
	return e.checkContent()
}
