package addon

import (
	"cmp"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/manifests"
)

// hasOther reports whether the cluster has an addon with other content than the bundle's.
func (m *Manager) hasOther(a *unpacked) bool {
	r := m.records[a.Name]
	if r == nil || r.Removed {
		return false
	}
	return r.Source != a.blob.Digest || r.Content != "" && r.Content != digestOf(m.content(a))
}

// hasNewer reports whether applying an addon would take the cluster back. Bundles of one name go by their
// numbers, so a later one can lower a version on purpose. Others go by the addon's version.
func (m *Manager) hasNewer(a *unpacked) bool {
	if !m.hasOther(a) {
		return false
	}
	r := m.records[a.Name]
	if name, sequence, _ := layout.ParseBundleID(m.origin(r)); name == m.Bundle.Lock.Name {
		return sequence > m.Bundle.Lock.Sequence
	}
	applied, appliedErr := semver.NewVersion(r.Version)
	offered, offeredErr := semver.NewVersion(a.Version)
	return appliedErr == nil && offeredErr == nil && applied.GreaterThan(offered)
}

// origin returns the bundle that an addon came from. If its record does not say, that is the first
// installed one that has it.
func (m *Manager) origin(r *record) string {
	if r.Bundle != "" {
		return r.Bundle
	}
	bundles, _ := m.Site.Bundles() // One that is damaged tells nothing.
	for _, bundle := range bundles {
		if slices.ContainsFunc(bundle.Lock.Addons, func(a manifests.LockedAddon) bool { return a.Digest == r.Source }) {
			return bundle.ID()
		}
	}
	return ""
}

// leaveNewer returns the result for an addon that stays as the cluster has it.
func (m *Manager) leaveNewer(a *unpacked) Result {
	r := m.records[a.Name]
	m.Log.Warnf("addon %s is left alone, as the cluster has a newer one than %s, from %q; "+
		"to go back, run `spraycan addon apply` with --allow-older",
		a.Name, m.Bundle.ID(), cmp.Or(m.origin(r), r.Version))
	result := r.result(stateNewer)
	result.fromElsewhere = true
	return result
}
