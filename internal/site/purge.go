package site

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spraycan/spraycan/internal/fileio"
)

// rootToolsDir is root's own toolsDir, for a site whose operators can write that one.
const rootToolsDir = "tools-root"

// ownEntries are all that spraycan makes in a site's directory.
var ownEntries = []string{
	stateFile, lockFile, prunedFile, caFile, caKeyFile, ownCAFile, filepath.Dir(binaryFile), "blobs", trustDir,
	stagingDir, tlsDir, missesDir, reserveDir, environmentsDir, toolsDir, rootToolsDir, lostAndFound,
}

// RootToolsDir is what root uses in the place of a [Site.ToolsDir] that operators can write.
func (s *Site) RootToolsDir() string { return s.path(rootToolsDir) }

// Strays returns what spraycan did not put into the site's directory, or beside its environments.
func (s *Site) Strays() ([]string, error) {
	strays, err := s.find(".", func(name string) bool {
		temporary := fileio.IsTemporary(name) || strings.HasPrefix(name, ".incoming-")
		return !temporary && !slices.Contains(ownEntries, name)
	})
	if err != nil {
		return nil, err
	}
	beside, err := s.find(environmentsDir, func(name string) bool {
		within := environmentsDir + "/" + name
		if strings.HasPrefix(within, passwordPrefix) || strings.HasPrefix(within, givenPrefix) {
			return false
		}
		info, err := os.Lstat(s.path(within))
		return err == nil && info.Mode().IsRegular() && !fileio.IsTemporary(name)
	})
	return append(strays, beside...), err
}

// HoldRuns keeps commands from starting on any environment, until release is called.
func (s *Site) HoldRuns() (release func(), err error) {
	release, err = s.lockDir(environmentsDir, syscall.LOCK_EX)
	if errors.Is(err, fs.ErrNotExist) { // A purge that was killed has deleted it.
		return func() {}, nil
	}
	return release, explainPermission(err)
}
