package distro

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// Repository serves one OS, for all its architectures.
type Repository struct {
	// Artifacts are by architecture.
	Artifacts map[string][]manifests.Artifact

	cache *store.Store
	root  string
	paths map[string]manifests.Blob
}

// Index returns the path table of "<packaging>/key.asc", and of a repository at "<packaging>/<os>/"
// for each OS among artifacts, which write fills.
func Index(
	packaging platform.Packaging, artifacts []manifests.Artifact,
	cache *store.Store, signer bundle.IndexSigner, write func(*Repository) error,
) (map[string]manifests.Blob, error) {
	paths := map[string]manifests.Blob{}
	repositories := map[string]*Repository{}
	for _, artifact := range artifacts {
		for _, name := range artifact.Platforms {
			os, arch, _ := strings.Cut(name, "/")
			if repositories[os] == nil {
				repositories[os] = &Repository{
					Artifacts: map[string][]manifests.Artifact{},
					cache:     cache,
					root:      string(packaging) + "/" + os + "/",
					paths:     paths,
				}
			}
			repositories[os].Artifacts[arch] = append(repositories[os].Artifacts[arch], artifact)
		}
	}
	key, err := signer.Public()
	if err != nil {
		return nil, err
	}
	paths[string(packaging)+"/"+layout.KeyFile], err = cache.PutBytes(key)
	for _, os := range slices.Sorted(maps.Keys(repositories)) {
		if failure := write(repositories[os]); failure != nil {
			err = errors.Join(err, fmt.Errorf("the %s repository for %s: %w", packaging, os, failure))
		}
	}
	return paths, err
}

// Arches returns the architectures, sorted.
func (r *Repository) Arches() []string { return slices.Sorted(maps.Keys(r.Artifacts)) }

// All returns the artifacts of one architecture after another.
func (r *Repository) All() (all []manifests.Artifact) {
	for _, arch := range r.Arches() {
		all = append(all, r.Artifacts[arch]...)
	}
	return all
}

// Serve gives a blob a path in the repository.
func (r *Repository) Serve(path string, blob manifests.Blob) { r.paths[r.root+path] = blob }

// Put keeps a generated file in the cache, and serves it.
func (r *Repository) Put(path string, content []byte) (err error) {
	r.paths[r.root+path], err = r.cache.PutBytes(content)
	return err
}

var needsEscaping = regexp.MustCompile(`[^A-Za-z0-9._-]`)

// PackagePath returns a path with no character that a client or proxy would escape. Its digest keeps apart two
// files of one name, such as a package for all architectures that each has built for itself.
func PackagePath(dir string, blob manifests.Blob, file string) string {
	digest := strings.TrimPrefix(blob.Digest, "sha256:")
	return fmt.Sprintf("%s/%.12s/%s", dir, digest, needsEscaping.ReplaceAllString(file, "_"))
}

// Gzip packs an index in the one way that every apt, yum and dnf reads.
func Gzip(index string) []byte {
	var packed bytes.Buffer // which takes any write
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(index))
	_ = w.Close()
	return packed.Bytes()
}

// ErrLockedApart ends the message about a node that could not install a package, as its package
// manager takes the newest that it sees, and that may be one that another architecture brought.
var ErrLockedApart = errors.New("the architectures were locked at different versions; " +
	"solve them again with `spraycan refresh`")
