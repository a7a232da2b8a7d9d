package site

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/spraycan/spraycan/internal/fileio"
)

// givenPrefix and a bundle's ID name an empty file, which says that the bundle's overrides were given
// out. It lies among the environments, where whoever may deploy can write.
const givenPrefix = environmentsDir + "/.given-"

func (s *Site) givenPath(id string) string {
	return s.path(givenPrefix + strings.ReplaceAll(id, "/", "-"))
}

// GiveOut notes that a cluster without an environment may use a bundle, so that a prune keeps it.
func (s *Site) GiveOut(id string) error {
	release, err := s.lockEnvironments(fileio.Shared) // It waits for a prune.
	if err != nil {
		return err
	}
	defer release()
	if err := s.load(); err != nil {
		return err
	}
	if _, err := s.Find(id); err != nil {
		return err
	}
	file, err := os.OpenFile(s.givenPath(id), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

// IsGivenOut reports whether [Site.GiveOut] was called for a bundle.
func (s *Site) IsGivenOut(id string) bool {
	_, err := os.Lstat(s.givenPath(id))
	return err == nil
}

// TakeBack undoes [Site.GiveOut].
func (s *Site) TakeBack(id string) error { return os.RemoveAll(s.givenPath(id)) }
