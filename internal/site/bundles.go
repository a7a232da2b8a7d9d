package site

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

// Bundle is an installed bundle.
type Bundle struct {
	*bundle.Manifest
	Installed time.Time
	// Signer is the fingerprint of the key that signed it.
	Signer string
}

// Bundles are in the order in which they were first installed.
type Bundles []*Bundle

// Bundles returns every installed bundle that can be read, and an error for any that cannot.
func (s *Site) Bundles() (Bundles, error) {
	var bundles Bundles
	var problems []error
	for _, r := range s.state.Bundles {
		if b, err := s.read(r); err != nil {
			problems = append(problems, err)
		} else {
			bundles = append(bundles, b)
		}
	}
	return bundles, errors.Join(problems...)
}

// JustInstalled returns the ID of the bundle that [Install] has added to this site, or repaired.
func (s *Site) JustInstalled() string { return s.installed }

// Find returns the bundle "name/3", the newest for "name", and the one installed last for "".
func (s *Site) Find(name string) (*Bundle, error) {
	var found record
	var ids, names []string
	for _, r := range s.state.Bundles {
		if name == "" || name == r.id() || name == r.Name && r.Sequence > found.Sequence {
			found = r
		}
		ids, names = append(ids, r.id()), append(names, r.Name)
	}
	if found.Name == "" {
		return nil, fault.Missing.Errorf("the site in %s has no bundle %q, only %s%s",
			s.dir, name, strings.Join(ids, ", "), text.DidYouMean(name, names))
	}
	return s.read(found)
}

func (s *Site) read(r record) (*Bundle, error) {
	raw, err := s.Store().ReadAll(r.Manifest)
	if err != nil {
		return nil, fmt.Errorf("bundle %s: %w; install it again to repair it", r.id(), err)
	}
	manifest, err := bundle.ParseManifest(raw)
	if err != nil {
		return nil, fmt.Errorf("bundle %s: %w", r.id(), err)
	}
	return &Bundle{manifest, r.Installed, r.Signer}, nil
}

// Get returns the bundle with an ID such as "prod/3", or nil.
func (bs Bundles) Get(id string) *Bundle {
	if i := slices.IndexFunc(bs, func(b *Bundle) bool { return b.ID() == id }); i >= 0 {
		return bs[i]
	}
	return nil
}

// File looks up a key of [bundle.Tables.Files], in the bundle installed last first.
func (bs Bundles) File(key string) (manifests.Blob, bool) {
	for _, b := range slices.Backward(bs) {
		if blob, ok := b.Files[key]; ok {
			return blob, true
		}
	}
	return manifests.Blob{}, false
}

// tag returns the digest that the short paths give for a tag, and the bundle that it comes from.
func (bs Bundles) tag(repository, tag string) (string, *Bundle) {
	for _, b := range slices.Backward(bs) {
		if digest, ok := b.Images[repository].Tags[tag]; ok {
			return digest, b
		}
	}
	return "", nil
}

// hasImage takes a name with no tag to mean any tag.
func (bs Bundles) hasImage(name string) bool {
	image, err := layout.ParseImage(name)
	return err == nil && slices.ContainsFunc(bs, func(b *Bundle) bool {
		repository, known := b.Images[image.Name()]
		return known && (name == image.Name() || repository.Manifests[image.Digest] != "" || repository.Tags[image.Tag] != "")
	})
}

// disagreements lists the tags and URLs whose short paths change when m is installed after bs.
func (bs Bundles) disagreements(m *bundle.Manifest) []string {
	var found []string
	for key, blob := range m.Files {
		for _, b := range slices.Backward(bs) {
			if other, ok := b.Files[key]; ok {
				if other != blob {
					found = append(found, fmt.Sprintf("%s differs from that of %s", key, b.ID()))
				}
				break
			}
		}
	}
	for name, repository := range m.Images {
		for tag, digest := range repository.Tags {
			if other, b := bs.tag(name, tag); b != nil && other != digest {
				found = append(found, fmt.Sprintf("%s:%s differs from that of %s", name, tag, b.ID()))
			}
		}
	}
	slices.Sort(found)
	return found
}
