// Package check tells whether a bundle holds all that an inventory needs. Both sides of the gap use it:
// a build checks the bundle that it made, and `spraycan check` checks a file or an installed bundle.
package check

import (
	"errors"
	"io"
	"os"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/internal/kubespray/coverage"
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/overrides"
)

// Bundle is a bundle to check.
type Bundle struct {
	manifest *bundle.Manifest
	blobs    *store.Store
	// verified holds only what a signature covers, so its helm may be run. It may be nil.
	verified *store.Store
	// cache may have a helm for this host. It may be nil.
	cache *store.Store
}

// Verified returns a bundle whose content in blobs is known to be its signer's. The cache may be nil.
func Verified(manifest *bundle.Manifest, blobs, cache *store.Store) Bundle {
	return Bundle{manifest: manifest, blobs: blobs, verified: blobs, cache: cache}
}

// Check plans the inventories with the bundle's kubespray, and reports what the bundle lacks.
// An error means that the check could not be made.
func (b Bundle) Check(inventories []string, keys *vault.Keyring) (*coverage.Report, error) {
	result, err := Overrides(b.manifest, b.blobs, overrides.Input{
		Endpoints:   overrides.AnySite(),
		Inventories: inventories,
		Vault:       keys,
		RenderChart: b.helm().Render,
	})
	if report, ok := errors.AsType[*coverage.Report](err); ok {
		return report, nil
	}
	if err != nil {
		return nil, err
	}
	return result.Report, nil
}

func (b Bundle) helm() helm.Bundled {
	bundled := helm.Bundled{Lock: b.manifest.Lock, Read: b.blobs.ReadAll}
	if b.verified != nil {
		bundled.ReadVerified = b.verified.ReadAll
	}
	if b.cache != nil {
		bundled.Cache = b.cache.Dir()
	}
	return bundled
}

// Overrides calls [overrides.Generate] with the lock, the kubespray and the content of a bundle.
// It leaves nothing on disk.
func Overrides(manifest *bundle.Manifest, blobs *store.Store, in overrides.Input) (*overrides.Result, error) {
	source, ok := manifest.Source()
	if !ok {
		return nil, fault.Missing.Errorf(
			"bundle %s has no kubespray; name another bundle, or add kubespray to its spec", manifest.ID())
	}
	tree, remove, err := fileio.Scratch(os.TempDir(), "spraycan-tree-")
	if err != nil {
		return nil, err
	}
	defer remove()
	if err := blobs.Read(source, func(r io.Reader) error { return fileio.ExtractTar(r, tree) }); err != nil {
		return nil, err
	}
	in.Lock = manifest.Lock
	in.Tree = os.DirFS(tree)
	in.Read = blobs.ReadAll
	return overrides.Generate(in)
}
