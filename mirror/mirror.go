// Package mirror brings what a spec needs from upstream into a cache.
//
// Get a [Mirror] from [New]. [Mirror.Lock] pins needs to their bytes, [Mirror.Fetch] downloads what
// is pinned, and [Mirror.Index] writes the repositories that serve it. Nothing that runs inside
// the gap imports this package.
package mirror

import (
	"io"
	"sync"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/secret/localtree"
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

// Options set up a Mirror.
type Options struct {
	// Cache is the directory for downloads.
	Cache string
	// Earlier is the spec's present lock, if it has one. What that pins does not move.
	Earlier *manifests.Lock
	// Update lets move what only Earlier pins: tags, downloads without a checksum, and all that is solved.
	Update bool
	// Refresh lets an Earlier that predates signatures gain them.
	Refresh bool
	// Frozen makes Lock fail on anything that Earlier does not pin.
	Frozen bool
	// Offline makes Source, Read and Render answer from the cache or not at all.
	Offline bool
	// Log receives progress and warnings.
	Log io.Writer
	// Gaps receives what may leave the bundle incomplete or wrong.
	Gaps *gap.Collector
	// Vault has the passwords of the inventories. No file that holds one is packed.
	Vault *vault.Keyring
}

// Mirror reaches the upstreams of one spec.
type Mirror struct {
	spec     *manifests.Spec
	options  Options
	client   *fetch.Client
	handlers []handler

	pinned map[artifactKey]manifests.Artifact
	// local has what the spec and its addons take from this machine, and saved the images among that.
	local localItems
	saved map[layout.Image]*savedImage
	// screen decides what travels from this machine.
	screen *localtree.Screen
	// obtained has, by artifactKey, the pinOnce of each file and chart that a plan looked inside.
	obtained sync.Map
	// planned has, by name, the artifacts of each set that a plan looked inside.
	planned sync.Map
	// found has the gap.List of each set and file that has one, by its name or URL.
	found    sync.Map
	helmLock sync.Mutex
}

type artifactKey struct {
	kind manifests.Kind
	ref  string
}

// pinOnce pins a need at its first call, and repeats the result at later ones.
type pinOnce func() (manifests.Artifact, error)

// New returns a Mirror. It takes proxies, CAs and credentials from the environment, .netrc
// and the Docker config.
func New(spec *manifests.Spec, options Options) (*Mirror, error) {
	client, err := fetch.New(store.New(options.Cache), spec.Upstreams, ui.NewLog(options.Log))
	if err != nil {
		return nil, err
	}
	client.Gaps = options.Gaps
	m := &Mirror{spec: spec, options: options, client: client, pinned: map[artifactKey]manifests.Artifact{}}
	m.screen = m.newScreen()
	m.saved = map[layout.Image]*savedImage{}
	if options.Earlier != nil {
		for _, artifact := range options.Earlier.Artifacts {
			m.pinned[artifactKey{artifact.Kind, artifact.Ref}] = artifact
		}
	}
	m.handlers = m.newHandlers()
	return m, nil
}

// earlier returns what the earlier lock has under a need's name, unless that is to be asked for again.
func (m *Mirror) earlier(need manifests.Need) (manifests.Artifact, bool) {
	if m.options.Update && need.Checksum == "" {
		return manifests.Artifact{}, false
	}
	artifact, ok := m.pinned[artifactKey{need.Kind, need.Ref}]
	if artifact.Local || need.Local { // Upstream need not have what came from this machine.
		return manifests.Artifact{}, false
	}
	return artifact, ok
}

// useCertificates loads the client certificates of the spec's repositories.
func (m *Mirror) useCertificates() error {
	for _, node := range m.spec.Nodes {
		for _, repo := range node.Repos {
			if repo.ClientCert == "" {
				continue
			}
			err := m.client.UseCertificate(repo.URL, m.spec.Path(repo.ClientCert), m.spec.Path(repo.ClientKey))
			if err != nil {
				return err
			}
		}
	}
	return nil
}
