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
	// APIs are all that the cluster serves, as from [BuiltinAPIs]. Without any, helm assumes its own list.
	APIs []string
}

// Charts such as Cilium's refuse to render a ServiceMonitor unless the cluster is known to have the type.
const monitoringAPIs = "--api-versions=monitoring.coreos.com/v1," +
	"monitoring.coreos.com/v1/ServiceMonitor,monitoring.coreos.com/v1/PodMonitor"

// Render returns all that installing and then upgrading the chart in an archive applies, with its
// hooks and CRDs and without its tests. It uses no network.
func (r Release) Render(ctx context.Context, program, archive string) ([]byte, error) {
	home, err := os.MkdirTemp("", "spraycan-helm-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(home)
	prepared := filepath.Join(home, "chart.tgz")
	apis, err := r.prepare(archive, prepared)
	if err != nil {
		return nil, err
	}
	args := []string{"template", "--skip-tests", "--values=-", "--namespace=" + cmp.Or(r.Namespace, "default")}
	args = append(args, monitoringAPIs)
	for _, api := range apis {
		args = append(args, "--api-versions="+api)
	}
	if r.KubeVersion != "" {
		args = append(args, "--kube-version="+r.KubeVersion)
	}
	operands := []string{"--", cmp.Or(r.Name, "release"), prepared}
	install, err := r.run(ctx, program, home, slices.Concat(args, []string{"--include-crds"}, operands))
	if err != nil {
		return nil, err
	}
	// Some charts render an upgrade only with the passwords that they look up in the cluster.
	upgrade, _ := r.run(ctx, program, home, slices.Concat(args, []string{"--is-upgrade"}, operands))
	return slices.Concat(install, []byte("\n---\n"), upgrade), ctx.Err()
}

// prepare copies a chart so that helm renders it as on the cluster, and fetches nothing.
// It returns the APIs that the chart finds there.
func (r Release) prepare(from, to string) (apis []string, err error) {
	archive, err := os.ReadFile(from)
	if err != nil {
		return nil, err
	}
	knowsCluster := len(r.APIs) > 0
	chart := &Chart{}
	archive, err = editChart(archive, func(file chartFile) []byte {
		chart.add(file)
		if knowsCluster && file.isTemplate() {
			return denyAbsentAPIs(file.content, r.APIs)
		}
		return withLocalSchema(file)
	})
	if err != nil {
		return nil, fmt.Errorf("its archive cannot be read: %w", err)
	}
	if knowsCluster {
		apis = slices.Concat(r.APIs, chart.ownAPIs())
	}
	return apis, os.WriteFile(to, archive, 0o600)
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
