package site

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/store"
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

// Install verifies the bundle in r, in one pass, and adds it to the site in dir, which it makes if
// need be. If the bundle is refused, the site is as it was.
func Install(ctx context.Context, dir string, r io.Reader, options InstallOptions) (*Site, error) {
	dir, err := Locate(dir)
	if err != nil {
		return nil, err
	}
	s := &Site{dir: dir}
	made, err := fileio.MakeDirs(dir, 0o755)
	if err = explainPermission(err); err == nil {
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
	if errors.Is(err, ErrNoSite) {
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
	if err := s.load(); err != nil && !errors.Is(err, ErrNoSite) {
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
	if err == nil && !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() != lockFile && e.Name() != lostAndFound }) {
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
	reader, err := bundle.Open(interruptible{ctx, r}, keys)
	if errors.Is(err, bundle.ErrUntrusted) && !s.isNew() {
		return fmt.Errorf("%w; if its key is new to this site, run `spraycan trust add KEY.pub`", err)
	} else if err != nil {
		return err
	}
	if err := s.checkSequence(reader, options.AllowOlder); err != nil {
		return err
	}
	if err := checkArchitecture(reader.Manifest, options.Log); err != nil {
		return err
	}
	staged, err := s.stage(reader, options)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	earlier, _ := s.Bundles()           // a damaged bundle serves nothing, so it disagrees with nothing
	for i, r := range s.state.Bundles { // The records of v0.1.0 cover the prose, and bundle.json may yet be lost.
		if b := earlier.Get(r.id()); b != nil {
			s.state.Bundles[i].Lock = b.Lock.Digest()
		}
	}
	s.state.endpoint = chosen
	isRepair := s.indexOf(reader.Manifest.ID()) >= 0
	if err := s.commit(reader, staged, own, options.Log); err != nil {
		return err
	}
	s.installed = reader.Manifest.ID()
	if isRepair {
		earlier.warnOfNewIndexKey(reader.Manifest, options.Log)
		return nil
	}
	for _, difference := range earlier.disagreements(reader.Manifest) {
		options.Log.Warnf("%s; the short paths now give that of %s, and each bundle's own paths keep theirs",
			difference, s.installed)
	}
	return nil
}

func (s *Site) indexOf(id string) int {
	return slices.IndexFunc(s.state.Bundles, func(r record) bool { return r.id() == id })
}

// checkArchitecture refuses a bundle whose spraycan, Python and clients cannot run on this host.
func checkArchitecture(m *bundle.Manifest, log *ui.Log) error {
	arch := m.Lock.Site.Arch
	if arch == "" || arch == runtime.GOARCH {
		return nil
	}
	stopping, tolerated := m.Lock.Judge(gap.List{{
		ID: "site-arch:" + runtime.GOARCH,
		What: fmt.Sprintf("%s was built for an %s site and this host is %s, so its programs cannot run here",
			m.ID(), arch, runtime.GOARCH),
		Fix: fmt.Sprintf("set `site: {arch: %s}` in the spec, and build again", runtime.GOARCH),
	}})
	for _, g := range tolerated {
		log.Warnf("%s; %s", g.What, g.Fix)
	}
	return fault.Missing.Wrap(stopping.Err())
}

func (s *Site) acceptedKeys(pub string) ([]bundle.PublicKey, error) {
	if pub == "" && s.isNew() {
		return nil, fault.Usage.Errorf("the first install needs --pub, the public key that the site in %s will trust", s.dir)
	} else if pub == "" {
		return s.Keys()
	}
	key, err := bundle.LoadPublicKey(pub)
	if err != nil || s.isNew() {
		return []bundle.PublicKey{key}, err
	}
	trusted, err := s.Keys()
	if err == nil && !slices.ContainsFunc(trusted, key.Equal) {
		err = fault.Mismatch.Errorf("the site does not trust %s (%s); if it should, run `spraycan trust add %s`", pub, key.Fingerprint(), pub)
	}
	return []bundle.PublicKey{key}, err
}

func (s *Site) checkSequence(reader *bundle.Reader, allowOlder bool) error {
	m, newest := reader.Manifest, 0
	for _, r := range s.state.Bundles {
		if r.id() == m.ID() {
			return s.checkSameLock(r, reader)
		}
		if r.Name == m.Name {
			newest = max(newest, r.Sequence)
		}
	}
	if err := s.checkNotReused(reader); err != nil {
		return err
	}
	if m.Sequence < newest && !allowOlder {
		return fmt.Errorf("%s is older than %s/%d, which the site has; pass --allow-older to install it as well", m.ID(), m.Name, newest)
	}
	return nil
}

func (s *Site) checkSameLock(r record, reader *bundle.Reader) error {
	if r.Manifest == store.Describe(reader.Raw) {
		return nil
	}
	installed := s.lockDigest(r)
	if installed != "" && !reader.Manifest.Lock.HasDigest(installed) {
		return fmt.Errorf("the site has %s already, with another lock; build from the spraycan.lock that made the installed one, so that the sequence number grows, or under another name", r.id())
	}
	return nil
}

// commit moves what is staged into the site. Nothing is in effect before its last step.
func (s *Site) commit(reader *bundle.Reader, staged *staging, own *ownCertificate, log *ui.Log) error {
	now := time.Now().UTC().Truncate(time.Second)
	if err := s.makeLayout(); err != nil {
		return err
	}
	if s.isNew() {
		// A first install that was killed may have left its key, which was never pinned.
		if err := errors.Join(os.RemoveAll(s.path(trustDir)), s.writeKey(reader.Signer)); err != nil {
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
	if err := errors.Join(s.reclaimCAKey(), s.redactMisses()); err != nil {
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
	if i := s.indexOf(m.ID()); i >= 0 { // A repair keeps its place, and so changes no default.
		installed.Tracked = s.state.Bundles[i].Tracked
		s.state.Bundles[i] = installed
	} else {
		s.state.Bundles = append(s.state.Bundles, installed)
	}
	return s.save()
}

// interruptible stops a long read when its context ends.
type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.r.Read(p)
}
