// Package addon applies a bundle's addons to a cluster, and removes them. It reads only the site's
// store, and runs kubectl, helm and Ansible.
//
// What is applied is recorded in the cluster itself, in a ConfigMap for each addon.
package addon

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

// unpacked is an addon of a bundle, in a directory.
type unpacked struct {
	addons.Addon
	blob manifests.Blob
	dir  string
	// own is set by takeValues.
	own ownValues
}

func (m *Manager) unpack(locked manifests.LockedAddon) (*unpacked, error) {
	dir, err := os.MkdirTemp(m.scratch, locked.Name+"-")
	if err != nil {
		return nil, err
	}
	a := &unpacked{blob: locked.Blob, dir: dir}
	extract := func(r io.Reader) error { return fileio.ExtractTar(r, dir) }
	if err := m.Site.Store().Read(locked.Blob, extract); err != nil {
		return nil, fmt.Errorf("addon %s: %w", locked.Name, err)
	}
	data, err := os.ReadFile(filepath.Join(dir, addons.SettledFile))
	if err != nil {
		return nil, fmt.Errorf("addon %s: %w", locked.Name, err)
	}
	return a, json.Unmarshal(data, &a.Addon)
}

// unpackNamed unpacks addons of the bundle with all that they require, in order. With no name it takes all.
func (m *Manager) unpackNamed(names []string) ([]*unpacked, error) {
	known := ChosenOf(m.Bundle.Lock, nil)
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fault.Missing.Errorf("bundle %s has no addon %q%s\n"+
				"see `spraycan addon list`, or add it to the spec's addons and build again",
				m.Bundle.ID(), name, text.DidYouMean(name, known))
		}
	}
	var chosen []*unpacked
	for _, locked := range slices.Backward(m.Bundle.Lock.Addons) {
		if len(names) > 0 && !slices.Contains(names, locked.Name) {
			continue
		}
		a, err := m.unpack(locked)
		if err != nil {
			return nil, err
		}
		chosen = slices.Insert(chosen, 0, a)
		if len(names) > 0 {
			names = slices.Concat(names, a.Requires)
		}
	}
	return chosen, nil
}

// artifact finds a file or chart of the bundle.
func (m *Manager) artifact(kind manifests.Kind, ref string) (manifests.Blob, error) {
	for _, artifact := range m.Bundle.Lock.Find(kind) {
		if artifact.Ref == ref {
			return artifact.Blob, nil
		}
	}
	return manifests.Blob{}, fault.Missing.Errorf("bundle %s lacks the %s %s; "+
		"take it out of the spec's exclude or external, and build again", m.Bundle.ID(), kind, ref)
}

// manifest returns a file of the addon's directory, or the bundle's copy of a URL.
func (m *Manager) manifest(a *unpacked, name string) ([]byte, error) {
	if !strings.Contains(name, "://") {
		return os.ReadFile(filepath.Join(a.dir, name))
	}
	blob, err := m.artifact(manifests.KindFile, name)
	if err != nil {
		return nil, err
	}
	return m.Site.Store().ReadAll(blob)
}

// findApplied unpacks the addon that a record was made from, if any installed bundle still has it.
func (m *Manager) findApplied(r *record) (*unpacked, error) {
	bundles, _ := m.Site.Bundles() // One that is damaged has nothing to offer.
	for _, bundle := range append(site.Bundles{m.Bundle}, bundles...) {
		for _, locked := range bundle.Lock.Addons {
			if locked.Digest == r.Source {
				return m.unpack(locked)
			}
		}
	}
	return nil, nil
}
