// Package bundle writes and reads the signed tarball that crosses the gap.
//
// [Write] packs one, and [Open] checks its signature and then streams its content. [Peek] and
// [Extract] check no signature. docs/reference/formats.md has the format, which every later version reads.
package bundle

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/manifests"
)

// Format is the highest version of the bundle format that this package reads.
// A bundle has the lowest that can hold it.
const Format = rebuildFormat

const (
	plainFormat = 1
	// rebuildFormat adds the encoding "rebuild", and rebuildSince is the first spraycan that reads it.
	rebuildFormat = 2
	rebuildSince  = "v0.4.0"
)

const (
	manifestName  = "bundle.json"
	signatureName = "bundle.json.sig"
	installerName = "spraycan"
	// A patch of the binary has another name, so that nobody runs it.
	installerPatchName = "spraycan.patch"
	layoutName         = "oci-layout"
	indexName          = "index.json"

	maxManifestSize = 256 << 20
	maxSources      = 3
)

// Manifest is bundle.json: what a bundle holds, and where a site serves it.
type Manifest struct {
	Format   int    `json:"format"`
	Name     string `json:"name"`
	Sequence int    `json:"sequence"`
	// Spraycan is the version of the program that made the bundle.
	Spraycan string `json:"spraycan"`
	// SignedBy is the fingerprint of the key, as the bundle claims it. It is empty before v0.3.0.
	SignedBy string `json:"signedBy,omitempty"`
	// Base is set in a delta, whose lock and tables are complete and whose entries are not.
	Base *Base           `json:"base,omitempty"`
	Lock *manifests.Lock `json:"lock"`
	Tables
	// Entries are all the tarball's files after the signature, in their order.
	Entries []Entry `json:"entries"`
	// Parts are the files of a split bundle. The first is described without bundle.json and its signature.
	Parts []manifests.Blob `json:"parts,omitempty"`
}

// Tables map what clients ask for to blobs, which go by their decoded digests.
type Tables struct {
	// Files has "<host>/<path>" for keys, with "?<query>" where the URL has one.
	Files map[string]manifests.Blob `json:"files"`
	// Images has "<registry>/<repository>" for keys.
	Images map[string]Repository `json:"images"`
	// Paths are served below /bundles/<name>/<sequence>/, such as "apt/key.asc". A key that ends
	// in "/index.html" also answers for its directory.
	Paths map[string]manifests.Blob `json:"paths"`
}

// Repository is the content of one image repository.
type Repository struct {
	// Tags maps each tag to the digest of an index or manifest.
	Tags map[string]string `json:"tags"`
	// Manifests maps the digest of each index and manifest to its media type.
	Manifests map[string]string `json:"manifests"`
	// Blobs are the digests of the configs and layers.
	Blobs []string `json:"blobs"`
}

// ID names the bundle within a site: "prod/3".
func (m *Manifest) ID() string { return layout.BundleID(m.Name, m.Sequence) }

// Installer returns the spraycan binary that the bundle carries, whole or as a patch, if it carries one.
func (m *Manifest) Installer() (manifests.Blob, bool) {
	i := slices.IndexFunc(m.Entries, Entry.IsInstaller)
	if i < 0 {
		return manifests.Blob{}, false
	}
	return m.Entries[i].Content(), true
}

// Source returns kubespray's tree, a plain tar, if the bundle has one.
func (m *Manifest) Source() (manifests.Blob, bool) {
	sources := m.Lock.Find(manifests.KindSource)
	if len(sources) == 0 {
		return manifests.Blob{}, false
	}
	return sources[0].Blob, true
}

// Blobs returns all that a site needs to serve the bundle, each once, in order of digest.
func (m *Manifest) Blobs() []manifests.Blob {
	blobs := slices.Grow([]manifests.Blob(nil), len(m.Lock.Artifacts)+len(m.Files)+len(m.Paths))
	for _, artifact := range m.Lock.Artifacts {
		blobs = append(blobs, artifact.Blobs()...)
	}
	for _, addon := range m.Lock.Addons {
		blobs = append(blobs, addon.Blob)
	}
	for _, table := range []map[string]manifests.Blob{m.Files, m.Paths} {
		for _, blob := range table {
			blobs = append(blobs, blob)
		}
	}
	slices.SortFunc(blobs, func(a, b manifests.Blob) int { return strings.Compare(a.Digest, b.Digest) })
	return slices.Compact(blobs)
}

func (m *Manifest) validate() error {
	if m.Format > Format {
		return fmt.Errorf("bundle format %d is newer than this spraycan, which reads up to %d; "+
			"use the spraycan binary inside the bundle", m.Format, Format)
	}
	if m.Format < 1 || m.Lock == nil || m.Name != m.Lock.Name || m.Sequence != m.Lock.Sequence {
		return errors.New("it has no format or no lock, or a name or sequence number that is not its lock's")
	}
	problems := []error{m.Lock.Validate()}
	for _, entry := range m.Entries {
		if err := entry.validate(m.Format); err != nil {
			problems = append(problems, err)
			break // One is enough: there may be millions.
		}
	}
	if slices.ContainsFunc(append(m.Blobs(), m.Parts...), func(b manifests.Blob) bool { return !b.Valid() }) {
		problems = append(problems, errors.New("a path table or part has a malformed digest or size"))
	}
	if len(m.Parts) > maxParts {
		problems = append(problems, fmt.Errorf("it has more than %d parts", maxParts))
	}
	return errors.Join(problems...)
}
