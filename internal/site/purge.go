package site

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/spraycan/spraycan/internal/fileio"
)

// rootToolsDir is root's own toolsDir, for a site whose operators can write that one.
const rootToolsDir = "tools-root"

// hashPattern matches a SHA-256 in hex.
const hashPattern = `[0-9a-f]{64}`

// ownNames has, for each directory that only spraycan writes, the names that it makes there.
var ownNames = map[string]*regexp.Regexp{
	".": anyOf(stateFile, lockFile, prunedFile, caFile, caKeyFile, ownCAFile, "bin", "blobs", trustDir,
		stagingDir, tlsDir, missesDir, reserveDir, environmentsDir, toolsDir, rootToolsDir),
	"bin":          anyOf("spraycan"),
	"blobs":        anyOf("sha256"),
	"blobs/sha256": regexp.MustCompile(`^` + hashPattern + `$`),
	trustDir:       regexp.MustCompile(`^` + hashPattern + `\.pub$`),
	tlsDir:         anyOf("server.pem", "own.pem", "logins.json"),
	reserveDir:     anyOf(stateFile, prunedFile),
	missesDir: regexp.MustCompile(
		`^(misses\.json|journal\.jsonl|` + markPrefix + hashPattern + `|` + listenerPrefix + `https?-.+)$`),
}

func anyOf(names ...string) *regexp.Regexp {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = regexp.QuoteMeta(name)
	}
	return regexp.MustCompile(`^(` + strings.Join(quoted, "|") + `)$`)
}

// RootToolsDir is what root uses in the place of a [Site.ToolsDir] that operators can write.
func (s *Site) RootToolsDir() string { return s.path(rootToolsDir) }

// Strays returns what spraycan did not put into the site. It does not look into environments and tools.
func (s *Site) Strays() ([]string, error) {
	strays, err := s.find(environmentsDir, s.isStrayAmongEnvironments)
	if err != nil {
		return nil, err
	}
	for dir, own := range ownNames {
		if s.isBehindLink(dir) {
			continue // A purge removes only the link.
		}
		found, err := s.find(dir, func(name string) bool {
			isLeftover := fileio.IsTemporary(name) || strings.HasPrefix(name, ".incoming-")
			return !own.MatchString(name) && !isLeftover && name != lostAndFound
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
	if strings.HasPrefix(within, passwordPrefix) || strings.HasPrefix(within, givenPrefix) {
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
	release, err = s.lockDir(environmentsDir, syscall.LOCK_EX)
	if errors.Is(err, fs.ErrNotExist) { // A purge that was killed has deleted it.
		return func() {}, nil
	}
	return release, explainPermission(err)
}
