package site

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/ui"
)

// admit opens a bundle, and checks its signature, its number and its architecture. It reads no content.
func (s *Site) admit(r io.Reader, keys []bundle.PublicKey, options InstallOptions) (*bundle.Reader, error) {
	reader, err := bundle.Open(r, keys)
	if errors.Is(err, bundle.ErrUntrusted) && !s.isNew() {
		return nil, fmt.Errorf("%w; if its key is new to this site, run `spraycan trust add KEY.pub`", err)
	}
	if err != nil {
		return nil, err
	}
	if err := s.checkSequence(reader, options.AllowOlder); err != nil {
		return nil, err
	}
	return reader, checkArchitecture(reader.Manifest, options.Log)
}

// acceptedKeys returns the keys that may have signed a bundle: the one in the file pub, or all that
// the site trusts.
func (s *Site) acceptedKeys(pub string) ([]bundle.PublicKey, error) {
	if pub == "" && s.isNew() {
		return nil, fault.Usage.Errorf("the first install needs --pub, the public key that the site in %s will trust",
			s.dir)
	}
	if pub == "" {
		return s.trusted().Keys()
	}
	key, err := bundle.LoadPublicKey(pub)
	if err != nil || s.isNew() {
		return []bundle.PublicKey{key}, err
	}
	trusted, err := s.trusted().Keys()
	if err == nil && !slices.ContainsFunc(trusted, key.Equal) {
		err = fault.Mismatch.Errorf("the site does not trust %s (%s); if it should, run `spraycan trust add %[1]s`",
			pub, key.Fingerprint())
	}
	return []bundle.PublicKey{key}, err
}

// checkSequence refuses another lock under a number that the site knows, and an older number.
func (s *Site) checkSequence(reader *bundle.Reader, allowOlder bool) error {
	m := reader.Manifest
	newest := 0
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
		return fmt.Errorf("%s is older than %s, which the site has; pass --allow-older to install it as well",
			m.ID(), layout.BundleID(m.Name, newest))
	}
	return nil
}

func (s *Site) checkSameLock(r record, reader *bundle.Reader) error {
	if r.Manifest == store.Describe(reader.Raw) {
		return nil
	}
	installed := s.lockDigest(r)
	if installed != "" && !reader.Manifest.Lock.HasDigest(installed) {
		return fmt.Errorf("the site has %s already, with another lock; build from the spraycan.lock that made "+
			"the installed one, so that the sequence number grows, or under another name", r.id())
	}
	return nil
}

// checkArchitecture refuses a bundle whose spraycan, Python and clients cannot run on this host.
func checkArchitecture(m *bundle.Manifest, log *ui.Log) error {
	if isForThisHost(m) {
		return nil
	}
	return m.Lock.CheckGaps(gap.List{{
		ID: "site-arch:" + runtime.GOARCH,
		What: fmt.Sprintf("%s was built for an %s site and this host is %s, so its programs cannot run here",
			m.ID(), m.Lock.Site.Arch, runtime.GOARCH),
		Fix: fmt.Sprintf("set `site: {arch: %s}` in the spec, and build again", runtime.GOARCH),
	}}, log.Warnf)
}
