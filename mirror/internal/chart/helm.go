package chart

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/archive"
	"github.com/spraycan/spraycan/internal/discover"
	"github.com/spraycan/spraycan/internal/ref"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

// Unpack keeps the content of a release of helm in the cache, and returns the program's path.
func Unpack(cache *store.Store, release manifests.Blob) (string, error) {
	dir := filepath.Join(cache.Dir(), "tools", strings.TrimPrefix(release.Digest, "sha256:"))
	err := archive.ExtractOnce(dir, func(use func(io.Reader) error) error { return cache.Read(release, use) })
	return filepath.Join(dir, runtime.GOOS+"-"+runtime.GOARCH, "helm"), err
}

// Rendering is one way to install a chart. Only Helm and Archive are required.
type Rendering struct {
	Helm               string
	Archive            manifests.Blob
	Release, Namespace string
	KubeVersion        string
	Values             manifests.Vars
}

// Charts such as Cilium's refuse to render a ServiceMonitor unless the cluster is known to have the type.
const monitoringAPIs = "--api-versions=monitoring.coreos.com/v1,monitoring.coreos.com/v1/ServiceMonitor,monitoring.coreos.com/v1/PodMonitor"

// Render returns all that installing and then upgrading a chart applies, with its hooks and CRDs
// and without its tests.
func Render(ctx context.Context, cache *store.Store, r Rendering) ([]byte, error) {
	about, err := readMetadata(cache, r.Archive)
	if err != nil || about.Type == "library" {
		return nil, err
	}
	home, err := os.MkdirTemp("", "spraycan-helm-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(home)
	args := []string{"template", "--skip-tests", "--values=-", "--namespace=" + cmp.Or(r.Namespace, "default"), monitoringAPIs}
	if r.KubeVersion != "" {
		args = append(args, "--kube-version="+r.KubeVersion)
	}
	operands := []string{"--", cmp.Or(r.Release, "release"), cache.Path(r.Archive.Digest)}
	install, err := r.run(ctx, home, slices.Concat(args, []string{"--include-crds"}, operands))
	if err != nil {
		return nil, err
	}
	// Some charts render an upgrade only with the passwords that they look up in the cluster.
	upgrade, _ := r.run(ctx, home, slices.Concat(args, []string{"--is-upgrade"}, operands))
	return slices.Concat(install, []byte("\n---\n"), upgrade), ctx.Err()
}

// run keeps helm from the user's plugins, settings and cluster.
func (r Rendering) run(ctx context.Context, home string, args []string) ([]byte, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, r.Helm, args...)
	command.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "HELM_") }),
		"KUBECONFIG="+filepath.Join(home, "none"), "HELM_CONFIG_HOME="+home, "HELM_DATA_HOME="+home, "HELM_CACHE_HOME="+home)
	command.Stdin, command.Stderr = strings.NewReader(string(r.Values)), &stderr
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, err
	}
	out, readErr := text.ReadAll(stdout, discover.MaxSize/2)
	stdout.Close()
	if err := cmp.Or(readErr, command.Wait()); err != nil {
		complaint, _, _ := strings.Cut(stderr.String(), "Use --debug")
		if complaint != "" && readErr == nil {
			err = errors.New(ref.WithoutCredentials(strings.Join(strings.Fields(strings.TrimPrefix(complaint, "Error: ")), " ")))
		}
		return nil, fmt.Errorf("helm cannot render it: %w; check its values", err)
	}
	return out, nil
}
