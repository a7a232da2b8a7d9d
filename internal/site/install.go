package site

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/site/ca"
	"github.com/spraycan/spraycan/internal/site/misses"
	"github.com/spraycan/spraycan/internal/ui"
)

// InstallOptions are the choices of an install. What they leave unset stays as the site has it.
type InstallOptions struct {
	// Pub is the file of a public key. A new site pins it, and any other must trust it already.
	Pub        string
	Addresses  []string
	AllowOlder bool
	Transport  Transport
	// CertFile, KeyFile and the optional CAFile go with OwnCertificate.
	CertFile, KeyFile, CAFile string
	// Executable is the path of the running spraycan. If it is newer than the bundle's and the
	// service's, the service gets it.
	Executable string
	Log        *ui.Log
}

// Installation is what an install did, for scripts.
type Installation struct {
	Bundle string `json:"bundle"`
	// Repaired is set if the site had the bundle already.
	Repaired bool     `json:"repaired"`
	Signer   string   `json:"signer"`
	Dir      string   `json:"dir"`
	URLs     []string `json:"urls"`
	CA       string   `json:"ca,omitempty"`
	// Spraycan is the version of the service's binary, which this install has replaced if NewBinary is set.
	Spraycan  string `json:"spraycan,omitempty"`
	NewBinary bool   `json:"newBinary"`
	// Serving is set if the site's server runs. It is for the caller who starts that to set.
	Serving bool `json:"serving"`
}

// Installation returns what [Install] has done to this site.
func (s *Site) Installation() Installation { return s.installation }

// Install verifies the bundle in r, in one pass, and adds it to the site in dir, which it makes if
// need be. If the bundle is refused, the site is as it was.
func Install(ctx context.Context, dir string, r io.Reader, options InstallOptions) (*Site, error) {
	dir, err := Locate(dir)
	if err != nil {
		return nil, err
	}
	s := &Site{dir: dir}
	made, err := fileio.MakeDirs(dir, 0o755)
	err = explainPermission(err)
	if err == nil {
		err = s.lockAndInstall(ctx, r, options)
	}
	if err != nil {
		for _, dir := range slices.Backward(made) {
			_ = os.Remove(dir) // one that is in use by now stays
		}
		return nil, err
	}
	return s, nil
}

func (s *Site) lockAndInstall(ctx context.Context, r io.Reader, options InstallOptions) error {
	err := s.load()
	if errors.Is(err, errNoSite) {
		err = s.checkVacant()
	}
	if err != nil {
		return err
	}
	unlock, err := s.lock()
	if err != nil {
		return err
	}
	defer unlock()
	// Another install may have ended between the first look and the lock.
	if err := s.load(); err != nil && !errors.Is(err, errNoSite) {
		return err
	}
	if err := os.RemoveAll(s.path(stagingDir)); err != nil {
		return err
	}
	defer s.tidy()
	return s.install(ctx, r, options)
}

// tidy removes the staging directory, and the lock file if that is all there is of the site.
func (s *Site) tidy() {
	_ = os.RemoveAll(s.path(stagingDir)) // the next install tries again
	entries, err := os.ReadDir(s.dir)
	isContent := func(e os.DirEntry) bool { return e.Name() != lockFile && e.Name() != lostAndFound }
	if err == nil && !slices.ContainsFunc(entries, isContent) {
		_ = os.Remove(s.path(lockFile))
	}
}

func (s *Site) isNew() bool { return s.opened == nil }

func (s *Site) install(ctx context.Context, r io.Reader, options InstallOptions) error {
	chosen, own, endpointErr := s.chooseEndpoint(options)
	keys, keysErr := s.acceptedKeys(options.Pub)
	if err := errors.Join(endpointErr, keysErr); err != nil {
		return err
	}
	reader, err := s.admit(contextReader{ctx, r}, keys, options)
	if err != nil {
		return err
	}
	if r != io.Reader(os.Stdin) { // Nothing closes that on Ctrl-C.
		reader.File, _ = r.(*os.File)
	}
	staged, err := s.stage(ctx, reader, options)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	earlier, _ := s.Bundles() // A damaged bundle serves nothing, so no change to it is warned of.
	s.updateLockDigests(earlier)
	s.state.endpoint = chosen
	m := reader.Manifest
	isRepair := s.indexOf(m.ID()) >= 0
	if err := s.commit(reader, staged, own, options.Log); err != nil {
		return err
	}
	s.installation = Installation{
		Bundle: m.ID(), Repaired: isRepair, Signer: reader.Signer.Fingerprint(),
		Dir: s.dir, URLs: s.URLs(), CA: s.CAFile(),
		Spraycan: s.state.Binary.Version, NewBinary: staged.binary != (replacement{}),
	}
	if isRepair {
		earlier.warnOfNewIndexKey(m, options.Log)
	} else {
		earlier.warnOfNewShortPaths(m, options.Log)
	}
	return nil
}

// updateLockDigests records each lock's digest while its bundle.json can be read. The digests that
// v0.1.0 recorded also cover the lock's wording.
func (s *Site) updateLockDigests(readable Bundles) {
	for i, r := range s.state.Bundles {
		if b := readable.Get(r.id()); b != nil {
			s.state.Bundles[i].Lock = b.Lock.Digest()
		}
	}
}

func (s *Site) indexOf(id string) int {
	return slices.IndexFunc(s.state.Bundles, func(r record) bool { return r.id() == id })
}

// commit moves what is staged into the site. Nothing is in effect before its last step.
func (s *Site) commit(reader *bundle.Reader, staged *staging, own *ca.Own, log *ui.Log) error {
	now := time.Now().UTC().Truncate(time.Second)
	if err := s.makeLayout(); err != nil {
		return err
	}
	if s.isNew() {
		// A first install that was killed may have left its key, which was never pinned.
		if err := errors.Join(os.RemoveAll(s.path(trustDir)), s.trusted().Add(reader.Signer)); err != nil {
			return err
		}
	}
	if err := s.reclaimTLSDir(); err != nil {
		return err
	}
	if err := s.writeCertificates(own, now, log); err != nil {
		return err
	}
	// The certificate now lasts as long as the CA, so no service needs the CA's key.
	if err := errors.Join(s.authority().ProtectKey(), misses.RemoveCredentials(s.ServiceDir())); err != nil {
		return err
	}
	if err := staged.moveIn(); err != nil {
		return err
	}
	m := reader.Manifest
	for _, blob := range m.Blobs() { // Each was read or replaced.
		if err := s.unmark(blob.Digest); err != nil {
			return err
		}
	}
	installed := record{
		Name: m.Name, Sequence: m.Sequence, Installed: now, Signer: reader.Signer.Fingerprint(),
		Manifest: staged.manifest, Signature: reader.Signature, Lock: m.Lock.Digest(), Tracked: true,
	}
	i := s.indexOf(m.ID())
	if i >= 0 { // A repair keeps its place, and so changes no default.
		installed.Tracked = s.state.Bundles[i].Tracked
		s.state.Bundles[i] = installed
	} else {
		s.state.Bundles = append(s.state.Bundles, installed)
	}
	return s.save()
}

// contextReader stops a long read when its context ends.
type contextReader struct {
	ctx context.Context
	r   io.Reader
}

func (i contextReader) Read(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.r.Read(p)
}
