package bundle

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/bundle/internal/gzpatch"
	"github.com/spraycan/spraycan/manifests"
)

// Entry is one file of the tarball, with the digest and size of its stored bytes.
type Entry struct {
	Name string `json:"name"`
	manifests.Blob
	Encoding string `json:"encoding"` // "none", "zstd", "patch" or "rebuild"
	// Decoded is the content, unless Encoding is "none".
	Decoded manifests.Blob `json:"decoded,omitzero"`
	// Base is the blob that a "patch" applies to.
	Base manifests.Blob `json:"base,omitzero"`
	// Sources are the blobs that a "rebuild" copies from: the site's, or the content of earlier entries.
	Sources []Source `json:"sources,omitempty"`
}

// Source is a blob that a patch copies from.
type Source struct {
	manifests.Blob
	// Unpacked is the size of its text, if it is read as gzip.
	Unpacked int64 `json:"unpacked,omitempty"`
}

const (
	encodingNone = "none"
	encodingZstd = "zstd"
	// Both of these are patches. The first is only read, in bundles of format 1.
	encodingPatch   = "patch"
	encodingRebuild = "rebuild"
)

// IsPatch reports whether the entry's content can be had only together with its bases.
func (e Entry) IsPatch() bool { return e.Encoding == encodingPatch || e.Encoding == encodingRebuild }

// IsInstaller reports whether the entry's content is the spraycan binary.
func (e Entry) IsInstaller() bool { return e.Name == installerName || e.Name == installerPatchName }

// ReadsPatches reports whether the spraycan binary at a path opens a delta with patches. One that does knows
// their names. A bundle's version cannot tell, as that is the builder's even with an older --installer.
func ReadsPatches(binaryPath string) bool {
	binary, _ := os.ReadFile(binaryPath) // A binary that cannot be read opens nothing.
	return bytes.Contains(binary, []byte(installerPatchName))
}

// Bases returns the blobs that a patch applies to.
func (e Entry) Bases() (bases []manifests.Blob) {
	if e.Encoding == encodingPatch {
		return []manifests.Blob{e.Base}
	}
	for _, source := range e.Sources {
		bases = append(bases, source.Blob)
	}
	return bases
}

// Scratch returns the disk space that applying a patch takes for a while, besides its result.
func (e Entry) Scratch() (size int64) {
	for _, source := range e.Sources {
		size += 2 * source.Unpacked
	}
	return size
}

func (e Entry) validate(format int) error {
	isRebuild := e.Encoding == encodingRebuild && format >= rebuildFormat
	isMalformed := func(base manifests.Blob) bool { return !base.Valid() }
	isBomb := func(source Source) bool { return !gzpatch.CanUnpack(source.Size, source.Unpacked) }
	switch {
	case !isRebuild && !slices.Contains([]string{encodingNone, encodingZstd, encodingPatch}, e.Encoding):
		return fmt.Errorf("entry %q has the unknown encoding %q", e.Name, e.Encoding)
	case !e.Valid() || !e.Content().Valid() || slices.ContainsFunc(e.Bases(), isMalformed):
		return fmt.Errorf("entry %q has a malformed digest or size", e.Name)
	case isRebuild != (len(e.Sources) > 0) || len(e.Sources) > maxSources:
		return fmt.Errorf("entry %q has %d sources; a rebuild has 1 to %d, and others have none",
			e.Name, len(e.Sources), maxSources)
	case slices.ContainsFunc(e.Sources, isBomb):
		return fmt.Errorf("entry %q has a source that unpacks past the limit of 256 MiB and 200 times its size", e.Name)
	}
	return nil
}

// Content returns the digest and size of the entry once decoded.
func (e Entry) Content() manifests.Blob {
	if e.Encoding == encodingNone {
		return e.Blob
	}
	return e.Decoded
}

func blobName(blob manifests.Blob) string {
	return path.Join("blobs", strings.Replace(blob.Digest, ":", "/", 1))
}
