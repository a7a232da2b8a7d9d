package site

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/site/access"
	"github.com/spraycan/spraycan/internal/site/ca"
	"github.com/spraycan/spraycan/internal/site/misses"
	"github.com/spraycan/spraycan/internal/site/probe"
	"github.com/spraycan/spraycan/internal/site/trust"
	"github.com/spraycan/spraycan/manifests"
)

// rootToolsDir is root's own toolsDir, for a site whose operators can write that one.
const rootToolsDir = "tools-root"

// ownNames tells, for each directory that only spraycan writes, whether it makes a name there.
var ownNames = map[string]func(name string) bool{
	".": anyOf(stateFile, lockFile, prunedFile, ca.CAFile, ca.KeyFile, ca.OwnCAFile, binDir, path.Dir(blobsDir),
		trustDir, stagingDir, tlsDir, missesDir, reserveDir, environmentsDir, toolsDir, rootToolsDir, expiryDir),
	binDir:             anyOf(binaryFile),
	path.Dir(blobsDir): anyOf(blobsDir),
	blobsDir:           isBlobName,
	trustDir:           trust.IsKeyFile,
	tlsDir:             anyOf(ca.ServerFile, ca.OwnFile, hashesFile),
	reserveDir:         anyOf(stateFile, prunedFile),
	missesDir:          isServiceFile,
	expiryDir:          isExpiryFile,
}

// anyOf matches the last element of each path.
func anyOf(paths ...string) func(name string) bool {
	return func(name string) bool {
		return slices.ContainsFunc(paths, func(own string) bool { return path.Base(own) == name })
	}
}

func isBlobName(name string) bool { return manifests.Blob{Digest: "sha256:" + name}.Valid() }

func isServiceFile(name string) bool {
	hash, isMark := strings.CutPrefix(name, markPrefix)
	return isMark && isBlobName(hash) || misses.IsOwnFile(name) || probe.IsMark(name)
}

// RootToolsDir is what root uses in the place of a [Site.ToolsDir] that operators can write.
func (s *Site) RootToolsDir() string { return s.path(rootToolsDir) }

// Strays returns what spraycan did not put into the site. It does not look into environments and tools.
func (s *Site) Strays() ([]string, error) {
	strays, err := s.find(environmentsDir, s.isStrayAmongEnvironments)
	if err != nil {
		return nil, err
	}
	for dir, isOwn := range ownNames {
		if s.isBehindLink(dir) {
			continue // A purge removes only the link.
		}
		found, err := s.find(dir, func(name string) bool {
			isLeftover := fileio.IsTemporary(name) || strings.HasPrefix(name, incomingPrefix)
			return !isOwn(name) && !isLeftover && name != lostAndFound
		})
		if err != nil {
			return nil, err
		}
		strays = append(strays, found...)
	}
	slices.Sort(strays)
	return strays, nil
}

func (s *Site) isStrayAmongEnvironments(name string) bool {
	within := environmentsDir + "/" + name
	if access.IsPasswordFile(name) || strings.HasPrefix(within, givenPrefix) {
		return false
	}
	info, err := os.Lstat(s.path(within))
	return err == nil && info.Mode().IsRegular() && !fileio.IsTemporary(name)
}

// isBehindLink reports whether a directory of the site, or one of its parents there, is a symbolic link.
func (s *Site) isBehindLink(dir string) bool {
	for ; dir != "."; dir = filepath.Dir(dir) {
		if _, err := os.Readlink(s.path(dir)); err == nil {
			return true
		}
	}
	return false
}

// HoldRuns keeps commands from starting on any environment, until release is called.
func (s *Site) HoldRuns() (release func(), err error) {
	release, err = s.lockEnvironments(fileio.Exclusive)
	if errors.Is(err, fs.ErrNotExist) { // A purge that was killed has deleted it.
		return func() {}, nil
	}
	return release, explainPermission(err)
}

// Purge deletes the site. site.json goes last, so that a purge that fails can be run again.
func (s *Site) Purge() error {
	unlock, err := s.lock()
	if err != nil {
		return err
	}
	defer unlock()
	entries, err := os.ReadDir(s.dir)
	problems := []error{err}
	for _, entry := range entries {
		if !slices.Contains([]string{stateFile, lockFile, lostAndFound}, entry.Name()) {
			problems = append(problems, os.RemoveAll(s.path(entry.Name())))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	if err := errors.Join(os.Remove(s.path(stateFile)), os.Remove(s.path(lockFile))); err != nil {
		return err
	}
	_ = os.Remove(s.dir) // A mount point stays, empty.
	return nil
}
