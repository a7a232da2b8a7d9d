package chart

import (
	"context"
	"io"
	"path/filepath"
	"strings"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// Unpack keeps the content of a release of helm in the cache, and returns the program's path.
func Unpack(cache *store.Store, release manifests.Blob) (string, error) {
	dir := filepath.Join(helm.ToolsDir(cache.Dir()), strings.TrimPrefix(release.Digest, "sha256:"))
	err := fileio.ExtractTarOnce(dir, func(use func(io.Reader) error) error { return cache.Read(release, use) })
	return filepath.Join(dir, helm.Member), err
}

// Rendering is one way to install a chart. Only Helm and Archive are required.
type Rendering struct {
	Helm               string
	Archive            manifests.Blob
	Release, Namespace string
	KubeVersion        string
	Values             manifests.Vars
	APIs               []string
}

// Render returns all that installing and then upgrading a chart applies, with its hooks and CRDs
// and without its tests.
func Render(ctx context.Context, cache *store.Store, r Rendering) ([]byte, error) {
	about, err := readMetadata(cache, r.Archive)
	if err != nil || about.Type == "library" {
		return nil, err
	}
	release := helm.Release{
		Name: r.Release, Namespace: r.Namespace, KubeVersion: r.KubeVersion, Values: r.Values, APIs: r.APIs,
	}
	return release.Render(ctx, r.Helm, cache.Path(r.Archive.Digest))
}
