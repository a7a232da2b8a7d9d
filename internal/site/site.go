// Package site is the installed state inside the gap: the store, the bundles and site.json. It ties
// together the packages below it, which keep the CA, the logins, the trusted keys and the misses.
// docs/reference/formats.md has the layout.
//
// A change takes effect when site.json is replaced, which is its last step. So readers need no lock.
package site

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/site/access"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

const (
	format     = 1
	stateKind  = "spraycan-site"
	systemSite = "/var/lib/spraycan"

	stateFile       = "site.json"
	lockFile        = "site.lock"
	binDir          = "bin"
	binaryFile      = binDir + "/spraycan"
	blobsDir        = "blobs/sha256"
	trustDir        = "trust"
	stagingDir      = "staging"
	tlsDir          = "tls"
	missesDir       = "misses"
	environmentsDir = "environments"
	toolsDir        = "tools"
)

// errNoSite marks a directory in which nothing has been installed.
var errNoSite = errors.New("no site")

// Site is a site as it was when opened.
type Site struct {
	dir   string
	state state
	// opened is the site.json that state came from.
	opened fs.FileInfo
	// installation is set by [Install].
	installation Installation
}

type state struct {
	Kind   string `json:"kind"`
	Format int    `json:"format"`
	endpoint
	Binary binary `json:"binary,omitzero"`
	// Bundles are in the order in which they were installed.
	Bundles  []record        `json:"bundles"`
	Accounts access.Accounts `json:"logins,omitempty"`
}

type binary struct {
	Version string `json:"version"`
	manifests.Blob
}

// record is an installed bundle. Its bundle.json is in the store.
type record struct {
	Name      string         `json:"name"`
	Sequence  int            `json:"sequence"`
	Installed time.Time      `json:"installed"`
	Signer    string         `json:"signer"`
	Manifest  manifests.Blob `json:"manifest"`
	Signature []byte         `json:"signature"`
	// Lock is the lock's digest, which holds the number even if bundle.json is lost.
	Lock string `json:"lock,omitempty"`
	// Tracked is set if every use of the bundle by `overrides` has left a mark. v0.1.0 left none.
	Tracked bool `json:"tracked,omitempty"`
}

// lockDigest identifies the content of a record's lock. If bundle.json cannot be read it is what
// was recorded, which may be empty, or cover the lock's prose too.
func (s *Site) lockDigest(r record) string {
	if b, err := s.read(r); err == nil {
		return b.Lock.Digest()
	}
	return r.Lock
}

func (r record) id() string { return layout.BundleID(r.Name, r.Sequence) }

// Locate makes dir absolute. An empty dir is $SPRAYCAN_SITE, else /var/lib/spraycan for root or
// where that exists, else spraycan in the user's data directory.
func Locate(dir string) (string, error) {
	if dir == "" {
		dir = os.Getenv("SPRAYCAN_SITE")
	}
	if dir != "" {
		return filepath.Abs(dir)
	}
	if _, err := os.Stat(systemSite); err == nil || os.Geteuid() == 0 {
		return systemSite, nil
	}
	if data := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(data) {
		return filepath.Join(data, "spraycan"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fault.Usage.Errorf("%w; name the site's directory with --site", err)
	}
	return filepath.Join(home, ".local", "share", "spraycan"), nil
}

// Open reads the site in dir, which may be empty as for [Locate].
func Open(dir string) (*Site, error) {
	dir, err := Locate(dir)
	if err != nil {
		return nil, err
	}
	s := &Site{dir: dir}
	if err := s.load(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Site) load() error {
	file, err := os.Open(s.path(stateFile))
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Missing.Errorf("%w in %s; run `spraycan install` first, or name another directory with --site",
			errNoSite, s.dir)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	var loaded state
	err = json.NewDecoder(file).Decode(&loaded)
	switch {
	case loaded.Kind == stateKind && loaded.Format > format:
		return fmt.Errorf("%s has site format %d, and this spraycan reads up to %d; use %s",
			s.dir, loaded.Format, format, s.Binary())
	case err != nil:
		return fmt.Errorf("%s is damaged, or is not a site's: %w; restore it, or install into another directory",
			file.Name(), err)
	case loaded.Kind != stateKind || loaded.Format < 1 || len(loaded.Addresses) == 0:
		return fmt.Errorf("%s is not a site: its %s is not one that spraycan wrote", s.dir, stateFile)
	}
	s.state = loaded
	s.opened, err = file.Stat()
	return err
}

func (s *Site) save() error {
	s.state.Kind = stateKind
	s.state.Format = format
	data, err := json.MarshalIndent(s.state, "", "  ")
	if err != nil {
		return err
	}
	if err := fileio.WriteFileAtomic(s.path(stateFile), append(data, '\n'), 0o644); err != nil {
		return err
	}
	return s.load()
}

// Changed reports whether the site has changed since it was opened. It costs one stat.
func (s *Site) Changed() bool {
	now, err := os.Stat(s.path(stateFile))
	if err != nil {
		return false
	}
	return !os.SameFile(now, s.opened) || !now.ModTime().Equal(s.opened.ModTime()) || now.Size() != s.opened.Size()
}

func (s *Site) path(name ...string) string { return filepath.Join(s.dir, filepath.Join(name...)) }

// Dir is the site's absolute directory.
func (s *Site) Dir() string { return s.dir }

// Store holds the content of every bundle, decoded.
func (s *Site) Store() *store.Store { return store.New(s.dir) }

// EnvironmentsDir belongs to the operators' group, and the service cannot read it.
func (s *Site) EnvironmentsDir() string { return s.path(environmentsDir) }

// ToolsDir is the operators' cache for unpacked trees and virtualenvs.
func (s *Site) ToolsDir() string { return s.path(toolsDir) }

// ServiceDir is the only directory that the service writes to.
func (s *Site) ServiceDir() string { return s.path(missesDir) }

// Binary is the path of the spraycan that the service runs.
func (s *Site) Binary() string { return BinaryIn(s.dir) }

// BinaryIn is [Site.Binary] for a site that may be gone.
func BinaryIn(dir string) string { return filepath.Join(dir, binaryFile) }

// BinaryDigest is the digest of that file, and empty if the site has none for this host.
func (s *Site) BinaryDigest() string { return s.state.Binary.Digest }
