package patch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spraycan/spraycan/internal/cluster/deploy"
)

const requestTimeout = "--request-timeout=30s"

// markKey is the annotation of a node that is being patched. A later run goes on with that node.
const markKey = "spraycan/patch"

// The mark says whether the node is to be uncordoned afterwards.
const (
	wasSchedulable = "uncordon"
	wasCordoned    = "keep-cordoned"
)

// object is what is read of a node, a pod or a lease.
type object struct {
	Metadata struct {
		Name            string
		Annotations     map[string]string
		OwnerReferences []struct{ Kind string }
	}
	Spec struct {
		Unschedulable bool
		RenewTime     string
	}
	Status struct {
		Conditions []condition
	}
}

type condition struct{ Type, Status string }

func (o object) isReady() bool {
	return slices.Contains(o.Status.Conditions, condition{"Ready", "True"})
}

func (o object) mark() string { return o.Metadata.Annotations[markKey] }

// belongsToNode holds for a static pod, and for one of a DaemonSet.
func (o object) belongsToNode() bool {
	owners := o.Metadata.OwnerReferences
	return len(owners) > 0 && (owners[0].Kind == "Node" || owners[0].Kind == "DaemonSet")
}

// cluster is the Kubernetes of a session.
type cluster struct{ *deploy.Session }

func (c cluster) list(ctx context.Context, args ...string) ([]object, error) {
	out, err := c.RunKubectl(ctx, nil, slices.Concat([]string{"get"}, args, []string{"--output=json", requestTimeout})...)
	if err != nil {
		return nil, err
	}
	var list struct{ Items []object }
	if err := json.Unmarshal(out, &list); err != nil {
		return nil, fmt.Errorf("reading the cluster's %s: %w", args[0], err)
	}
	return list.Items, nil
}

func (c cluster) get(ctx context.Context, kind, name string) (object, error) {
	// Only a lease has a namespace.
	found, err := c.list(ctx, kind, "--namespace=kube-node-lease", "--field-selector=metadata.name="+name)
	if err != nil {
		return object{}, err
	}
	if len(found) != 1 {
		return object{}, fmt.Errorf("the cluster has no %s %s", kind, name)
	}
	return found[0], nil
}

// cordon keeps new pods from a node, and marks it in the same change. It returns the mark.
func (c cluster) cordon(ctx context.Context, node object) (string, error) {
	mark := node.mark()
	switch {
	case !node.Spec.Unschedulable:
		mark = wasSchedulable
	case mark == "":
		mark = wasCordoned
	}
	const cordon = `{"metadata": {"annotations": {%q: %q}}, "spec": {"unschedulable": true}}`
	return mark, c.patch(ctx, node.Metadata.Name, fmt.Sprintf(cordon, markKey, mark))
}

// release undoes cordon.
func (c cluster) release(ctx context.Context, name, mark string) error {
	const release = `{"metadata": {"annotations": {%q: null}}, "spec": {"unschedulable": %t}}`
	return c.patch(ctx, name, fmt.Sprintf(release, markKey, mark == wasCordoned))
}

func (c cluster) patch(ctx context.Context, node, change string) error {
	_, err := c.RunKubectl(ctx, nil, "patch", "node", node, "--type=merge", "--patch="+change, requestTimeout)
	return err
}

// drain has no --force, with which a pod that has no controller would be lost.
func (c cluster) drain(ctx context.Context, node string, limit time.Duration) error {
	_, err := c.RunKubectl(ctx, nil, "drain", node, "--ignore-daemonsets", "--delete-emptydir-data",
		"--timeout="+limit.String())
	return err
}

// checkReady fails unless a node is ready, with its control plane, its network plugin and its proxy.
func (c cluster) checkReady(ctx context.Context, name string) error {
	node, err := c.get(ctx, "node", name)
	if err != nil {
		return err
	}
	if !node.isReady() {
		return errors.New("the node is not Ready")
	}
	pods, err := c.list(ctx, "pods", "--namespace=kube-system", "--field-selector=spec.nodeName="+name)
	if err != nil {
		return err
	}
	var unready []string
	for _, pod := range pods {
		if pod.belongsToNode() && !pod.isReady() {
			unready = append(unready, pod.Metadata.Name)
		}
	}
	if len(unready) > 0 {
		return fmt.Errorf("these pods of kube-system are not Ready: %s", some(unready))
	}
	return nil
}

// awaitReady first waits for a sign of life from the kubelet. After a quick reboot, Ready is still the old news.
func (c cluster) awaitReady(ctx context.Context, name string, limit time.Duration) error {
	firstSeen := ""
	return retry(ctx, limit, time.Second, func() error {
		lease, err := c.get(ctx, "lease", name)
		if err != nil {
			return err
		}
		if firstSeen == "" {
			firstSeen = lease.Spec.RenewTime
		}
		if lease.Spec.RenewTime == firstSeen {
			return errors.New("its kubelet does not report to the cluster")
		}
		return c.checkReady(ctx, name)
	})
}

// retry repeats an attempt until it succeeds, and fails as the last one did. The pause doubles, up to 15 s.
func retry(ctx context.Context, limit, pause time.Duration, attempt func() error) error {
	const longestPause = 15 * time.Second
	deadline := time.Now().Add(limit)
	for {
		err := attempt()
		if err == nil || ctx.Err() != nil {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %s: %w", limit, err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(pause, time.Until(deadline))):
		}
		pause = min(2*pause, longestPause)
	}
}
