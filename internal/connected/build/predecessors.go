package build

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror"
)

// predecessors brings the old versions of changed files into the cache, so that patches can be made.
// It maps each changed blob to its old version, where it got that.
func (b *builder) predecessors(ctx context.Context, contents bundle.Contents) map[manifests.Blob]manifests.Blob {
	next := &bundle.Manifest{Lock: contents.Lock, Tables: bundle.Tables{Paths: contents.Paths}}
	wanted := b.base.holdings.Predecessors(next)
	files := slices.SortedFunc(maps.Values(wanted), func(a, b bundle.File) int { return strings.Compare(a.Ref, b.Ref) })
	var blobs []manifests.Blob
	for _, file := range files {
		blobs = append(blobs, file.Blob)
	}
	b.copyFromBase(ctx, blobs)
	b.fetchOld(ctx, contents.Lock, files)

	found := map[manifests.Blob]manifests.Blob{}
	for blob, old := range wanted {
		if b.Cache.Has(old.Blob) {
			found[blob] = old.Blob
		}
	}
	if lost := len(wanted) - len(found); lost > 0 {
		b.Log.Printf("changed files that travel whole, as their old versions cannot be had: %d; "+
			"--seed with the base bundle would bring those", lost)
	}
	return found
}

// fetchOld downloads old versions of files. It ignores failures: upstreams drop old versions,
// and a file can travel without a patch.
func (b *builder) fetchOld(ctx context.Context, lock *manifests.Lock, files []bundle.File) {
	var downloads []manifests.Artifact
	for _, file := range files {
		old := manifests.Artifact{
			Need:    manifests.Need{Kind: file.Kind, Ref: file.Ref},
			Blob:    file.Blob,
			Version: file.Version,
		}
		// The same URL now serves the new content.
		replaced := slices.ContainsFunc(lock.Artifacts, func(a manifests.Artifact) bool {
			return a.Ref == old.Ref && a.Version == old.Version
		})
		isURL := strings.HasPrefix(old.Ref, "https://") || strings.HasPrefix(old.Ref, "http://")
		if replaced || !isURL || b.Cache.Has(old.Blob) {
			continue
		}
		switch {
		case old.Kind.Info().AtURL:
			downloads = append(downloads, old)
		case old.Kind == manifests.KindSource:
			b.fetchOldSource(ctx, old)
		}
	}
	_ = b.Mirror.Fetch(ctx, downloads)
}

// fetchOldSource downloads an old release of kubespray, through a mirror for a spec that names it.
func (b *builder) fetchOldSource(ctx context.Context, old manifests.Artifact) {
	spec := *b.Spec
	spec.Kubespray = &manifests.Kubespray{Version: old.Version, Source: old.Ref}
	if earlier, err := mirror.New(&spec, mirror.Options{Cache: b.Cache.Dir(), Log: b.Log}); err == nil {
		_ = earlier.Fetch(ctx, []manifests.Artifact{old})
	}
}
