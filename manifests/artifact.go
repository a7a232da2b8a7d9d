package manifests

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Origin says what asks for an artifact.
type Origin string

// The origins. Where several apply, an artifact has the first.
const (
	OriginDownloads  Origin = "downloads" // kubespray's download loop, with kubeadm's images
	OriginRole       Origin = "role"      // a role, outside that loop
	OriginAddon      Origin = "addon"
	OriginController Origin = "controller"
	OriginExtra      Origin = "extra"
	OriginSurvey     Origin = "survey" // real nodes have the package
)

// WhyInstalled is the reason for a package that a survey found.
const WhyInstalled = "installed on surveyed nodes"

// Compare orders origins so that the one which an artifact takes, where several apply, comes first.
func (o Origin) Compare(other Origin) int {
	order := []Origin{OriginDownloads, OriginRole, OriginAddon, OriginController, OriginExtra, OriginSurvey}
	return slices.Index(order, o) - slices.Index(order, other)
}

// Need is one line of a plan.
type Need struct {
	Kind Kind `json:"kind"`
	// Ref is the upstream URL, or the image reference as kubespray spells it. In a plan, packages,
	// Python requirements and Galaxy content go by name, as they are not resolved yet.
	Ref string `json:"ref"`
	// Checksum is "sha256:…" or "sha512:…" where one is stated.
	Checksum string `json:"checksum,omitempty"`
	// Platforms are like "linux/amd64", and for OS packages like "debian-12/amd64".
	Platforms []string `json:"platforms,omitempty"`
	Origin    Origin   `json:"origin"`
	Why       string   `json:"why"`
	// Local says that the bytes come from the builder's disk, whatever the ref looks like.
	Local bool `json:"local,omitempty"`
}

// Compare orders needs by kind, ref and platforms.
func (n Need) Compare(other Need) int {
	return cmp.Or(
		cmp.Compare(n.Kind, other.Kind),
		cmp.Compare(n.Ref, other.Ref),
		slices.Compare(n.Platforms, other.Platforms),
	)
}

// Blob names some bytes.
type Blob struct {
	Digest string `json:"digest"` // "sha256:" and 64 hex digits
	Size   int64  `json:"size"`
}

var digestPattern = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// Valid reports whether the blob has a well-formed digest and size.
func (b Blob) Valid() bool { return digestPattern.MatchString(b.Digest) && b.Size >= 0 }

// Artifact is a need pinned to its bytes. For an image those are its index or manifest, and for a
// chart its archive.
type Artifact struct {
	Need
	Blob

	// Set names the artifacts that were resolved together with this one. See [Lock.Sets].
	Set     string `json:"set,omitempty"`
	Name    string `json:"name,omitempty"`
	Version string `json:"version,omitempty"`
	// Commit is set when the bytes are a git checkout, packed.
	Commit string `json:"commit,omitempty"`
	// Metadata is what a repository index says of the artifact, in that index's own syntax, so that
	// the bundle's index can be made again after upstream's has moved on.
	Metadata string `json:"metadata,omitempty"`

	// MediaType belongs to images. Parts are the manifests, configs and layers of an image's chosen
	// platforms, or those that make a chart an OCI artifact.
	MediaType string `json:"mediaType,omitempty"`
	Parts     []Part `json:"parts,omitempty"`
	// Signer is set for an image that passed the spec's images.verify.
	Signer Signer `json:"signer,omitzero"`

	// The rest are notes, which change neither a lock's Sequence nor Equal.

	// Licenses are those that the artifact states inside itself. A build reads them.
	Licenses []string `json:"licenses,omitempty"`
	// InIndex says that a chart's archive had the digest that its repository's index states.
	InIndex bool `json:"inIndex,omitempty"`
}

// Part is a piece of an image or chart.
type Part struct {
	Blob
	MediaType string `json:"mediaType"`
	// Manifest tells a manifest or index from a config or layer.
	Manifest bool `json:"manifest,omitempty"`
	// Attached marks a piece of a signature, an attestation or another referrer of an image.
	Attached bool `json:"attached,omitempty"`
	// Tag is where clients look for an attached manifest.
	Tag string `json:"tag,omitempty"`
	// Content has the bytes of a list of referrers, which spraycan made and upstream does not have.
	Content string `json:"content,omitempty"`
}

// Blobs returns all the bytes that make up the artifact.
func (a Artifact) Blobs() []Blob {
	blobs := []Blob{a.Blob}
	for _, part := range a.Parts {
		blobs = append(blobs, part.Blob)
	}
	return blobs
}

// MayBeManifest reports whether a file may hold Kubernetes objects, in which a plan looks for images.
func (a Artifact) MayBeManifest() bool {
	extension := path.Ext(a.Ref)
	return a.Kind.Info().PlainFile && (a.Origin == OriginRole || extension == ".yaml" || extension == ".yml")
}

// Patches names the patches that were applied to a source, each with its digest.
func (a Artifact) Patches() (patches []string) {
	for line := range strings.Lines(a.Metadata) {
		if patch, ok := strings.CutPrefix(line, "patch "); ok && a.Kind == KindSource {
			patches = append(patches, strings.TrimSpace(patch))
		}
	}
	return patches
}
