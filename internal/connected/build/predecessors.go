package build

import (
	"context"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror"
)

// predecessors brings the old versions of changed blobs into the cache, so that patches can be made.
// It maps each changed blob to those of its old versions that it got.
func (b *builder) predecessors(ctx context.Context, contents bundle.Contents) map[manifests.Blob][]manifests.Blob {
	held := b.base.holdings
	wanted := held.Predecessors(&bundle.Manifest{Lock: contents.Lock, Tables: bundle.Tables{Paths: contents.Paths}})
	var blobs []manifests.Blob
	for _, files := range wanted {
		for _, file := range files {
			blobs = append(blobs, file.Blob)
		}
	}
	patchesInstaller := held.CanPatchInstaller() && held.Installer != contents.Installer.Digest
	if patchesInstaller && b.base.installer.Digest != "" {
		blobs = append(blobs, b.base.installer)
	}
	b.copyFromBase(ctx, blobs)
	b.fetchOld(ctx, contents.Lock, wanted)

	found := map[manifests.Blob][]manifests.Blob{}
	for blob, files := range wanted {
		for _, old := range files {
			if b.Cache.Has(old.Blob) {
				found[blob] = append(found[blob], old.Blob)
			}
		}
	}
	if lost := len(wanted) - len(found); lost > 0 {
		b.Log.Printf("changed files and layers whose old versions cannot be had: %d; "+
			"they may travel whole, unless --seed with the base bundle brings those", lost)
	}
	if patchesInstaller {
		old, ok := b.Cache.Find(held.Installer)
		if ok && bundle.ReadsPatches(b.Cache.Path(old.Digest)) {
			found[contents.Installer] = []manifests.Blob{old}
		}
	}
	return found
}

// fetchOld downloads old versions. It ignores failures: upstreams drop old versions,
// and a blob can travel without a patch.
func (b *builder) fetchOld(ctx context.Context, lock *manifests.Lock, wanted map[manifests.Blob][]bundle.File) {
	var downloads []manifests.Artifact
	for _, current := range lock.Artifacts {
		var files []bundle.File
		for _, blob := range current.Blobs() {
			files = append(files, wanted[blob]...)
		}
		files = slices.DeleteFunc(files, func(file bundle.File) bool { return b.Cache.Has(file.Blob) })
		if len(files) == 0 {
			continue
		}
		old := manifests.Artifact{
			Need:    manifests.Need{Kind: files[0].Kind, Ref: files[0].Ref},
			Blob:    files[0].Blob,
			Version: files[0].Version,
		}
		info := current.Kind.Info()
		isURL := strings.HasPrefix(old.Ref, "https://") || strings.HasPrefix(old.Ref, "http://")
		switch {
		case current.Local: // Its name may be that of no server.
		case info.Layered:
			downloads = append(downloads, withLayers(current, files))
		case isReplaced(lock, old): // There is nothing to ask for.
		case current.Kind == manifests.KindChart:
			downloads = append(downloads, old)
		case isURL && info.AtURL:
			downloads = append(downloads, old)
		case isURL && current.Kind == manifests.KindSource:
			b.fetchOldSource(ctx, old)
		}
	}
	_ = b.Mirror.Fetch(ctx, downloads)
}

// withLayers returns an image with other layers, which its repository then gives by their digests.
func withLayers(image manifests.Artifact, layers []bundle.File) manifests.Artifact {
	image.Parts = nil
	for _, layer := range layers {
		image.Parts = append(image.Parts, manifests.Part{Blob: layer.Blob})
	}
	return image
}

// isReplaced reports whether upstream now has other content under an old artifact's name.
func isReplaced(lock *manifests.Lock, old manifests.Artifact) bool {
	return slices.ContainsFunc(lock.Artifacts, func(a manifests.Artifact) bool {
		return a.Ref == old.Ref && a.Version == old.Version
	})
}

// fetchOldSource downloads an old release of kubespray, through a mirror for a spec that names it.
func (b *builder) fetchOldSource(ctx context.Context, old manifests.Artifact) {
	spec := *b.Spec
	spec.Kubespray = &manifests.Kubespray{Version: old.Version, Source: old.Ref}
	if earlier, err := mirror.New(&spec, mirror.Options{Cache: b.Cache.Dir(), Log: b.Log}); err == nil {
		_ = earlier.Fetch(ctx, []manifests.Artifact{old})
	}
}
