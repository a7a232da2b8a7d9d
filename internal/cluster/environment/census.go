package environment

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/site"
)

// ListStrictly is [List] for a caller that must overlook none: it follows links, and fails on a directory
// that has had runs and has lost its state.
func ListStrictly(s *site.Site) ([]*Environment, error) {
	var all []*Environment
	err := eachDir(s, func(e *Environment) error {
		err := e.load()
		if err == nil {
			all = append(all, e)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if _, err := os.Lstat(e.Path("logs")); err == nil {
			return fmt.Errorf(`%s is gone; restore it, or write {"bundle": "NAME/SEQUENCE"} into it`, e.Path(stateFile))
		}
		return nil // a create that was killed
	})
	return all, err
}

// CheckIdle fails if a command is making or changing any environment.
func CheckIdle(s *site.Site) error { return eachDir(s, (*Environment).checkIdle) }

// CheckNoRun is [CheckIdle] for a site that may be damaged or half deleted.
func CheckNoRun(s *site.Site) error {
	entries, _ := os.ReadDir(s.EnvironmentsDir()) // Without the directory there is no run.
	for _, entry := range entries {
		err := (&Environment{Name: entry.Name(), site: s}).checkIdle()
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return err
		}
	}
	return nil
}

func (e *Environment) checkIdle() error {
	dir, err := e.openToLock()
	if err != nil {
		return explainPermission(err)
	}
	defer fileio.Unlock(dir)
	if err := fileio.TryLock(dir, fileio.Shared); err != nil {
		return fmt.Errorf("environment %s is in use by another command; run this again when that has ended", e.Name)
	}
	return nil
}

// AllUsersFiles is [Environment.UsersFiles] for every directory among the environments, also for one
// that is damaged or was set aside. It passes over links, as a purge deletes nothing behind them.
func AllUsersFiles(s *site.Site) ([]string, error) {
	entries, err := os.ReadDir(s.EnvironmentsDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, explainPermission(err)
	}
	var all []string
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		files, err := (&Environment{Name: entry.Name(), site: s}).UsersFiles()
		if err != nil {
			return nil, err
		}
		all = append(all, files...)
	}
	return all, nil
}

func eachDir(s *site.Site, visit func(*Environment) error) error {
	entries, err := os.ReadDir(s.EnvironmentsDir())
	problems := []error{explainPermission(err)}
	for _, entry := range entries {
		if setAsideName.MatchString(entry.Name()) {
			continue
		}
		info, err := os.Stat(filepath.Join(s.EnvironmentsDir(), entry.Name()))
		if err == nil && info.IsDir() {
			err = visit(&Environment{Name: entry.Name(), site: s})
		}
		problems = append(problems, explainPermission(err))
	}
	return errors.Join(problems...)
}
