package site

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/text"
)

const (
	restoredDir = stagingDir + "/site"
	// movingFile exists while a restore moves its files in. Without site.json, all that lies around is then its own.
	movingFile = stagingDir + "/moving"
)

// Source gives [Restore] a site.
type Source struct {
	// Size is about what the site takes on a disk.
	Size int64
	// Fill writes the whole site into a directory that nobody else can enter.
	Fill func(staged string) error
	// Start is called once the site is in place. Ctrl-C does not come between the two.
	Start func(*Site) error
}

// Restore makes a site in dir, which must be new or empty. If Fill fails, dir is as it was.
func Restore(dir string, source Source) error {
	s := &Site{dir: dir}
	made, err := fileio.MakeDirs(dir, 0o755)
	err = explainPermission(err)
	if err == nil {
		err = s.lockAndRestore(source)
	}
	if err != nil {
		for _, dir := range slices.Backward(made) {
			_ = os.Remove(dir) // one that is in use by now stays
		}
	}
	return err
}

// CheckRestorable fails unless dir is new, empty, or has only what a killed restore left.
func CheckRestorable(dir string) error {
	_, err := (&Site{dir: dir}).restoreLeftovers()
	return err
}

func (s *Site) restoreLeftovers() ([]string, error) {
	if _, err := os.Lstat(s.path(stateFile)); err == nil {
		return nil, fault.Usage.Errorf("%s holds a site already, and a restore replaces none; stop its service with "+
			"`spraycan uninstall` and move it away, or name another directory with --site", s.dir)
	}
	found, err := s.find(".", func(name string) bool {
		return !slices.Contains([]string{lockFile, lostAndFound, stagingDir}, name)
	})
	if err != nil {
		return nil, err
	}
	_, movingErr := os.Lstat(s.path(movingFile))
	if len(found) > 0 && movingErr != nil {
		return nil, fault.Usage.Errorf("%s is not empty: it holds %q; name a new or empty directory with --site",
			s.dir, filepath.Base(found[0]))
	}
	if _, err := os.Stat(s.dir); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	// The staging directory goes last, as it vouches for the rest.
	return append(found, s.path(stagingDir)), s.checkVacant()
}

func (s *Site) lockAndRestore(source Source) error {
	if err := CheckRestorable(s.dir); err != nil {
		return err
	}
	unlock, err := s.lock()
	if err != nil {
		return err
	}
	defer unlock()
	// An install may have ended between the first look and the lock.
	leftovers, err := s.restoreLeftovers()
	if err != nil {
		return err
	}
	for _, path := range leftovers {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	defer s.tidyAfterRestore()
	if err := s.stageRestore(source); err != nil {
		return err
	}
	return process.Shield(func() error {
		if err := s.moveRestoredIn(); err != nil {
			return err
		}
		return source.Start(s)
	})
}

// tidyAfterRestore leaves the mark of a move that failed, which tells the next restore what to remove.
func (s *Site) tidyAfterRestore() {
	if _, err := os.Lstat(s.path(movingFile)); err != nil || !s.isNew() {
		s.tidy()
	}
}

func (s *Site) stageRestore(source Source) error {
	free, err := s.freeSpace()
	if err != nil {
		return err
	}
	needed := source.Size + spareSpace
	if free < needed {
		return fmt.Errorf("the backup needs %s in %s, which has %s free; make room, or name a larger disk with --site",
			text.Size(needed), s.dir, text.Size(free))
	}
	if err := errors.Join(os.Mkdir(s.path(stagingDir), 0o700), os.Mkdir(s.path(restoredDir), 0o700)); err != nil {
		return err
	}
	staged := &Site{dir: s.path(restoredDir)}
	if err := source.Fill(staged.dir); err != nil {
		return err
	}
	return staged.makeLayout()
}

// moveRestoredIn moves site.json last, so that there is a whole site or none.
func (s *Site) moveRestoredIn() error {
	top, err := os.Stat(s.path(restoredDir))
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(s.path(restoredDir))
	if err != nil {
		return err
	}
	if err := fileio.WriteFileAtomic(s.path(movingFile), nil, 0o600); err != nil {
		return err
	}
	if err := s.narrowTo(top.Mode()); err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() == stateFile {
			continue
		}
		if err := os.Rename(s.path(restoredDir, entry.Name()), s.path(entry.Name())); err != nil {
			return err
		}
	}
	if err := fileio.SyncDir(s.dir); err != nil {
		return err
	}
	if err := os.Rename(s.path(restoredDir, stateFile), s.path(stateFile)); err != nil {
		return err
	}
	return errors.Join(s.load(), fileio.SyncDir(s.dir))
}

// narrowTo takes from the site's directory the rights that a mode lacks.
func (s *Site) narrowTo(mode fs.FileMode) error {
	info, err := os.Stat(s.dir)
	if err != nil {
		return err
	}
	excess := info.Mode().Perm() &^ mode.Perm()
	if excess == 0 {
		return nil
	}
	return os.Chmod(s.dir, info.Mode()&^excess)
}
