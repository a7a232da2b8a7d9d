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

// mayOwnVolumes holds for the kinds whose deletion can take claims along.
func mayOwnVolumes(id identity) bool {
	return id.Kind == "StatefulSet" || id.stage() == customResources
}

// mayHoldData holds for the kinds that [Manager.dataAmong] has to look at.
func mayHoldData(id identity) bool {
	return isVolume(id) || mayOwnVolumes(id) || id.Kind == "Secret" || id.Kind == "ConfigMap"
}

// dataAmong returns the objects whose deletion would lose what no manifest can bring back.
func (m *Manager) dataAmong(ctx context.Context, objects []live) (data []identity, err error) {
	var owners map[string]bool
	if slices.ContainsFunc(identitiesOf(objects), mayOwnVolumes) {
		if owners, err = m.volumeOwners(ctx); err != nil {
			return nil, err
		}
	}
	for _, l := range objects {
		id := l.identity()
		// A finalizer means that an operator would tear down what the resource stands for, such as a Ceph pool.
		isTornDown := id.stage() == customResources && len(l.Metadata.Finalizers) > 0
		if isVolume(id) || owners[l.Metadata.UID] || isTornDown || l.isFilledByOthers() {
			data = append(data, id)
		}
	}
	return data, nil
}

// volumeOwners returns the UIDs of the objects with which Kubernetes would delete volume claims.
func (m *Manager) volumeOwners(ctx context.Context) (map[string]bool, error) {
	owners := map[string]bool{}
	for _, resource := range []string{"persistentvolumeclaims", "statefulsets.apps"} {
		found, err := m.get(ctx, nil, resource, "--all-namespaces")
		if err != nil {
			return nil, err
		}
		for _, l := range found {
			if !isVolume(l.identity()) && !owners[l.Metadata.UID] && !l.deletesItsClaims() {
				continue
			}
			owners[l.Metadata.UID] = true
			for _, owner := range l.Metadata.OwnerReferences {
				// A pod's own claim is an ephemeral volume.
				owners[owner.UID] = owner.Kind != "Pod"
			}
		}
	}
	return owners, nil
}

// deletesItsClaims is for a StatefulSet.
func (l live) deletesItsClaims() bool {
	var spec struct {
		PersistentVolumeClaimRetentionPolicy struct{ WhenDeleted string }
		VolumeClaimTemplates                 []struct{}
	}
	_ = json.Unmarshal(l.Spec, &spec) // What is absent stays zero.
	return spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted == "Delete" && len(spec.VolumeClaimTemplates) > 0
}

// isFilledByOthers holds for a Secret or ConfigMap with content that came from no addon.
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
