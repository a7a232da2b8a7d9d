package mirror

import (
	"context"
	"slices"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/galaxy"
)

// planGalaxy returns the spec's roles and collections, and the way to read those on this machine.
func (m *Mirror) planGalaxy() (set, galaxy.Disk, error) {
	requirements := m.spec.Path(m.spec.Galaxy)
	disk := galaxy.Disk{Screen: m.screen}
	if m.options.Earlier != nil {
		disk.AsPinned = disk.KeepsPin(requirements, func(needs []manifests.Need) bool {
			return m.staysPinned(set{name: galaxySet, needs: needs})
		})
	}
	needs, err := disk.Plan(requirements)
	if err != nil {
		return set{}, disk, err
	}
	found, err := galaxy.Gaps(requirements)
	m.client.Gaps.Add(found...)
	resolve := func(ctx context.Context, client *fetch.Client) ([]manifests.Artifact, error) {
		hasToken := slices.ContainsFunc(needs, func(need manifests.Need) bool { return m.screen.URL(need) != nil })
		if hasToken || m.screen.Withheld() { // No lock will be written, and the secret is not to be cached.
			return nil, nil
		}
		return disk.Lock(ctx, client, requirements)
	}
	return set{name: galaxySet, needs: needs, resolve: resolve}, disk, err
}

func (m *Mirror) fetchGalaxy(ctx context.Context, artifact manifests.Artifact) error {
	_, disk, err := m.planGalaxy()
	if err != nil {
		return err
	}
	return disk.Fetch(ctx, m.client, m.spec.Path(m.spec.Galaxy), artifact)
}
