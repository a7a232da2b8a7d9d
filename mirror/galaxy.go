package mirror

import (
	"context"
	"fmt"
	"slices"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/galaxy"
)

const galaxySet = "galaxy"

// galaxyResolver handles the roles and collections of the spec's requirements file.
type galaxyResolver struct{ m *Mirror }

func (r galaxyResolver) Sets(Wants) ([]set, error) {
	if r.m.spec.Galaxy == "" {
		return nil, nil
	}
	content, _, err := r.m.planGalaxy()
	return []set{content}, err
}

func (r galaxyResolver) Fetch(ctx context.Context, artifact manifests.Artifact, _ []manifests.Part) error {
	_, disk, err := r.m.planGalaxy()
	if err != nil {
		return err
	}
	return disk.Fetch(ctx, r.m.client, r.m.spec.Path(r.m.spec.Galaxy), artifact)
}

func (r galaxyResolver) Index(content []manifests.Artifact, _ bundle.IndexSigner) (map[string]manifests.Blob, error) {
	return galaxy.Index(content, r.m.client.Cache)
}

var errPinnedSecret = fault.Usage.Errorf(
	"galaxy: the lock pins a file that holds a secret; run `spraycan lock`, or waive it as shown above")

// planGalaxy returns the spec's roles and collections, and the way to read those on this machine.
func (m *Mirror) planGalaxy() (set, galaxy.Disk, error) {
	requirements := m.spec.Path(m.spec.Galaxy)
	disk := galaxy.Disk{Screen: m.screen}
	if m.options.Earlier != nil {
		keeps, leaks := disk.KeepsPin(requirements, func(needs []manifests.Need) bool {
			return m.staysPinned(set{name: galaxySet, needs: needs})
		})
		if leaks && m.options.Frozen {
			return set{}, disk, errPinnedSecret
		}
		disk.AsPinned = keeps
	}
	before := m.screen.Withheld()
	needs, err := disk.Plan(requirements)
	hasSecret := m.screen.Withheld() > before
	if err != nil {
		return set{}, disk, err
	}
	found, err := galaxy.Gaps(requirements)
	m.client.Gaps.Add(found...)
	resolve := func(ctx context.Context, client *fetch.Client) ([]manifests.Artifact, error) {
		hasToken := slices.ContainsFunc(needs, func(need manifests.Need) bool { return m.screen.URL(need) != nil })
		if hasToken || hasSecret { // No lock will be written, and the secret is not to be cached.
			return nil, nil
		}
		return disk.Lock(ctx, client, requirements)
	}
	return set{name: galaxySet, needs: needs, resolve: resolve}, disk, err
}

// Galaxy returns the roles and collections for a plan to look inside. [Mirror.Lock] then pins those very ones.
func (m *Mirror) Galaxy(ctx context.Context) ([]manifests.Artifact, error) {
	if m.spec.Galaxy == "" {
		return nil, nil
	}
	content, _, err := m.planGalaxy()
	if err != nil {
		return nil, err
	}
	m.planned.Delete(content.name) // A plan that is made again may follow damage in the cache.
	if m.options.Offline && !m.staysPinned(content) {
		return nil, fmt.Errorf("the Galaxy content is %w", ErrOffline)
	}
	var lock manifests.Lock
	if err := m.lockSet(ctx, content, &lock); err != nil {
		return nil, err
	}
	if m.staysPinned(content) {
		if err := m.screenPinnedGalaxy(ctx, lock.Artifacts); err != nil {
			return nil, err
		}
	}
	m.planned.Store(content.name, lock.Artifacts)
	return lock.Artifacts, nil
}

// screenPinnedGalaxy searches the roles and collections that stay pinned. Offline it skips those not in the cache.
func (m *Mirror) screenPinnedGalaxy(ctx context.Context, artifacts []manifests.Artifact) error {
	disk := galaxy.Disk{Screen: m.screen}
	return fetch.Each(ctx, artifacts, func(_ int, artifact manifests.Artifact) error {
		if m.options.Offline && !m.client.Cache.Has(artifact.Blob) {
			return nil
		}
		return disk.ScreenPinned(ctx, m.client, m.spec.Path(m.spec.Galaxy), artifact)
	})
}
