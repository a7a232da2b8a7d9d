package deploy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"github.com/spraycan/spraycan/internal/cluster/movein"
	"github.com/spraycan/spraycan/internal/text"
)

// liveTimeout is how long a run waits for each answer of a cluster that may be down.
const liveTimeout = 10 * time.Second

// liveVersions asks the cluster for the versions of its API server and its kubelets.
func (r *run) liveVersions(ctx context.Context) ([]knownVersion, error) {
	cluster, err := movein.ReadVersions(r.kubectlWithin(ctx, liveTimeout))
	if err != nil {
		return nil, err
	}
	where := " in the live cluster of " + r.env.Kubeconfig()
	live := []knownVersion{{version: cluster.Version, source: "the API server" + where}}
	for _, node := range cluster.Nodes {
		if node.Kubernetes != "" {
			source := "the kubelet of node " + node.Name + where
			live = append(live, knownVersion{version: node.Kubernetes, source: source})
		}
	}
	return live, nil
}

func (r *run) kubectlWithin(ctx context.Context, limit time.Duration) movein.Kubectl {
	return func(args ...string) ([]byte, error) { return r.askCluster(ctx, limit, args...) }
}

// askCluster runs the bundle's kubectl. If that does not run on this host, the host's own does.
func (r *run) askCluster(ctx context.Context, limit time.Duration, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	command, err := r.Kubectl(ctx, args...)
	if err != nil {
		return nil, err
	}
	out, err := outputOf(command)
	if command.Process == nil {
		own := exec.CommandContext(ctx, "kubectl", args...)
		own.Env = command.Env
		out, err = outputOf(own)
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("no answer within %s", limit)
	}
	return out, err
}

func outputOf(command *exec.Cmd) ([]byte, error) {
	command.WaitDelay = time.Second
	out, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		complaint := bytes.TrimSpace(exit.Stderr)
		lastLine := complaint[bytes.LastIndexByte(complaint, '\n')+1:]
		return nil, errors.New(text.Printable(string(lastLine)))
	}
	return out, err
}
