package imagearchive

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
)

// attestedAnnotation is where BuildKit says which manifest of an index an attestation is about.
const attestedAnnotation = "vnd.docker.reference.digest"

// config is an image's config, with the fields that are read.
type config struct {
	mediaType string
	data      []byte

	oci.Platform
	Config  struct{ Env []string }
	RootFS  oci.RootFS
	History []struct {
		CreatedBy string `json:"created_by"`
	}
}

// setConfig takes the image's platform from its config unless an index states it, and what each layer unpacks to.
func (i *Image) setConfig(mediaType string, data []byte) error {
	i.config = config{mediaType: mediaType, data: data}
	if !types.MediaType(mediaType).IsConfig() || i.isAttestation() {
		return nil
	}
	if err := json.Unmarshal(data, &i.config); err != nil {
		return cutOrDamaged(fmt.Errorf("its config: %w", err))
	}
	if i.descriptor.Platform == nil && i.config.Architecture != "" {
		i.config.OS = cmp.Or(i.config.OS, "linux")
		i.descriptor.Platform = &i.config.Platform
	}
	diffIDs := i.config.RootFS.DiffIDs
	isMalformed := func(d digest.Digest) bool { return d.Validate() != nil }
	if len(diffIDs) != len(i.layers) || slices.ContainsFunc(diffIDs, isMalformed) {
		return cutOrDamaged(fmt.Errorf("its config does not list its %d layers", len(i.layers)))
	}
	for n := range i.layers {
		i.layers[n].diffID = diffIDs[n]
	}
	return nil
}

func (i *Image) isIndex() bool { return types.MediaType(i.descriptor.MediaType).IsIndex() }

func (i *Image) isAttestation() bool { return i.platform() == "unknown/unknown" }

// platform is like "linux/amd64", and empty for an artifact that has none.
func (i *Image) platform() string {
	if p := i.descriptor.Platform; p != nil && p.Architecture != "" {
		return p.OS + "/" + p.Architecture
	}
	return ""
}

func (i *Image) variant() string {
	if p := i.descriptor.Platform; p != nil {
		return p.Variant
	}
	return ""
}

// For returns the image with only the manifests that a need's platforms call for.
func (i *Image) For(need manifests.Need) (*Image, error) {
	var offered []string
	for _, manifest := range i.manifests() {
		if manifest.platform() != "" && !manifest.isAttestation() {
			offered = append(offered, manifest.platform())
		}
	}
	for _, platform := range need.Platforms {
		if platform == manifests.AllPlatforms || slices.Contains(offered, platform) {
			continue
		}
		if err := i.absenceOf(platform); err != nil && offered == nil {
			return nil, err
		}
		if offered != nil || len(i.manifests()) == 0 {
			return nil, fmt.Errorf("it has no %s image, only %s; save it for that platform, "+
				"or if no such node pulls it, add to the spec:\n  exclude: [{ref: %q, arch: %s, reason: …}]",
				platform, cmp.Or(strings.Join(sorted.Set(offered), ", "), "an empty index"),
				need.Ref, strings.TrimPrefix(platform, "linux/"))
		}
	}
	return i.only(need.Platforms), nil
}

func (i *Image) absenceOf(platform string) error {
	for _, child := range i.children {
		if child.platform() == platform && child.absence != nil {
			return child.absence
		}
	}
	return nil
}

// only drops the children of other platforms. An index stays as it is, and keeps its digest, unless it lists a
// wanted manifest that the archive lacks, which a node could then choose.
func (i *Image) only(platforms []string) *Image {
	chosen := *i
	chosen.children = nil
	for _, child := range i.children {
		switch {
		case !i.wants(child, platforms):
		case child.absence != nil && child.isAttestation() && !slices.Contains(platforms, manifests.AllPlatforms):
		case child.absence != nil:
			chosen.data = nil
		default:
			kept := child.only(platforms)
			chosen.children = append(chosen.children, kept)
			if kept.data == nil {
				chosen.data = nil
			}
		}
	}
	return &chosen
}

func (i *Image) wants(child *Image, platforms []string) bool {
	if child.platform() == "" || slices.Contains(platforms, manifests.AllPlatforms) {
		return true
	}
	return slices.ContainsFunc(i.children, func(subject *Image) bool {
		isSubject := child.isAttestation() && subject.Digest() == child.descriptor.Annotations[attestedAnnotation]
		return (subject == child || isSubject) && slices.Contains(platforms, subject.platform())
	})
}
