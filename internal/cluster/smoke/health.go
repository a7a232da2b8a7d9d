package smoke

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const namespace = "--namespace=kube-system"

// object is what the checks read of a node or a pod.
type object struct {
	Metadata struct {
		Name   string
		Labels map[string]string
	}
	Spec struct {
		NodeName   string
		Containers []struct{ Image string }
	}
	Status struct {
		Phase, Reason string
		Conditions    []condition

		InitContainerStatuses, ContainerStatuses []struct {
			State struct {
				Waiting struct{ Reason, Message string }
			}
		}
	}
}

type condition struct{ Type, Status, Message string }

type list struct{ Items []object }

func (o object) ready() bool {
	return slices.ContainsFunc(o.Status.Conditions, func(c condition) bool {
		return c.Type == "Ready" && c.Status == "True"
	})
}

// trouble says why the object is not ready, in a word and at length.
func (o object) trouble() (reason, message string) {
	for _, container := range slices.Concat(o.Status.InitContainerStatuses, o.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting.Reason != "" {
			return waiting.Reason, waiting.Message
		}
	}
	for _, c := range o.Status.Conditions {
		if (c.Type == "Ready" || c.Type == "PodScheduled") && c.Status != "True" {
			message = cmp.Or(message, c.Message)
		}
	}
	return cmp.Or(o.Status.Reason, "not Ready"), message
}

func allReady(objects []object) (string, error) {
	var unready []string
	for _, o := range objects {
		if reason, _ := o.trouble(); !o.ready() {
			unready = append(unready, fmt.Sprintf("%s (%s)", o.Metadata.Name, reason))
		}
	}
	summary := fmt.Sprintf("%d of %d Ready", len(objects)-len(unready), len(objects))
	switch {
	case len(objects) == 0:
		return "", errors.New("there are none")
	case len(unready) > 0:
		return "", fmt.Errorf("%s: %s", summary, strings.Join(unready, ", "))
	}
	return summary, nil
}

func (t *test) apiServer(ctx context.Context) (string, error) {
	_, err := t.cluster.RunKubectl(ctx, nil, "get", "--raw=/readyz", "--request-timeout=30s")
	return "ready", err
}

func (t *test) nodes(ctx context.Context) (string, error) {
	nodes, err := get[list](ctx, t.cluster, "nodes")
	if err != nil {
		return "", err
	}
	return allReady(nodes.Items)
}

func (t *test) systemPods(ctx context.Context) (string, error) {
	pods, err := get[list](ctx, t.cluster, "pods", namespace)
	if err != nil {
		return "", err
	}
	return allReady(slices.DeleteFunc(pods.Items, func(pod object) bool {
		return pod.Status.Phase == "Succeeded" || pod.Metadata.Labels[nameLabel] == podName
	}))
}
