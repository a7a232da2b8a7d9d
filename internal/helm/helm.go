// Package helm renders charts with the real helm, on both sides of the air gap.
package helm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

// Release is one way to install a chart. No field is required.
type Release struct {
	Name, Namespace string
	KubeVersion     string
	Values          manifests.Vars
}

// Charts such as Cilium's refuse to render a ServiceMonitor unless the cluster is known to have the type.
const monitoringAPIs = "--api-versions=monitoring.coreos.com/v1," +
	"monitoring.coreos.com/v1/ServiceMonitor,monitoring.coreos.com/v1/PodMonitor"

// Render returns all that installing and then upgrading the chart in an archive applies, with its
// hooks and CRDs and without its tests.
func (r Release) Render(ctx context.Context, program, archive string) ([]byte, error) {
	home, err := os.MkdirTemp("", "spraycan-helm-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(home)
	args := []string{"template", "--skip-tests", "--values=-", "--namespace=" + cmp.Or(r.Namespace, "default")}
	args = append(args, monitoringAPIs)
	if r.KubeVersion != "" {
		args = append(args, "--kube-version="+r.KubeVersion)
	}
	operands := []string{"--", cmp.Or(r.Name, "release"), archive}
	install, err := r.run(ctx, program, home, slices.Concat(args, []string{"--include-crds"}, operands))
	if err != nil {
		return nil, err
	}
	// Some charts render an upgrade only with the passwords that they look up in the cluster.
	upgrade, _ := r.run(ctx, program, home, slices.Concat(args, []string{"--is-upgrade"}, operands))
	return slices.Concat(install, []byte("\n---\n"), upgrade), ctx.Err()
}

// run runs helm, and keeps it from the user's plugins, settings and cluster.
func (r Release) run(ctx context.Context, program, home string, args []string) ([]byte, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "HELM_") })
	command.Env = append(command.Env, "KUBECONFIG="+filepath.Join(home, "none"),
		"HELM_CONFIG_HOME="+home, "HELM_DATA_HOME="+home, "HELM_CACHE_HOME="+home)
	command.Stdin = strings.NewReader(string(r.Values))
	command.Stderr = &stderr
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, err
	}
	out, readErr := text.ReadAll(stdout, imagescan.MaxSize/2)
	stdout.Close()
	if err := cmp.Or(readErr, command.Wait()); err != nil {
		complaint, _, _ := strings.Cut(stderr.String(), "Use --debug")
		if complaint != "" && readErr == nil {
			words := strings.Fields(strings.TrimPrefix(complaint, "Error: "))
			err = errors.New(secret.WithoutCredentials(strings.Join(words, " ")))
		}
		return nil, fmt.Errorf("helm cannot render it: %w; check its values", err)
	}
	return out, nil
}
