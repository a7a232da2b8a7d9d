package environment

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

func (e *Environment) oldFactsDir() string { return e.FactsDir() + ".old" }

// RenewFacts has gather start from an empty cache, as a machine may have been replaced under its
// old name. If it fails, the hosts that it has not reached get their facts back: kubespray refuses
// a --limit without them, and that is the way around a host that is down. The caller holds the lock.
func (e *Environment) RenewFacts(gather func() error) error {
	if err := e.restoreFacts(); err != nil { // An earlier run may have been killed.
		return err
	}
	if err := os.Rename(e.FactsDir(), e.oldFactsDir()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := gather(); err != nil {
		return errors.Join(err, e.restoreFacts())
	}
	return os.RemoveAll(e.oldFactsDir())
}

func (e *Environment) restoreFacts() error {
	hosts, _ := os.ReadDir(e.oldFactsDir()) // There need be none.
	failures := []error{os.MkdirAll(e.FactsDir(), 0o770)}
	for _, host := range hosts {
		path := filepath.Join(e.FactsDir(), host.Name())
		if _, err := os.Stat(path); err != nil {
			failures = append(failures, os.Rename(filepath.Join(e.oldFactsDir(), host.Name()), path))
		}
	}
	return errors.Join(append(failures, os.RemoveAll(e.oldFactsDir()))...)
}
