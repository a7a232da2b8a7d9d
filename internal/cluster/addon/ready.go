package addon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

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
	return slices.ContainsFunc(s.Conditions, func(c condition) bool {
		return c.Type == conditionType && c.Status == "True"
	})
}

// awaited are the objects that take time to work.
func awaited(ids []identity) []identity {
	return ofKind(ids, "Deployment", "DaemonSet", "StatefulSet", "Job", "Pod", "APIService")
}

// readiness returns nil once an object works, and [notYet] while it still may.
func (l live) readiness() error {
	var status workloadStatus
	_ = json.Unmarshal(l.Status, &status) // What is absent stays zero.
	switch l.Kind {
	case kindCRD:
		return l.waitUnless(status.has("Established"), "is not established")
	case "APIService":
		return l.waitUnless(status.has("Available"), "is not available")
	case "Job", "Pod":
		if status.has("Failed") || status.Phase == "Failed" {
			return fmt.Errorf("%s has failed; see its log with kubectl", l.identity())
		}
		works := status.has("Complete") || status.has("Ready") || status.Phase == "Succeeded"
		return l.waitUnless(works, "is neither ready nor done")
	}
	if status.ObservedGeneration < l.Metadata.Generation {
		return l.waitUnless(false, "is not taken up by its controller")
	}
	ready, wanted := l.pods(status)
	return l.waitUnless(ready >= wanted, fmt.Sprintf("has %d of %d pods ready", ready, wanted))
}

func (l live) waitUnless(works bool, reason string) error {
	if works {
		return nil
	}
	return notYet{fmt.Errorf("%s %s", l.identity(), reason)}
}

// pods returns how many pods of a workload's present version are ready, and how many it wants.
func (l live) pods(status workloadStatus) (ready, wanted int) {
	var spec workloadSpec
	_ = json.Unmarshal(l.Spec, &spec) // What is absent stays zero.
	wanted = spec.Replicas
	ready = status.ReadyReplicas
	updated := status.UpdatedReplicas
	switch l.Kind {
	case "DaemonSet":
		wanted = status.DesiredNumberScheduled
		ready = status.NumberAvailable
		updated = status.UpdatedNumberScheduled
	case "Deployment": // Pods of the version before may be the available ones.
		outdated := status.Replicas - updated
		ready = max(status.AvailableReplicas-outdated, 0)
	}
	if spec.UpdateStrategy.Type != "OnDelete" {
		ready = min(ready, updated+spec.UpdateStrategy.RollingUpdate.Partition)
	}
	return ready, wanted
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
			if _, mayPass := errors.AsType[notYet](err); err != nil && !mayPass {
				return err
			}
			pending = append(pending, err)
		}
		return errors.Join(pending...)
	})
}
