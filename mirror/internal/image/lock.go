package image

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/manifests"
)

const (
	maxIndexDepth = 4
	maxConfigSize = 16 << 20
)

// Pin pins an image's index as it is, and the manifests, configs and layers of the need's platforms.
// If earlier has a digest, it pins that content, wherever the tag points by now.
func (p *Puller) Pin(ctx context.Context, need manifests.Need, earlier manifests.Artifact) (manifests.Artifact, error) {
	image, err := layout.ParseImage(need.Ref)
	if err != nil {
		return manifests.Artifact{}, err
	}
	repository, err := p.repository(image)
	if err != nil {
		return manifests.Artifact{}, fmt.Errorf("%s: %w", need.Ref, err)
	}
	w := &walk{puller: p, repository: repository, need: need}
	artifact, err := w.pin(ctx, cmp.Or(image.Digest, earlier.Digest, image.Tag))
	return artifact, repository.explain(need.Ref, err)
}

// walk collects the parts of one image.
type walk struct {
	puller     *Puller
	repository *repository
	need       manifests.Need

	parts []manifests.Part
	// offered are the platforms that the image is for. Artifacts such as signatures have none.
	offered []string
}

func (w *walk) pin(ctx context.Context, tagOrDigest string) (manifests.Artifact, error) {
	top, label, err := w.repository.manifest(ctx, tagOrDigest)
	if err != nil {
		return manifests.Artifact{}, err
	}
	// The type that the manifest states is covered by its digest, and the response's header is not.
	var own struct{ MediaType types.MediaType }
	if err := json.Unmarshal(top, &own); err != nil {
		return manifests.Artifact{}, fmt.Errorf("the registry sent no manifest but %q", label)
	}
	blob, err := w.puller.client.Cache.PutBytes(top)
	if err != nil {
		return manifests.Artifact{}, err
	}
	mediaType := cmp.Or(own.MediaType, label)
	if err := w.manifest(ctx, mediaType, top, nil, 0); err != nil {
		return manifests.Artifact{}, err
	}
	slices.SortFunc(w.parts, func(a, b manifests.Part) int { return strings.Compare(a.Digest, b.Digest) })
	parts := slices.Compact(w.parts)
	artifact := manifests.Artifact{Need: w.need, Blob: blob, MediaType: string(mediaType), Parts: parts}
	return artifact, w.checkPlatforms()
}

// manifest adds what a manifest names. Its platform is nil unless an index states it.
func (w *walk) manifest(
	ctx context.Context, mediaType types.MediaType, data []byte, platform *v1.Platform, depth int,
) error {
	switch {
	case mediaType.IsIndex() && depth < maxIndexDepth:
		return w.index(ctx, data, depth)
	case mediaType.IsIndex():
		return fmt.Errorf("its indexes nest past the limit of %d", maxIndexDepth)
	case mediaType.IsSchema1():
		return errors.New("it exists only in Docker's schema 1, which current runtimes cannot pull; " +
			"copy it to a registry of yours with `skopeo copy --format v2s2`, and name that under upstreams")
	case !mediaType.IsImage():
		return fmt.Errorf("its manifest has the type %q, which current runtimes cannot pull", mediaType)
	}
	manifest, err := v1.ParseManifest(bytes.NewReader(data))
	if err != nil {
		return err
	}
	config := w.add(manifest.Config, false)
	for _, layer := range manifest.Layers {
		// Registries neither hold nor ask for the base layers of Windows, which name their own place.
		if isForeign := platform != nil && platform.OS == "windows" && len(layer.URLs) > 0; !isForeign {
			w.add(layer, false)
		}
	}
	if platform != nil || !manifest.Config.MediaType.IsConfig() {
		return nil
	}
	return w.readPlatform(ctx, config)
}

func (w *walk) index(ctx context.Context, data []byte, depth int) error {
	index, err := v1.ParseIndexManifest(bytes.NewReader(data))
	if err != nil {
		return err
	}
	for _, child := range index.Manifests {
		// Every variant of a wanted architecture travels, as each node picks the best that it can run.
		if child.Platform != nil && !w.offer(child.Platform.OS, child.Platform.Architecture) {
			continue
		}
		data, err := w.puller.part(ctx, w.repository, w.need.Ref, w.add(child, true))
		if err != nil {
			return err
		}
		if err := w.manifest(ctx, child.MediaType, data, child.Platform, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) add(descriptor v1.Descriptor, isManifest bool) manifests.Part {
	blob := manifests.Blob{Digest: descriptor.Digest.String(), Size: descriptor.Size}
	part := manifests.Part{Blob: blob, MediaType: string(descriptor.MediaType), Manifest: isManifest}
	w.parts = append(w.parts, part)
	return part
}

// offer notes a platform that the image has, and reports whether it is wanted.
func (w *walk) offer(os, architecture string) bool {
	platform := os + "/" + architecture
	if architecture != "" && !slices.Contains(w.offered, platform) {
		w.offered = append(w.offered, platform)
	}
	wantsAll := slices.Contains(w.need.Platforms, manifests.AllPlatforms)
	return architecture == "" || wantsAll || slices.Contains(w.need.Platforms, platform)
}

func (w *walk) readPlatform(ctx context.Context, config manifests.Part) error {
	if config.Size > maxConfigSize {
		return errors.New("its config is past the limit of 16 MiB")
	}
	if _, err := w.puller.part(ctx, w.repository, w.need.Ref, config); err != nil {
		return err
	}
	data, err := w.puller.client.Cache.ReadAll(config.Blob)
	if err != nil {
		return err
	}
	var platform v1.Platform
	if err := json.Unmarshal(data, &platform); err != nil {
		return fmt.Errorf("its config: %w", err)
	}
	w.offer(cmp.Or(platform.OS, "linux"), platform.Architecture)
	return nil
}

func (w *walk) checkPlatforms() error {
	for _, platform := range w.need.Platforms {
		if platform != manifests.AllPlatforms && len(w.offered) > 0 && !slices.Contains(w.offered, platform) {
			return fmt.Errorf("it has no %s image, only %s; if no such node pulls it, add to the spec:\n"+
				"  exclude: [{ref: %q, arch: %s, reason: …}]",
				platform, strings.Join(w.offered, ", "), w.need.Ref, strings.TrimPrefix(platform, "linux/"))
		}
	}
	return nil
}
