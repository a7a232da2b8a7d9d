package addon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// live is an object as the cluster has it.
type live struct {
	APIVersion, Kind string
	Metadata         struct {
		Name, Namespace, UID, ResourceVersion string
		Generation                            int
		DeletionTimestamp                     string
		Labels, Annotations                   map[string]string
		Finalizers                            []string
		OwnerReferences                       []ownerReference
		ManagedFields                         []struct {
			Manager  string
			FieldsV1 map[string]json.RawMessage
		}
	}
	// These have another shape in each kind.
	Spec, Status, Data json.RawMessage
}

func (l live) identity() identity {
	id := identity{APIVersion: l.APIVersion, Kind: l.Kind}
	id.Metadata.Name, id.Metadata.Namespace = l.Metadata.Name, l.Metadata.Namespace
	return id
}

func identitiesOf(objects []live) (ids []identity) {
	for _, l := range objects {
		ids = append(ids, l.identity())
	}
	return ids
}

// revision changes with the object, but not with its status.
func (l live) revision() string {
	if l.Metadata.Generation > 0 {
		return fmt.Sprint(l.Metadata.UID, " ", l.Metadata.Generation)
	}
	return l.Metadata.UID + " " + l.Metadata.ResourceVersion
}

type workloadSpec struct {
	Replicas       int
	UpdateStrategy struct {
		Type          string
		RollingUpdate struct{ Partition int }
	}
}

type condition struct{ Type, Status, Message string }

type workloadStatus struct {
	ObservedGeneration                                              int
	Replicas, UpdatedReplicas, AvailableReplicas, ReadyReplicas     int
	DesiredNumberScheduled, UpdatedNumberScheduled, NumberAvailable int
	Phase                                                           string
	Conditions                                                      []condition
}

func (s workloadStatus) has(conditionType string) bool {
	return slices.ContainsFunc(s.Conditions, func(c condition) bool { return c.Type == conditionType && c.Status == "True" })
}

// awaited are the objects that take time to work.
func awaited(ids []identity) []identity {
	return ofKind(ids, "Deployment", "DaemonSet", "StatefulSet", "Job", "Pod", "APIService")
}

// readiness is nil once an object works, and [notYet] while it still may.
func (l live) readiness() error {
	var spec workloadSpec
	var status workloadStatus
	_, _ = json.Unmarshal(l.Spec, &spec), json.Unmarshal(l.Status, &status) // What is absent stays zero.
	needs := func(holds bool, format string, args ...any) error {
		if holds {
			return nil
		}
		return notYet{fmt.Errorf("%s %s", l.identity(), fmt.Sprintf(format, args...))}
	}
	switch l.Kind {
	case kindCRD:
		return needs(status.has("Established"), "is not established")
	case "APIService":
		return needs(status.has("Available"), "is not available")
	case "Job", "Pod":
		if status.has("Failed") || status.Phase == "Failed" {
			return fmt.Errorf("%s has failed; see its log with kubectl", l.identity())
		}
		return needs(status.has("Complete") || status.has("Ready") || status.Phase == "Succeeded", "is neither ready nor done")
	}
	wanted, updated, ready := spec.Replicas, status.UpdatedReplicas, status.ReadyReplicas
	switch l.Kind {
	case "DaemonSet":
		wanted, updated, ready = status.DesiredNumberScheduled, status.UpdatedNumberScheduled, status.NumberAvailable
	case "Deployment": // Pods of the version before may be the available ones.
		ready = max(status.AvailableReplicas-(status.Replicas-updated), 0)
	}
	if spec.UpdateStrategy.Type != "OnDelete" {
		ready = min(ready, updated+spec.UpdateStrategy.RollingUpdate.Partition)
	}
	return cmp.Or(
		needs(status.ObservedGeneration >= l.Metadata.Generation, "is not taken up by its controller"),
		needs(ready >= wanted, "has %d of %d pods ready", ready, wanted),
	)
}

// await returns once all the objects work.
func (m *Manager) await(ctx context.Context, ids []identity) error {
	return m.until(ctx, func() error {
		found, err := m.lookUp(ctx, ids)
		if err != nil {
			return notYet{err} // A network addon may interrupt the way to the API server.
		}
		var pending []error
		for _, l := range found {
			err := l.readiness()
			if _, passing := errors.AsType[notYet](err); err != nil && !passing {
				return err
			}
			pending = append(pending, err)
		}
		return errors.Join(pending...)
	})
}
