package registry

import (
	"encoding/json"
	"path"
	"regexp"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/spraycan/spraycan/internal/layout"
)

// probeTag matches where cosign and clients without the referrers API look for attachments.
var probeTag = regexp.MustCompile(`^sha256-[0-9a-f]{64}(\.\w+)?$`)

// miss returns what a request lacks, if anything. An absent blob is none: clients try a
// manifest's digest as a blob, and have asked for the manifest before.
func (v *view) miss(kind, reference string) Miss {
	if kind == "tags" && len(v.sources) == 0 {
		return Miss{Image: v.name}
	}
	_, tagged := v.resolve(reference)
	if kind != "manifests" || tagged || v.hasManifest(reference) || probeTag.MatchString(reference) {
		return Miss{}
	}
	if image, err := layout.ParseImage(v.name + "@" + reference); err == nil {
		return v.missByDigest(image)
	}
	if image, err := layout.ParseImage(v.name + ":" + reference); err == nil {
		return Miss{Image: image.String()}
	}
	return Miss{}
}

// missByDigest names the platform too, if the site has an index that lists the image.
func (v *view) missByDigest(image layout.Image) Miss {
	for _, source := range v.sources {
		for parent := range source.Manifests {
			platform := v.platformIn(parent, image.Digest)
			if platform == nil {
				continue
			}
			if platform.OS == "unknown" { // a build attestation
				return Miss{}
			}
			name := path.Join(platform.OS, platform.Architecture, platform.Variant)
			return Miss{Image: image.String(), Platform: name, Of: v.nameOf(parent)}
		}
	}
	return Miss{Image: image.String()}
}

// platformIn returns the platform that parent, if it is a readable index, gives for child.
func (v *view) platformIn(parent, child string) *oci.Platform {
	blob, _ := v.store.Stat(parent)
	data, err := v.store.ReadAll(blob)
	var index oci.Index
	if err != nil || json.Unmarshal(data, &index) != nil {
		return nil
	}
	for _, manifest := range index.Manifests {
		if manifest.Digest.String() == child {
			return manifest.Platform
		}
	}
	return nil
}

// nameOf returns a reference to a manifest, by a tag if it has one.
func (v *view) nameOf(digest string) string {
	for _, tag := range v.tags() {
		if resolved, _ := v.resolve(tag); resolved == digest {
			return v.name + ":" + tag
		}
	}
	return v.name + "@" + digest
}
