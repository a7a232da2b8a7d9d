package deploy

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/text"
)

// liveTimeout is how long a run waits for each answer of a cluster that may be down.
const liveTimeout = 10 * time.Second

const kubeletVersions = `{range .items[*]}{.metadata.name} {.status.nodeInfo.kubeletVersion}{"\n"}{end}`

// releaseNumber leaves out a vendor's suffix, which would sort before the release itself.
var releaseNumber = regexp.MustCompile(`[1-9]\d*\.\d+\.\d+`)

// liveVersions asks the cluster for the versions of its API server and its kubelets.
func (r *run) liveVersions(ctx context.Context) ([]knownVersion, error) {
	out, err := r.askCluster(ctx, "get", "--raw=/version")
	if err != nil {
		return nil, err
	}
	var server struct{ GitVersion string }
	if json.Unmarshal(out, &server) != nil || !releaseNumber.MatchString(server.GitVersion) {
		return nil, errors.New("the API server's answer has no version")
	}
	where := " in the live cluster of " + r.env.Kubeconfig()
	live := []knownVersion{{version: releaseNumber.FindString(server.GitVersion), source: "the API server" + where}}
	// With a kubeconfig that may not list nodes, the API server's version still counts.
	out, _ = r.askCluster(ctx, "get", "nodes", "--output=jsonpath="+kubeletVersions)
	for line := range strings.Lines(string(out)) {
		node, version, _ := strings.Cut(line, " ")
		if releaseNumber.MatchString(version) {
			source := "the kubelet of node " + text.Printable(node) + where
			live = append(live, knownVersion{version: releaseNumber.FindString(version), source: source})
		}
	}
	return live, nil
}

// askCluster runs the bundle's kubectl. If that does not run on this host, the host's own does.
func (r *run) askCluster(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, liveTimeout)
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
		return nil, fmt.Errorf("no answer within %s", liveTimeout)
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
