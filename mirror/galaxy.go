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
	earlier := m.options.Earlier
	if m.options.Offline && (earlier == nil || earlier.Sets[galaxy.name] != galaxy.request()) {
		return nil, fmt.Errorf("the Galaxy content is %w", ErrOffline)
	}
	var lock manifests.Lock
	err = m.lockSet(ctx, galaxy, &lock)
	return lock.Artifacts, err
}
