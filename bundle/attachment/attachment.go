// Package attachment knows where a registry keeps what is attached to an image: cosign's signatures,
// attestations and SBOMs under tags, and OCI referrers in a list.
//
// A bundle has each list of referrers as an index under its fallback tag, as a registry without the
// referrers API would. So a site that knows only tags serves them too.
package attachment

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// The suffixes of cosign's tags.
const (
	Signatures   = ".sig"
	Attestations = ".att"
	SBOM         = ".sbom"
)

var listTag = regexp.MustCompile(`^sha256-([0-9a-f]{64})(\.sig|\.att)?$`)

// FallbackTag returns the tag of the list of a manifest's referrers. With a suffix, it is one of cosign's tags.
func FallbackTag(digest string) string { return strings.Replace(digest, ":", "-", 1) }

// SubjectOf returns the digest whose referrers a tag lists, if it is a fallback tag.
func SubjectOf(tag string) (digest string, ok bool) {
	match := listTag.FindStringSubmatch(tag)
	if match == nil || match[2] != "" {
		return "", false
	}
	return "sha256:" + match[1], true
}

// IsList reports whether a tag names a list that grows as an image is signed again. See [Merge].
func IsList(tag string) bool { return listTag.MatchString(tag) }

// Index returns a list of referrers. The same referrers give the same bytes.
func Index(referrers []oci.Descriptor) []byte {
	sorted := append([]oci.Descriptor{}, referrers...)
	slices.SortFunc(sorted, func(a, b oci.Descriptor) int { return cmp.Compare(a.Digest, b.Digest) })
	data, _ := json.Marshal(oci.Index{ // strings and numbers always encode
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageIndex, Manifests: sorted,
	})
	return data
}
