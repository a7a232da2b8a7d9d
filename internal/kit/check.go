package kit

import (
	"errors"
	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/coverage"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/vault"
	"github.com/spraycan/spraycan/overrides"
)

// anySite stands for the site of a bundle that is not installed. Nothing connects to it.
const anySite = "https://site.invalid"

// Check makes the proof that [Make] does, for a bundle whose content is in blobs, and returns its report.
// The error is for a proof that could not be made.
func Check(manifest *bundle.Manifest, blobs *store.Store, inventories []string, keys *vault.Keyring) (*coverage.Report, error) {
	k := &Kit{bundle: manifest, blobs: blobs}
	endpoints := overrides.Endpoints{Sites: []overrides.Endpoint{{URL: anySite}}}
	err := k.generate(overrides.Input{Endpoints: endpoints, Inventories: inventories, Vault: keys})
	if report, ok := errors.AsType[*coverage.Report](err); ok {
		return report, nil
	}
	if err != nil {
		return nil, err
	}
	return k.Report, nil
}
