package site

import (
	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/site/trust"
	"github.com/spraycan/spraycan/internal/ui"
)

func (s *Site) trusted() trust.Dir { return trust.Dir(s.path(trustDir)) }

// TrustedKeys returns the keys whose bundles the site accepts, in order of fingerprint.
func (s *Site) TrustedKeys() ([]trust.Listed, error) { return s.trusted().List() }

// Trust adds the public key in a file.
func (s *Site) Trust(path string) (bundle.PublicKey, error) {
	key, err := bundle.LoadPublicKey(path)
	if err != nil {
		return key, err
	}
	unlock, err := s.lock()
	if err != nil {
		return key, err
	}
	defer unlock()
	return key, s.trusted().Add(key)
}

// Distrust removes a key, as [trust.Dir.Remove] names it. The bundles that it signed stay installed.
func (s *Site) Distrust(name string, log *ui.Log) (bundle.PublicKey, error) {
	unlock, err := s.lock()
	if err != nil {
		return bundle.PublicKey{}, err
	}
	defer unlock()
	key, err := s.trusted().Remove(name)
	if err != nil {
		return key, err
	}
	left, err := s.trusted().Keys()
	if err == nil && len(left) == 0 {
		log.Warnf("the site now trusts no key, and accepts no bundle until `spraycan trust add`")
	}
	return key, err
}
