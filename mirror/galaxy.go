package mirror

import (
	"context"
	"fmt"

	"github.com/spraycan/spraycan/manifests"
)

// Galaxy returns the roles and collections that [Mirror.Lock] would pin, for a plan to look inside.
func (m *Mirror) Galaxy(ctx context.Context) ([]manifests.Artifact, error) {
	if m.spec.Galaxy == "" {
		return nil, nil
	}
	sets, _, err := m.sets(Wants{})
	if err != nil {
		return nil, err
	}
	galaxy := sets[len(sets)-1]
	m.obtained.Delete(resolvedSet(galaxy.name)) // A plan that is made again may follow damage in the cache.
	if m.options.Offline && !m.staysPinned(galaxy) {
		return nil, fmt.Errorf("the Galaxy content is %w", ErrOffline)
	}
	var lock manifests.Lock
	if err := m.lockSet(ctx, galaxy, &lock); err != nil {
		return nil, err
	}
	m.obtained.Store(resolvedSet(galaxy.name), lock.Artifacts)
	return lock.Artifacts, nil
}

// resolvedSet is the key under which a plan leaves a set's artifacts, so that the lock pins those very ones.
type resolvedSet string
