package bundle

import (
	"strings"

	"golang.org/x/mod/semver"

	"github.com/spraycan/spraycan/manifests"
)

// Base says what a delta was built on. It is for people: a site goes by the blobs that it has.
type Base struct {
	// Bundles are like "prod/3".
	Bundles []string `json:"bundles"`
}

func (b *Base) String() string {
	if len(b.Bundles) == 0 {
		return "an empty site"
	}
	return strings.Join(b.Bundles, ", ")
}

// Describe is [Manifest.ID], with the base of a delta.
func (m *Manifest) Describe() string {
	if m.Base == nil {
		return m.ID()
	}
	return m.ID() + " (a delta on " + m.Base.String() + ")"
}

// Carried returns the entries by their content. A delta leaves its other blobs to the base.
func (m *Manifest) Carried() map[manifests.Blob]Entry {
	carried := map[manifests.Blob]Entry{}
	for _, entry := range m.Entries {
		carried[entry.Content()] = entry
	}
	return carried
}

// Holdings are what a site has, and so what a delta for it can leave out.
type Holdings struct {
	Base
	// Installer is the digest of the spraycan binary, and Spraycan its version, where that is known.
	Installer string `json:"installer,omitempty"`
	Spraycan  string `json:"spraycan,omitempty"`
	// Locks maps each of the bundles to the digest of its lock.
	Locks map[string]string `json:"locks"`
	// Blobs maps digests to sizes.
	Blobs map[string]int64 `json:"blobs"`
	// Files are those blobs that may have a later version, which a patch could be made for.
	Files []File `json:"files"`
	// Licenses has those that artifacts state, by digest.
	Licenses map[string][]string `json:"licenses,omitempty"`
}

// File is a blob that goes by a name, as a layer does by its image's.
// Besides an artifact's, its Kind may be "addon" or "index".
type File struct {
	Kind      manifests.Kind `json:"kind"`
	Ref       string         `json:"ref"`
	Name      string         `json:"name,omitempty"`
	Version   string         `json:"version,omitempty"`
	Platforms []string       `json:"platforms,omitempty"`
	manifests.Blob
}

// Has reports whether a blob is held. Nil Holdings have none.
func (h *Holdings) Has(blob manifests.Blob) bool {
	if h == nil {
		return false
	}
	size, ok := h.Blobs[blob.Digest]
	return ok && size == blob.Size
}

// Add notes a bundle, and those of its blobs that are present.
func (h *Holdings) Add(m *Manifest, present func(manifests.Blob) bool) {
	if h.Blobs == nil {
		h.Blobs = map[string]int64{}
		h.Locks = map[string]string{}
		h.Licenses = map[string][]string{}
	}
	for _, artifact := range m.Lock.Artifacts {
		if artifact.Licenses != nil {
			h.Licenses[artifact.Digest] = artifact.Licenses
		}
	}
	h.Bundles = append(h.Bundles, m.ID())
	h.Locks[m.ID()] = m.Lock.Digest()
	for _, blob := range m.Blobs() {
		if present(blob) {
			h.Blobs[blob.Digest] = blob.Size
		}
	}
	listed := map[[2]string]bool{}
	for _, file := range h.Files {
		listed[[2]string{file.Ref, file.Digest}] = true
	}
	for _, file := range m.namedFiles() {
		if h.Has(file.Blob) && !listed[[2]string{file.Ref, file.Digest}] {
			h.Files = append(h.Files, file)
		}
	}
}

// CanPatchInstaller reports whether the site's binary can make the next one from a patch.
func (h *Holdings) CanPatchInstaller() bool {
	return h.Installer != "" && semver.Compare(h.Spraycan, rebuildSince) >= 0
}

// Holdings returns what a site has once it has installed the bundle.
func (m *Manifest) Holdings() *Holdings {
	h := &Holdings{Installer: m.Lock.Installer, Spraycan: m.Spraycan}
	h.Add(m, func(manifests.Blob) bool { return true })
	return h
}
