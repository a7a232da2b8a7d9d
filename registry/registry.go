// Package registry serves the images of installed bundles, read-only. It is distribution's HTTP
// handlers over a storage driver that reads the bundles' tables and the store in place.
//
// A repository is reached as /v2/<registry>/<repository>, or as /v2/<repository> with
// ?ns=<registry>, and either may follow /v2/bundles/<name>/<sequence> to prefer that bundle.
package registry

import (
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/distribution/distribution/v3/configuration"
	"github.com/distribution/distribution/v3/registry/api/errcode"
	"github.com/distribution/distribution/v3/registry/handlers"
	"github.com/distribution/distribution/v3/registry/storage/driver/factory"
	"github.com/sirupsen/logrus"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/store"
)

// anyManifest stands in for each client's Accept header. distribution would otherwise withhold an
// OCI manifest, or swap a list for its amd64 entry, and the digest would not be upstream's.
const anyManifest = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, " +
	"application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json"

var routePattern = regexp.MustCompile(`^` + layout.RegistryRoot + `/(.+)/(manifests|blobs|tags|referrers)/([^/]+)$`)

// distribution takes drivers and its logger only from process-wide state.
var setUp = sync.OnceFunc(func() {
	factory.Register(driverName, driver{})
	logrus.SetOutput(io.Discard)
	logrus.SetLevel(logrus.PanicLevel)
})

// Miss is a request for an image that no bundle has.
type Miss struct {
	// Image is the upstream reference, with neither tag nor digest if the tags were asked for.
	Image string
	// Platform, such as "linux/arm64", is set if Image is in the index of Of, and was not carried.
	Platform, Of string
	// Bundle, such as "prod/3", is set instead if the path names one that is not installed.
	Bundle string
}

// Registry answers requests below /v2/.
type Registry struct {
	// Damaged, if set, is told of a request by tag that fails because that manifest is not whole.
	Damaged func(r *http.Request, digest string)

	app   http.Handler
	store *store.Store
}

// New returns a registry for the blobs below storeDir/blobs/sha256. It silences logrus's standard logger.
func New(ctx context.Context, storeDir string) *Registry {
	setUp()
	config := &configuration.Configuration{Storage: configuration.Storage{
		driverName: {},
		"redirect": {"disable": true},
		"maintenance": {
			"readonly":      map[any]any{"enabled": true},
			"uploadpurging": map[any]any{"enabled": false},
		},
	}}
	config.Catalog.MaxEntries = 1000
	return &Registry{app: handlers.NewApp(ctx, config), store: store.New(storeDir)}
}

// Serve answers r from bundles, of which the last has precedence. If r is for an absent image,
// and is no routine probe, it calls missed first.
func (g *Registry) Serve(w http.ResponseWriter, r *http.Request, bundles []*bundle.Manifest, missed func(Miss)) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		_ = errcode.ServeJSON(w, errcode.ErrorCodeUnsupported.WithMessage("this registry is read-only"))
		return
	}
	v := &view{store: g.store, bundles: bundles}
	r = r.Clone(context.WithValue(r.Context(), viewKey{}, v))
	r.Header.Set("Accept", anyManifest)
	route := routePattern.FindStringSubmatch(r.URL.Path)
	if route == nil {
		g.app.ServeHTTP(w, r)
		return
	}
	name := route[1]
	kind := route[2]
	reference := route[3]
	miss, isValid := v.choose(name, r.URL.Query().Get("ns"))
	if isValid && g.serveAttachments(w, r, v, kind, reference) {
		return
	}
	if isValid {
		miss = v.miss(kind, reference)
	}
	if miss != (Miss{}) {
		missed(miss)
	}
	if !isValid {
		_ = errcode.ServeJSON(w, errcode.ErrorCodeNameUnknown)
		return
	}
	// distribution would send whatever the file holds, and a client that asks by tag has no digest to check.
	if digest, tagged := v.resolve(reference); kind == "manifests" && tagged {
		if _, whole := g.store.Find(digest); !whole {
			g.reportDamage(w, r, digest)
			return
		}
	}
	r.URL.Path = strings.Join([]string{layout.RegistryRoot, v.path, kind, reference}, "/")
	r.URL.RawPath = ""
	g.app.ServeHTTP(w, r)
}

func (g *Registry) reportDamage(w http.ResponseWriter, r *http.Request, digest string) {
	if g.Damaged != nil {
		g.Damaged(r, digest)
	}
	damaged := errcode.ErrorCodeUnknown.WithMessage("the site's copy is damaged; install its bundle again")
	_ = errcode.ServeJSON(w, damaged)
}
