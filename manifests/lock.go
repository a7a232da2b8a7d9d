package manifests

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/bigjson"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/text"
)

// LockFormat is the version of the lock format that this package writes.
const LockFormat = 1

const maxLockSize = 128 << 20

// Origin says what asks for an artifact.
type Origin string

// The origins. Where several apply, an artifact has the first.
const (
	OriginDownloads  Origin = "downloads" // kubespray's download loop, with kubeadm's images
	OriginRole       Origin = "role"      // a role, outside that loop
	OriginAddon      Origin = "addon"
	OriginController Origin = "controller"
	OriginExtra      Origin = "extra"
)

// Compare orders origins so that the one which an artifact takes, where several apply, comes first.
func (o Origin) Compare(other Origin) int {
	order := []Origin{OriginDownloads, OriginRole, OriginAddon, OriginController, OriginExtra}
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
}

// Compare orders needs by kind, ref and platforms.
func (n Need) Compare(other Need) int {
	return cmp.Or(cmp.Compare(n.Kind, other.Kind), cmp.Compare(n.Ref, other.Ref), slices.Compare(n.Platforms, other.Platforms))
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
}

// Part is a piece of an image or chart.
type Part struct {
	Blob
	MediaType string `json:"mediaType"`
	// Manifest tells a manifest or index from a config or layer.
	Manifest bool `json:"manifest,omitempty"`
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

// Lock pins everything that a spec asks for. It has no date and no local path, so the same
// inputs give the same lock anywhere.
type Lock struct {
	Format int    `json:"format"`
	Name   string `json:"name"`
	// Sequence starts at 1 and grows whenever the lock changes.
	Sequence  int    `json:"sequence"`
	Kubespray string `json:"kubespray,omitempty"` // the version
	Vars      Vars   `json:"vars,omitempty"`
	Nodes     []Node `json:"nodes,omitempty"`
	Site      Site   `json:"site"`
	// Python is the controller's interpreter, "3.12" or "system-3.11", and empty without a controller.
	Python string `json:"python,omitempty"`
	// Addons are in the order in which they are applied.
	Addons []LockedAddon `json:"addons,omitempty"`
	Policy
	// Installer is the digest of the spraycan binary last packed with this lock. It is a note,
	// and changes neither Sequence nor Equal.
	Installer string `json:"installer,omitempty"`
	// Sets has, for each group of artifacts that is resolved as a whole (one platform's packages,
	// the wheels), a digest of what was asked for. While that holds, the group does not move.
	Sets map[string]string `json:"sets,omitempty"`
	// Gaps has the IDs of the gaps that were found while a set or a file was pinned, by its name or URL.
	// What stays pinned is not looked at again, so these bring its gaps back when a waiver is removed.
	Gaps      map[string][]string `json:"gaps,omitempty"`
	Artifacts []Artifact          `json:"artifacts"`
}

// Find returns the artifacts of one kind.
func (l *Lock) Find(kind Kind) []Artifact { return slices.AppendSeq(l.Artifacts[:0:0], l.All(kind)) }

// All is Find without a copy.
func (l *Lock) All(kind Kind) iter.Seq[Artifact] {
	return func(yield func(Artifact) bool) {
		for _, artifact := range l.Artifacts {
			if artifact.Kind == kind && !yield(artifact) {
				return
			}
		}
	}
}

// Write writes the lock's file.
func (l *Lock) Write(w io.Writer) error {
	if err := bigjson.Write(w, l, bigjson.Style{Indent: "  "}); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

// Marshal returns the lock's file.
func (l *Lock) Marshal() []byte {
	var out bytes.Buffer
	_ = l.Write(&out) // strings and numbers always encode
	return out.Bytes()
}

// Validate checks what other code relies on: the format, a name fit for a path, the digests and the kinds.
func (l *Lock) Validate() error {
	if l.Format > LockFormat {
		return fmt.Errorf("lock format %d is newer than this spraycan, which reads up to %d; use a newer spraycan", l.Format, LockFormat)
	}
	if l.Format < 1 || l.Sequence < 1 {
		return errors.New("not a spraycan lock: it has no format or no sequence number")
	}
	problems := []error{checkName(l.Name)}
	for _, artifact := range l.Artifacts {
		if slices.ContainsFunc(artifact.Blobs(), func(b Blob) bool { return !b.Valid() }) {
			problems = append(problems, fmt.Errorf("%s has a malformed digest or size", artifact.Ref))
			break // There may be no end of them.
		}
	}
	problems = append(problems, l.checkKinds())
	for _, addon := range l.Addons {
		if checkName(addon.Name) != nil || !addon.Valid() {
			problems = append(problems, fmt.Errorf("addon %q has a malformed name, digest or size", addon.Name))
			break
		}
	}
	return errors.Join(problems...)
}

// checkKinds reports the first artifact of an unknown kind.
func (l *Lock) checkKinds() error {
	for i := range l.Artifacts {
		artifact := &l.Artifacts[i]
		if err := artifact.Kind.Check(); err != nil {
			return fmt.Errorf("%s: %w", artifact.Ref, err)
		}
	}
	return nil
}

// LoadLock reads a lock file of at most 128 MiB.
func LoadLock(path string) (*Lock, error) {
	data, err := text.ReadFile(path, maxLockSize)
	if err != nil {
		return nil, err
	}
	lock, err := parseLock(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return lock, nil
}

// ReadLock is [LoadLock] for a stream.
func ReadLock(r io.Reader) (*Lock, error) {
	data, err := text.Read(r, maxLockSize)
	if err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	return parseLock(data)
}

func parseLock(data []byte) (*Lock, error) {
	var lock Lock
	// A newer format may not decode, and should still be refused by name.
	if err := bigjson.Unmarshal(data, &lock); err != nil && lock.Format <= LockFormat {
		return nil, fault.Usage.Errorf("not a spraycan lock: %w", err)
	}
	if err := lock.Validate(); err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	return &lock, nil
}
