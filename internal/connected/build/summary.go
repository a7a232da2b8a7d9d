package build

import (
	"fmt"
	"strings"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
)

// Summary is what `lock` and `build` report.
type Summary struct {
	// Bundle is the ID, such as "prod/3".
	Bundle   string `json:"bundle"`
	Name     string `json:"name"`
	Sequence int    `json:"sequence"`
	// Size and Digest of a bundle are those of its files together. For a lock, Size is that of all
	// that it pins, and Digest is the one by which a site knows the lock.
	Size   int64  `json:"size"`
	Digest string `json:"digest"`
	// Files are the lock, or the bundle or its parts.
	Files []string `json:"files"`
	// Counts are the artifacts of each kind.
	Counts ui.Counts `json:"counts"`
	Delta  *Delta    `json:"delta,omitempty"`
}

// Delta says how much of its content a delta bundle carries.
type Delta struct {
	// Base has the IDs of the bundles that it was built on.
	Base []string `json:"base"`
	// Of all Blobs, it has Carried, and of those Patches as patches.
	Blobs   int `json:"blobs"`
	Carried int `json:"carried"`
	Patches int `json:"patches"`
	// Installer is set if it carries the spraycan binary.
	Installer bool `json:"installer"`
}

func summarize(lock *manifests.Lock) Summary {
	return Summary{
		Bundle:   layout.BundleID(lock.Name, lock.Sequence),
		Name:     lock.Name,
		Sequence: lock.Sequence,
		Counts:   ui.CountKinds(lock),
	}
}

// LockSummary is the Summary of a lock.
type LockSummary struct{ Summary }

// SummarizeLock describes the lock at path.
func SummarizeLock(path string, lock *manifests.Lock) LockSummary {
	s := summarize(lock)
	s.Size = manifests.Compare(nil, lock).Total
	s.Digest = lock.Digest()
	s.Files = []string{path}
	return LockSummary{s}
}

// Report is the summary as lines of text.
func (s LockSummary) Report() string {
	return fmt.Sprintf("%s pins %s: %s\n%s in all, before compression\n",
		s.Files[0], s.Bundle, s.Counts, text.Size(s.Size))
}

// Summary describes the bundle.
func (b *Built) Summary() Summary {
	s := summarize(b.Manifest.Lock)
	s.Size = b.Size
	s.Digest = b.Digest
	s.Files = b.Files
	if b.Manifest.Base != nil {
		s.Delta = deltaOf(b.Manifest)
	}
	return s
}

func deltaOf(m *bundle.Manifest) *Delta {
	delta := &Delta{Base: append([]string{}, m.Base.Bundles...), Blobs: len(m.Blobs()), Carried: len(m.Entries)}
	for _, entry := range m.Entries {
		if entry.IsPatch() && !entry.IsInstaller() {
			delta.Patches++
		}
	}
	_, delta.Installer = m.Installer()
	if delta.Installer {
		delta.Carried--
	}
	return delta
}

// Report is the Summary as lines of text.
func (b *Built) Report() string {
	s := b.Summary()
	var report strings.Builder
	fmt.Fprintf(&report, "%s holds %s: %s\n", s.Files[0], b.Manifest.Describe(), s.Counts)
	fmt.Fprintf(&report, "%s, %s\n", text.Size(s.Size), s.Digest)
	if delta := s.Delta; delta != nil {
		binary := "without"
		if delta.Installer {
			binary = "with"
		}
		fmt.Fprintf(&report, "carries %d of its %d blobs, %d as patches, %s the spraycan binary\n",
			delta.Carried, delta.Blobs, delta.Patches, binary)
	}
	if count := len(s.Files); count > 1 {
		fmt.Fprintf(&report, "in %d parts, up to %s; the size and digest are those of all together\n",
			count, s.Files[count-1])
	}
	return report.String()
}
