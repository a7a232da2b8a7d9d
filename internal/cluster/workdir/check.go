package workdir

import (
	"errors"
	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/internal/kubespray/coverage"
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/overrides"
)

// Subject is a bundle to check.
type Subject struct {
	*bundle.Manifest
	Blobs *store.Store
	// verified holds only what a signature covers, so its helm may be run. It and cache may be nil.
	verified, cache *store.Store
}

// Verified returns a bundle whose content in blobs is known to be its signer's. The cache may be nil.
func Verified(manifest *bundle.Manifest, blobs, cache *store.Store) Subject {
	return Subject{Manifest: manifest, Blobs: blobs, verified: blobs, cache: cache}
}

func (s Subject) helm() helm.Bundled {
	bundled := helm.Bundled{Lock: s.Lock, Read: s.Blobs.ReadAll}
	if s.verified != nil {
		bundled.ReadVerified = s.verified.ReadAll
	}
	if s.cache != nil {
		bundled.Cache = s.cache.Dir()
	}
	return bundled
}

// Check makes the proof that [Make] does, and returns its report.
// The error is for a proof that could not be made.
func Check(subject Subject, inventories []string, keys *vault.Keyring) (*coverage.Report, error) {
	k := &Kit{bundle: subject.Manifest, blobs: subject.Blobs}
	err := k.generate(overrides.Input{
		Endpoints: overrides.AnySite(), Inventories: inventories, Vault: keys, RenderChart: subject.helm().Render,
	})
	if report, ok := errors.AsType[*coverage.Report](err); ok {
		return report, nil
	}
	if err != nil {
		return nil, err
	}
	return k.Report, nil
}
