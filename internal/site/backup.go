package site

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/site/probe"
	"github.com/spraycan/spraycan/manifests"
)

// The names in a site's directory that a backup treats apart.
const (
	BlobsName        = blobsDir
	EnvironmentsName = environmentsDir
	StateName        = stateFile
)

// Hold keeps installs, prunes and changes of logins or keys out until release is called, and reads the
// site afresh. The server and the environments' runs go on. The error may be [ErrBusy].
func (s *Site) Hold() (release func(), err error) {
	release, err = s.lock()
	if errors.Is(err, syscall.EROFS) { // Nothing changes a failing disk that the kernel has made read-only.
		return func() {}, nil
	}
	if err != nil {
		return nil, err
	}
	if err := s.load(); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// IsRemade reports whether a path in a site holds only what is made again when needed, or is true only on this host.
func IsRemade(name string) bool {
	dir := path.Dir(name)
	base := path.Base(name)
	_, isSpraycans := ownNames[dir]
	switch {
	case slices.Contains([]string{lockFile, stagingDir, reserveDir, rootToolsDir, lostAndFound}, name):
		return true
	case dir == toolsDir:
		return true
	case dir == missesDir && (probe.IsMark(base) || strings.HasPrefix(base, markPrefix)):
		return true
	}
	return isSpraycans && (fileio.IsTemporary(base) || strings.HasPrefix(base, incomingPrefix))
}

// Manifests returns the bundle.json of each bundle that can be read.
func (s *Site) Manifests() (blobs []manifests.Blob) {
	for _, r := range s.state.Bundles {
		if _, err := s.read(r); err == nil {
			blobs = append(blobs, r.Manifest)
		}
	}
	return blobs
}

// Content returns every blob of the bundles, each once. It fails if one is known to be lost or damaged.
func (s *Site) Content() ([]manifests.Blob, error) {
	bundles, _ := s.Bundles() // One that cannot be read counts as lost.
	if err := failedVerification(s.knownLost(bundles)); err != nil {
		return nil, err
	}
	blobs := s.Manifests()
	for _, b := range bundles {
		blobs = append(blobs, b.Blobs()...)
	}
	slices.SortFunc(blobs, func(a, b manifests.Blob) int { return strings.Compare(a.Digest, b.Digest) })
	return slices.Compact(blobs), nil
}

// CheckBinary fails if the service's binary is not the one that was installed.
func (s *Site) CheckBinary() error {
	if s.BinaryDigest() == "" || fileMatches(s.Binary(), s.state.Binary.Blob) {
		return nil
	}
	return fault.Mismatch.Errorf("%s is lost or damaged; install a full bundle again", s.Binary())
}

// Reinstallable describes the files that give the site its content again, in the order of installing.
func (s *Site) Reinstallable() (lines []string) {
	trusted, _ := s.trusted().Keys() // Without keys, each bundle is said to need one.
	for _, r := range s.state.Bundles {
		line := r.id()
		if b, err := s.read(r); err == nil {
			line = b.Describe()
		}
		if !slices.ContainsFunc(trusted, func(key bundle.PublicKey) bool { return key.Fingerprint() == r.Signer }) {
			line += fmt.Sprintf(", after `spraycan trust add` of its key %s", r.Signer)
		}
		lines = append(lines, line)
	}
	return lines
}
