package addon

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
)

// volumeKinds are data by their nature. Each is a kind and its group.
var volumeKinds = []string{
	"PersistentVolumeClaim.",
	"PersistentVolume.",
	"VolumeSnapshot.snapshot.storage.k8s.io",
	"VolumeSnapshotContent.snapshot.storage.k8s.io",
	"VolumeGroupSnapshot.groupsnapshot.storage.k8s.io",
	"VolumeGroupSnapshotContent.groupsnapshot.storage.k8s.io",
}

func isVolume(id identity) bool { return slices.Contains(volumeKinds, id.Kind+"."+id.group()) }

// dataAmong returns the objects whose deletion would lose what no manifest can bring back.
func (m *Manager) dataAmong(ctx context.Context, objects []live) ([]identity, error) {
	if len(objects) == 0 {
		return nil, nil
	}
	volumes, err := m.volumes(ctx)
	if err != nil {
		return nil, err
	}
	holders, err := m.withOwners(ctx, slices.Concat(volumes, where(objects, live.holdsData)), objects)
	if err != nil {
		return nil, err
	}
	return identitiesOf(where(objects, holders.has)), nil
}

func (all objectsByUID) has(l live) bool {
	_, ok := all[l.Metadata.UID]
	return ok
}

// holdsData reports whether the object itself is data. Its owners count as data too.
func (l live) holdsData() bool {
	id := l.identity()
	// A finalizer means that an operator would tear down what the resource stands for, such as a Ceph pool.
	isTornDown := id.stage() == customResources && len(l.Metadata.Finalizers) > 0
	return isVolume(id) || isTornDown || l.isFilledByOthers()
}

// volumes returns the cluster's volumes and claims, and the StatefulSets that delete their claims.
func (m *Manager) volumes(ctx context.Context) ([]live, error) {
	found, err := m.get(ctx, nil, "persistentvolumeclaims,persistentvolumes,statefulsets.apps", "--all-namespaces")
	return where(found, func(l live) bool { return l.isLastingVolume() || l.deletesItsClaims() }), err
}

// isLastingVolume is false for the claim of an ephemeral volume, which belongs to its pod.
func (l live) isLastingVolume() bool {
	isPod := func(owner ownerReference) bool { return owner.Kind == "Pod" && owner.Controller }
	return isVolume(l.identity()) && !slices.ContainsFunc(l.Metadata.OwnerReferences, isPod)
}

// volumesWithOwners returns the volumes, and every object with which Kubernetes would delete one.
func (m *Manager) volumesWithOwners(ctx context.Context, known []live) (objectsByUID, error) {
	volumes, err := m.volumes(ctx)
	if err != nil {
		return nil, err
	}
	return m.withOwners(ctx, volumes, known)
}

// deletesItsClaims reports whether this is a StatefulSet whose claims are deleted with it.
func (l live) deletesItsClaims() bool {
	var spec struct {
		PersistentVolumeClaimRetentionPolicy struct{ WhenDeleted string }
		VolumeClaimTemplates                 []struct{}
	}
	_ = json.Unmarshal(l.Spec, &spec) // What is absent stays zero.
	return spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted == "Delete" && len(spec.VolumeClaimTemplates) > 0
}

// isFilledByOthers reports whether this is a Secret or ConfigMap with content that came from no addon.
func (l live) isFilledByOthers() bool {
	if l.APIVersion != "v1" || l.Kind != "Secret" && l.Kind != "ConfigMap" || l.isAccountToken() {
		return false
	}
	// An old cluster does not tell who wrote what.
	if len(l.Metadata.ManagedFields) == 0 {
		return l.Kind == "Secret" && len(l.Data) > 0
	}
	for _, writer := range l.Metadata.ManagedFields {
		if writer.Manager == "helm" || strings.HasPrefix(writer.Manager, fieldManagerPrefix) {
			continue
		}
		for _, field := range []string{"f:data", "f:stringData", "f:binaryData"} {
			if writer.FieldsV1[field] != nil {
				return true
			}
		}
	}
	return false
}

func (l live) isAccountToken() bool {
	return l.Kind == "Secret" && l.Metadata.Annotations["kubernetes.io/service-account.name"] != ""
}
