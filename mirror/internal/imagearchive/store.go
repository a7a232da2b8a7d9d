package imagearchive

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/filetype"
	upstream "github.com/spraycan/spraycan/mirror/internal/image"
	"github.com/spraycan/spraycan/mirror/internal/local"
)

// layer is a file of an archive.
type layer struct {
	// descriptor has no digest for a layer that is yet to be compressed.
	descriptor oci.Descriptor
	file       string
	// diffID is the digest of its tar. It is empty in an artifact that is no image.
	diffID digest.Digest
}

// unpack passes use the layer's tar, and fails unless that is the one that the config names.
func (l layer) unpack(ctx context.Context, f files, use func(io.Reader) error) error {
	verifier := l.diffID.Verifier()
	return f(l.file, func(content *io.SectionReader) error {
		var useErr error
		err := filetype.Unpack(ctx, content, func(plain io.Reader) error {
			plain = io.TeeReader(plain, verifier)
			useErr = use(plain)
			return errors.Join(useErr, store.Copy(io.Discard, plain))
		})
		switch {
		case useErr != nil || ctx.Err() != nil:
			return err
		case err != nil:
			return cutOrDamaged(err)
		case !verifier.Verified():
			return otherContent(l.file)
		}
		return nil
	})
}

// Secrets returns the secrets in the image's layers, even those that a later layer deletes, and in its settings.
func (i *Image) Secrets(ctx context.Context, cache *store.Store) (secret.Installed, []secret.Finding, error) {
	inLayers := secret.Installed{}
	var inConfig []secret.Finding
	for _, manifest := range i.manifests() {
		var steps []string
		for _, step := range manifest.config.History {
			steps = append(steps, step.CreatedBy)
		}
		inConfig = append(inConfig, secret.InImageConfig(manifest.config.Config.Env, steps)...)
		found := make([]secret.Installed, len(manifest.layers))
		err := fetch.Each(ctx, manifest.layers, func(n int, l layer) (err error) {
			found[n], err = l.secrets(ctx, manifest.files, cache)
			return err
		})
		if err != nil {
			return nil, nil, err
		}
		for _, some := range found {
			maps.Copy(inLayers, some)
		}
	}
	return inLayers, inConfig, nil
}

func (l layer) secrets(ctx context.Context, f files, cache *store.Store) (secret.Installed, error) {
	if l.diffID == "" || strings.HasSuffix(l.descriptor.MediaType, "+encrypted") {
		return nil, nil
	}
	return local.SearchOnce(cache, string(l.descriptor.Digest+" "+l.diffID), func(found secret.Installed) error {
		return l.unpack(ctx, f, func(tar io.Reader) error {
			found.SearchTar(tar)
			return nil
		})
	})
}

// Store puts the image and its attachments into the cache, and returns all of its artifact but the need.
func (i *Image) Store(ctx context.Context, cache *store.Store) (manifests.Artifact, error) {
	w := &writer{cache: cache}
	top, err := w.store(ctx, i)
	slices.SortFunc(w.parts, func(a, b manifests.Part) int { return strings.Compare(a.Digest, b.Digest) })
	artifact := manifests.Artifact{Blob: blobOf(top), MediaType: top.MediaType, Parts: slices.Compact(w.parts)}
	if err != nil {
		return artifact, err
	}
	attachments, err := storeAttachments(ctx, cache, artifact, i.attachments)
	artifact.Parts = upstream.WithAttached(artifact.Parts, attachments)
	return artifact, err
}

func blobOf(descriptor oci.Descriptor) manifests.Blob {
	return manifests.Blob{Digest: descriptor.Digest.String(), Size: descriptor.Size}
}

// writer stores an image, and collects its parts.
type writer struct {
	cache *store.Store
	parts []manifests.Part
}

func (w *writer) add(descriptor oci.Descriptor, isManifest bool) {
	part := manifests.Part{Blob: blobOf(descriptor), MediaType: descriptor.MediaType, Manifest: isManifest}
	w.parts = append(w.parts, part)
}

func (w *writer) put(mediaType string, data []byte) (oci.Descriptor, error) {
	blob, err := w.cache.PutBytes(data)
	return oci.Descriptor{MediaType: mediaType, Digest: digest.Digest(blob.Digest), Size: blob.Size}, err
}

// store returns the descriptor of a manifest or index. Locks pin the digests of those that are written here,
// so the same archive must give the same bytes for ever.
func (w *writer) store(ctx context.Context, image *Image) (oci.Descriptor, error) {
	if image.absence != nil {
		return oci.Descriptor{}, image.absence
	}
	storeParts := w.storeManifestParts
	if image.isIndex() {
		storeParts = w.storeChildren
	}
	mediaType, data, err := storeParts(ctx, image)
	if err != nil {
		return oci.Descriptor{}, err
	}
	if image.data != nil {
		return w.put(image.descriptor.MediaType, image.data)
	}
	return w.put(mediaType, data)
}

// storeChildren returns a new index of an image's children. It is Docker's list if all are Docker's manifests.
func (w *writer) storeChildren(ctx context.Context, image *Image) (mediaType string, data []byte, err error) {
	index := oci.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: string(types.DockerManifestList)}
	for _, child := range image.children {
		descriptor, err := w.store(ctx, child)
		if err != nil {
			return "", nil, err
		}
		w.add(descriptor, true)
		descriptor.Platform = child.descriptor.Platform
		if child.isAttestation() {
			descriptor.Annotations = child.descriptor.Annotations
		}
		if descriptor.MediaType != string(types.DockerManifestSchema2) {
			index.MediaType = oci.MediaTypeImageIndex
		}
		index.Manifests = append(index.Manifests, descriptor)
	}
	data, err = json.Marshal(index)
	return index.MediaType, data, err
}

// storeManifestParts returns a new manifest of an image's config and layers.
func (w *writer) storeManifestParts(ctx context.Context, image *Image) (mediaType string, data []byte, err error) {
	manifest := oci.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: image.descriptor.MediaType,
		Layers: make([]oci.Descriptor, len(image.layers)),
	}
	manifest.Config, err = w.put(image.config.mediaType, image.config.data)
	if err != nil {
		return "", nil, err
	}
	err = fetch.Each(ctx, image.layers, func(n int, l layer) (err error) {
		manifest.Layers[n], err = w.storeLayer(ctx, image.files, l)
		return err
	})
	if err != nil {
		return "", nil, err
	}
	for _, descriptor := range append([]oci.Descriptor{manifest.Config}, manifest.Layers...) {
		w.add(descriptor, false)
	}
	data, err = json.Marshal(manifest)
	return manifest.MediaType, data, err
}

func (w *writer) storeLayer(ctx context.Context, f files, l layer) (oci.Descriptor, error) {
	if l.descriptor.Digest == "" {
		blob, err := w.compress(ctx, f, l)
		l.descriptor.Digest = digest.Digest(blob.Digest)
		l.descriptor.Size = blob.Size
		return l.descriptor, err
	}
	blob := blobOf(l.descriptor)
	if w.cache.Has(blob) {
		return l.descriptor, nil
	}
	err := f(l.file, func(content *io.SectionReader) error {
		_, err := w.cache.Put(store.Verify(content, blob))
		return err
	})
	if errors.Is(err, store.ErrDamaged) {
		err = otherContent(l.file)
	}
	return l.descriptor, err
}

// compress stores a layer as gzip, which takes less than half the room on the way and in every pull.
func (w *writer) compress(ctx context.Context, f files, l layer) (manifests.Blob, error) {
	key := "gzip " + l.diffID.String()
	if blob, known := w.cache.Recall(key); known {
		return blob, nil
	}
	blob, err := w.cache.Write(func(out io.Writer) error {
		return local.Gzip(out, func(packed io.Writer) error {
			return l.unpack(ctx, f, func(tar io.Reader) error { return store.Copy(packed, tar) })
		})
	})
	if err != nil {
		return blob, err
	}
	return blob, w.cache.Remember(key, blob)
}
