package site

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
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

// Find returns the bundle "name/3", the newest for "name", and the one installed last for "".
func (s *Site) Find(name string) (*Bundle, error) {
	var found record
	var ids, names []string
	for _, r := range s.state.Bundles {
		isNewerOfName := name == r.Name && r.Sequence > found.Sequence
		if name == "" || name == r.id() || isNewerOfName {
			found = r
		}
		ids = append(ids, r.id())
		names = append(names, r.Name)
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
	return &Bundle{Manifest: manifest, Installed: r.Installed, Signer: r.Signer}, nil
}

// Get returns the bundle with an ID such as "prod/3", or nil.
func (bs Bundles) Get(id string) *Bundle {
	for _, b := range bs {
		if b.ID() == id {
			return b
		}
	}
	return nil
}

// File looks up a key of [bundle.Tables.Files], in the bundle installed last first.
func (bs Bundles) File(key string) (manifests.Blob, bool) {
	b := bs.lastWithFile(key)
	if b == nil {
		return manifests.Blob{}, false
	}
	return b.Files[key], true
}

// lastWithFile returns the bundle that the short paths take a file from, or nil.
func (bs Bundles) lastWithFile(key string) *Bundle {
	for _, b := range slices.Backward(bs) {
		if _, ok := b.Files[key]; ok {
			return b
		}
	}
	return nil
}

// lastWithTag returns the bundle that the short paths take a tag from, or nil.
func (bs Bundles) lastWithTag(repository, tag string) *Bundle {
	for _, b := range slices.Backward(bs) {
		if _, ok := b.Images[repository].Tags[tag]; ok {
			return b
		}
	}
	return nil
}
