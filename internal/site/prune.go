package site

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/fileio"
)

// incomingPrefix starts the name of a blob that the store is still writing.
const incomingPrefix = ".incoming-"

// Listed is a bundle as site.json has it, which is known even if the bundle is damaged.
type Listed struct {
	ID, Name string
	Sequence int
	// Untracked is set if v0.1.0 installed the bundle, so that [Site.IsGivenOut] may be wrong about it.
	Untracked bool
}

// List returns the installed bundles, in the order in which they were installed.
func (s *Site) List() (listed []Listed) {
	for _, r := range s.state.Bundles {
		listed = append(listed, Listed{ID: r.id(), Name: r.Name, Sequence: r.Sequence, Untracked: !r.Tracked})
	}
	return listed
}

// Freeze keeps installs out, and makes [Site.CheckNotFrozen] fail, until thaw is called or the
// process ends. It reads the site afresh.
func (s *Site) Freeze() (thaw func(), err error) {
	unlock, err := s.lock()
	if err != nil {
		return nil, err
	}
	// The operators can lock this directory, unlike the site's lock file. They hold it for an instant.
	release, err := s.lockEnvironments(fileio.Exclusive)
	if err != nil {
		unlock()
		return nil, fmt.Errorf("%w; restore it, as it says which bundles are in use", err)
	}
	thaw = func() {
		release()
		unlock()
	}
	if err := s.load(); err != nil {
		thaw()
		return nil, err
	}
	return thaw, nil
}

// CheckNotFrozen fails while a prune runs, and reads the site afresh if one has ended. It is for
// a command that has just locked an environment, as a prune that begins later sees that lock.
func (s *Site) CheckNotFrozen() error {
	release, err := fileio.TryLockPath(s.EnvironmentsDir(), fileio.Shared)
	if errors.Is(err, fileio.ErrLocked) {
		return fmt.Errorf("the site in %s is being pruned; run this again when that has ended", s.dir)
	}
	if err != nil {
		return err
	}
	defer release()
	if s.Changed() {
		return s.load()
	}
	return nil
}

// Forget takes bundles out of site.json, and leaves their blobs. The caller has frozen the site.
func (s *Site) Forget(ids []string) error {
	var gone, rest []record
	for _, r := range s.state.Bundles {
		if slices.Contains(ids, r.id()) {
			gone = append(gone, r)
		} else {
			rest = append(rest, r)
		}
	}
	if len(gone) == 0 {
		return nil
	}
	if err := s.recordPruned(gone); err != nil {
		return err
	}
	next := s.state
	next.Bundles = rest
	if err := writeEvenIfFull(s, stateFile, next); err != nil {
		return err
	}
	return s.load()
}

// BlobsBeyond returns the store's files that none of these bundles needs. It fails if one of them
// cannot be read.
func (s *Site) BlobsBeyond(ids []string) ([]string, error) {
	blobs := s.Store()
	needed := map[string]bool{}
	keep := func(digest string) { needed[blobs.Path(digest)] = true }
	keep(s.state.Binary.Digest)
	for _, r := range s.state.Bundles {
		if !slices.Contains(ids, r.id()) {
			continue
		}
		b, err := s.read(r)
		if err != nil {
			return nil, err
		}
		keep(r.Manifest.Digest)
		keep(b.Lock.Installer) // A delta leaves out the binary of its base.
		for _, blob := range b.Blobs() {
			keep(blob.Digest)
		}
	}
	return s.find(blobsDir, func(name string) bool { return isBlobName(name) && !needed[blobs.Path(name)] })
}

// Leftovers returns what killed commands have half written.
func (s *Site) Leftovers() ([]string, error) {
	found, err := s.find(".", func(name string) bool {
		return name == stagingDir || strings.HasPrefix(name, incomingPrefix)
	})
	problems := []error{err}
	for _, dir := range []string{".", trustDir, reserveDir, binDir} {
		temporary, err := s.find(dir, fileio.IsTemporary)
		found = append(found, temporary...)
		problems = append(problems, err)
	}
	// The server takes no lock to write in its directories, so only old files there are surely abandoned.
	for _, dir := range []string{tlsDir, missesDir} {
		temporary, _ := s.find(dir, fileio.IsTemporary) // An operator's dry run cannot read them all.
		found = append(found, slices.DeleteFunc(temporary, func(path string) bool {
			info, err := os.Lstat(path)
			return err != nil || time.Since(info.ModTime()) < time.Hour
		})...)
	}
	slices.Sort(found)
	return slices.Compact(found), errors.Join(problems...)
}

// find returns the paths of the entries of a directory of the site whose names match.
func (s *Site) find(dir string, matches func(name string) bool) (paths []string, err error) {
	entries, err := os.ReadDir(s.path(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, explainPermission(err)
	}
	for _, entry := range entries {
		if matches(entry.Name()) {
			paths = append(paths, s.path(dir, entry.Name()))
		}
	}
	return paths, nil
}
