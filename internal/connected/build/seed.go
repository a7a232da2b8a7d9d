package build

import (
	"context"
	"crypto/sha512"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror"
)

// seed fills the cache from earlier bundles, in their order.
func (b builder) seed(ctx context.Context, paths []string) error {
	for _, path := range paths {
		m, err := b.extract(ctx, path, func(manifests.Blob) bool { return true })
		if err != nil {
			return fmt.Errorf("--seed: %w", err)
		}
		if left := slices.DeleteFunc(m.Blobs(), b.Cache.Has); len(left) > 0 {
			b.Log.Warnf("%s is %s, and the cache still lacks %d of its blobs; to have those too, put --seed with its base before it", path, m.Describe(), len(left))
		}
	}
	return nil
}

func (b builder) extract(ctx context.Context, path string, wanted func(manifests.Blob) bool) (m *bundle.Manifest, err error) {
	err = bundle.ReadFile(ctx, path, func(r io.Reader) error {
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

// rememberSHA512 lets a cached file answer for such a checksum, as it would after a download.
func (b builder) rememberSHA512(file manifests.Artifact) error {
	if _, known := b.Cache.Recall(file.Checksum); known || !strings.HasPrefix(file.Checksum, "sha512:") || !b.Cache.Has(file.Blob) {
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

// borrow takes blobs from the base, if that is a bundle. Upstream may have what this cannot get.
func (b builder) borrow(ctx context.Context, since base, blobs []manifests.Blob) {
	if blobs = slices.DeleteFunc(blobs, b.Cache.Has); since.path == "" || len(blobs) == 0 {
		return
	}
	if _, err := b.extract(ctx, since.path, func(blob manifests.Blob) bool { return slices.Contains(blobs, blob) }); err != nil {
		b.Log.Warnf("the base's content cannot be used: %v", err)
	}
}

// readByPlan returns the blobs of the base that a plan may look inside, although they do not travel.
func (since base) readByPlan() (blobs []manifests.Blob) {
	for _, a := range since.artifacts {
		mayBeManifest := a.Origin == manifests.OriginRole || slices.Contains([]string{".yaml", ".yml"}, path.Ext(a.Ref))
		if a.Kind == manifests.KindSource || a.Kind == manifests.KindChart || a.Kind == manifests.KindFile && mayBeManifest && a.Size <= imagescan.MaxSize {
			blobs = append(blobs, a.Blobs()...)
		}
	}
	return blobs
}

// predecessors brings the old versions of changed files into the cache, and returns those that it got.
func (b builder) predecessors(ctx context.Context, since base, contents bundle.Contents) map[manifests.Blob]manifests.Blob {
	wanted := since.holdings.Predecessors(&bundle.Manifest{Lock: contents.Lock, Tables: bundle.Tables{Paths: contents.Paths}})
	files := slices.SortedFunc(maps.Values(wanted), func(a, b bundle.File) int { return strings.Compare(a.Ref, b.Ref) })
	var blobs []manifests.Blob
	for _, file := range files {
		blobs = append(blobs, file.Blob)
	}
	b.borrow(ctx, since, blobs)
	b.fetchOld(ctx, contents.Lock, files)
	found := map[manifests.Blob]manifests.Blob{}
	for blob, old := range wanted {
		if b.Cache.Has(old.Blob) {
			found[blob] = old.Blob
		}
	}
	if lost := len(wanted) - len(found); lost > 0 {
		b.Log.Printf("changed files that travel whole, as their old versions cannot be had: %d; --seed with the base bundle would bring those", lost)
	}
	return found
}

// fetchOld ignores failures: upstreams drop old versions, and a file can travel without a patch.
func (b builder) fetchOld(ctx context.Context, lock *manifests.Lock, files []bundle.File) {
	var downloads []manifests.Artifact
	for _, file := range files {
		old := manifests.Artifact{Need: manifests.Need{Kind: file.Kind, Ref: file.Ref}, Blob: file.Blob, Version: file.Version}
		replaced := slices.ContainsFunc(lock.Artifacts, func(a manifests.Artifact) bool { return a.Ref == old.Ref && a.Version == old.Version })
		if replaced || b.Cache.Has(old.Blob) || !strings.HasPrefix(old.Ref, "https://") && !strings.HasPrefix(old.Ref, "http://") {
			continue
		}
		switch old.Kind {
		case manifests.KindFile, manifests.KindPackage, manifests.KindPython:
			downloads = append(downloads, old)
		case manifests.KindSource:
			b.fetchOldSource(ctx, old)
		}
	}
	_ = b.Mirror.Fetch(ctx, downloads)
}

func (b builder) fetchOldSource(ctx context.Context, old manifests.Artifact) {
	spec := *b.Spec
	spec.Kubespray = &manifests.Kubespray{Version: old.Version, Source: old.Ref}
	if earlier, err := mirror.New(&spec, mirror.Options{Cache: b.Cache.Dir(), Log: b.Log}); err == nil {
		_ = earlier.Fetch(ctx, []manifests.Artifact{old})
	}
}
