package addon

import (
	"context"
	"slices"

	"github.com/spraycan/spraycan/internal/sorted"
)

// ownerReference names an object with which Kubernetes deletes another.
type ownerReference struct {
	APIVersion, Kind, Name, UID string
	Controller                  bool
}

// objectsByUID holds objects of the cluster.
type objectsByUID map[string]live

// withOwners returns some objects with their owners, and the owners of those. It leaves out an owner
// that is gone, and does not ask the cluster for one that is among the known objects.
func (m *Manager) withOwners(ctx context.Context, objects, known []live) (objectsByUID, error) {
	fetched := objectsByUID{}
	for _, l := range slices.Concat(known, objects) {
		fetched[l.Metadata.UID] = l
	}
	all := objectsByUID{}
	for len(objects) > 0 {
		var wanted []string
		var missing []identity
		for _, l := range objects {
			all[l.Metadata.UID] = l
			for _, owner := range l.Metadata.OwnerReferences {
				wanted = append(wanted, owner.UID)
				if _, ok := fetched[owner.UID]; !ok {
					id := newIdentity(owner.APIVersion, owner.Kind, l.Metadata.Namespace, owner.Name)
					missing = append(missing, id)
				}
			}
		}
		found, err := m.lookUpWhole(ctx, missing)
		if err != nil {
			return nil, err
		}
		for _, l := range found {
			fetched[l.Metadata.UID] = l
		}
		objects = nil
		for _, uid := range sorted.Set(wanted) {
			owner, exists := fetched[uid]
			_, seen := all[uid]
			if exists && !seen {
				objects = append(objects, owner)
			}
		}
	}
	return all, nil
}
