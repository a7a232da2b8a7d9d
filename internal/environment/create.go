package environment

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
	// A directory without a state file is left from a command that was killed.
	if err := os.MkdirAll(e.Path(), 0o770); err != nil {
		return nil, explainPermission(err)
	}
	if err := e.acquire(); err != nil {
		return nil, err
	}
	if _, err := os.Stat(e.Path(stateFile)); !errors.Is(err, fs.ErrNotExist) {
		e.Unlock()
		return nil, fault.Usage.Errorf("environment %s exists already; change it with `spraycan env update`, or choose another name", name)
	}
	e.Bundle, e.Created = bundle, time.Now().UTC()
	return e, nil
}

// Remove deletes the directory, and never what its links point to. Unless forced, it refuses to
// delete what cannot be made again. The caller holds the lock.
func (e *Environment) Remove(force bool) error {
	precious, err := e.irreplaceable()
	if !force && err != nil {
		return err
	}
	if !force && len(precious) > 0 {
		return fault.Usage.Errorf("environment %s holds credentials or state that cannot be made again:\n%s\n"+
			"copy what you need, then pass --destroy-credentials", e.Name, strings.Join(precious, "\n"))
	}
	return os.RemoveAll(e.Path())
}

// irreplaceable lists every file that spraycan does not make anew, as a user may keep keys here too.
func (e *Environment) irreplaceable() ([]string, error) {
	disposable := []string{e.Path(stateFile), e.Path("bundles"), e.Path("logs"), e.LoginsDir(), e.FactsDir(), e.oldFactsDir(),
		e.TerraformHosts(), filepath.Join(e.TerraformDir(), "data")}
	var found []string
	err := filepath.WalkDir(e.Path(), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains(disposable, path) && entry.IsDir():
			return fs.SkipDir
		case !slices.Contains(disposable, path) && entry.Type().IsRegular():
			found = append(found, path)
		}
		return nil
	})
	return found, err
}

// TerraformState is the state of the machines that were made for this environment.
func (e *Environment) TerraformState() string {
	return filepath.Join(e.TerraformDir(), "terraform.tfstate")
}
