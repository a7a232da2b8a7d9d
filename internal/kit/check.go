package kit

import (
	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/vault"
	"github.com/spraycan/spraycan/overrides"
)

// anySite stands for the site of a bundle that is not installed. Nothing connects to it.
const anySite = "https://site.invalid"

// Check makes the proof that [Make] does, for a bundle whose content is in blobs, and returns its warnings.
func Check(manifest *bundle.Manifest, blobs *store.Store, inventories []string, keys *vault.Keyring) ([]string, error) {
	k := &Kit{bundle: manifest, blobs: blobs}
	if err := k.generate(overrides.Input{Endpoints: overrides.Endpoints{Sites: []overrides.Endpoint{{URL: anySite}}}, Inventories: inventories, Vault: keys}); err != nil {
		return nil, err
	}
	return k.Warnings, nil
}
