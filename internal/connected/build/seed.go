package build

import (
	"context"
	"crypto/sha512"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/manifests"
)

type blobFilter = func(manifests.Blob) bool

// seedCache fills the cache from the bundles of --seed, in their order.
func (b *builder) seedCache(ctx context.Context) error {
	for _, path := range b.target.Seed {
		m, err := b.extract(ctx, path, func(manifests.Blob) bool { return true })
		if err != nil {
			return fmt.Errorf("--seed: %w", err)
		}
		if missing := slices.DeleteFunc(m.Blobs(), b.Cache.Has); len(missing) > 0 {
			b.Log.Warnf("%s is %s, and the cache still lacks %d of its blobs; "+
				"to have those too, put --seed with its base before it", path, m.Describe(), len(missing))
		}
	}
	return nil
}

// copyFromBase copies blobs into the cache from the base, if that is a bundle.
// A failure is only a warning, as upstream may still have them.
func (b *builder) copyFromBase(ctx context.Context, blobs []manifests.Blob) {
	missing := slices.DeleteFunc(blobs, b.Cache.Has)
	if b.base.path == "" || len(missing) == 0 {
		return
	}
	wanted := func(blob manifests.Blob) bool { return slices.Contains(missing, blob) }
	if _, err := b.extract(ctx, b.base.path, wanted); err != nil {
		b.Log.Warnf("the base's content cannot be used: %v", err)
	}
}

// extract copies the wanted blobs of a bundle into the cache.
func (b *builder) extract(ctx context.Context, path string, wanted blobFilter) (*bundle.Manifest, error) {
	var m *bundle.Manifest
	err := bundle.ReadFile(ctx, path, func(r io.Reader) (err error) {
		m, err = bundle.Extract(r, b.Cache.Dir(), wanted)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, file := range m.Lock.Find(manifests.KindFile) {
		if err := b.rememberSHA512(file); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// rememberSHA512 records the SHA-512 of a cached file that is pinned by one, as a download does.
func (b *builder) rememberSHA512(file manifests.Artifact) error {
	_, known := b.Cache.Recall(file.Checksum)
	if known || !strings.HasPrefix(file.Checksum, "sha512:") || !b.Cache.Has(file.Blob) {
		return nil
	}
	sum := sha512.New()
	err := b.Cache.Read(file.Blob, func(r io.Reader) error {
		_, err := io.Copy(sum, r)
		return err
	})
	if err != nil {
		return err
	}
	return b.Cache.Remember(fmt.Sprintf("sha512:%x", sum.Sum(nil)), file.Blob)
}
