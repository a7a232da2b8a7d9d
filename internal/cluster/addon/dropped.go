package addon

import (
	"context"
	"slices"
)

// dropped are the objects that an earlier version of the addon had, and this one's manifests lack.
func (a *application) dropped() []identity { return without(a.before.Objects, a.after.Objects) }

func (a *application) droppedReleases() []release {
	return where(a.before.Releases, func(r release) bool { return !slices.Contains(a.after.Releases, r) })
}

// pruneSteps delete what the addon no longer has. What is to stay of that goes into the new record.
func (a *application) pruneSteps(ctx context.Context) ([]step, error) {
	m := a.m
	old := record{Name: a.Name, Objects: a.dropped(), Releases: a.droppedReleases()}
	if len(old.Objects) == 0 && len(old.Releases) == 0 {
		return nil, nil
	}
	var inCharts []identity
	for _, r := range a.after.Releases {
		objects, err := m.releaseObjects(ctx, r, 0)
		if err != nil {
			return nil, err
		}
		inCharts = append(inCharts, identities(objects)...)
	}
	old.Objects = without(old.Objects, inCharts)
	ids, _, err := m.objectsOfAddons(ctx, old)
	if err != nil {
		return nil, err
	}
	existing, err := m.lookUpWhole(ctx, ids)
	if err != nil {
		return nil, err
	}
	data, err := m.dataAmong(ctx, existing)
	if err != nil {
		return nil, err
	}
	// Deleting a namespace or a CRD takes what users keep in it, so only a removal does.
	keep := where(identitiesOf(existing), func(id identity) bool {
		return id.stage() == definitions || !m.DeleteData && (id.in(data) || id.in(a.before.Kept))
	})
	// What has moved to the manifests or to another chart is not to go with its old release.
	moved := among(identitiesOf(existing), slices.Concat(inCharts, a.after.Objects))
	a.after.Kept = without(keep, moved)
	a.after.Objects = append(a.after.Objects, a.after.Kept...)
	return m.uninstallSteps(old, slices.Concat(keep, moved)), nil
}
