package deploy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/spraycan/spraycan/internal/archive"
	"github.com/spraycan/spraycan/internal/atomicfile"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/manifests"
)

// writeClients takes kubectl and helm from the bundle. Kubespray's kubectl_localhost would fetch
// a node's, whose architecture need not be this host's.
func (w *Workspace) writeClients(first *kubespray.Target) error {
	if err := os.MkdirAll(w.path("bin"), 0o770); err != nil {
		return err
	}
	blobs := w.env.Site().Store()
	var failures []error
	if blob, ok := w.client(first, "kube_version", `/(v[\d.]+)/bin/linux/%s/kubectl$`); ok {
		failures = append(failures, w.linkClient("kubectl", blob, "kubectl", func(dir string) error {
			if _, err := os.Stat(filepath.Join(dir, "kubectl")); err == nil {
				return nil
			}
			return errors.Join(os.MkdirAll(dir, 0o770), atomicfile.Write(filepath.Join(dir, "kubectl"), 0o755, func(out io.Writer) error {
				return blobs.Read(blob, func(r io.Reader) error {
					_, err := io.Copy(out, r)
					return err
				})
			}))
		}))
	}
	if blob, ok := w.client(first, "helm_version", `/helm-(v[\d.]+)-linux-%s\.tar\.gz$`); ok {
		failures = append(failures, w.linkClient("helm", blob, "linux-"+runtime.GOARCH+"/helm", func(dir string) error {
			return archive.ExtractOnce(dir, func(use func(io.Reader) error) error { return blobs.Read(blob, use) })
		}))
	}
	return errors.Join(failures...)
}

// client finds the file for this host of the version that a variable names, or else the newest.
func (w *Workspace) client(first *kubespray.Target, variable, urlPattern string) (blob manifests.Blob, found bool) {
	pattern := regexp.MustCompile(fmt.Sprintf(urlPattern, runtime.GOARCH))
	wanted, _ := first.Text(variable) // Without it the newest will do.
	newest := ""
	for _, file := range w.bundle.Lock.Find(manifests.KindFile) {
		switch match := pattern.FindStringSubmatch(file.Ref); {
		case match == nil:
		case match[1] == "v"+strings.TrimPrefix(wanted, "v"):
			return file.Blob, true
		case semver.Compare(match[1], newest) > 0:
			blob, newest = file.Blob, match[1]
		}
	}
	return blob, newest != ""
}

// linkClient has unpack fill a directory named after the blob, and links to the program in there.
func (w *Workspace) linkClient(name string, blob manifests.Blob, within string, unpack func(dir string) error) error {
	dir := fmt.Sprintf("%s-%.12s", name, strings.TrimPrefix(blob.Digest, "sha256:"))
	if err := unpack(w.path(dir)); err != nil {
		return fmt.Errorf("unpacking %s: %w", name, err)
	}
	link, target := w.path("bin", name), filepath.Join("..", dir, within)
	if current, err := os.Readlink(link); err == nil && current == target {
		return nil
	}
	return errors.Join(os.RemoveAll(link), os.Symlink(target, link))
}

// Kubectl prepares the environment's kubectl, which ends with ctx. It fails if there is no cluster yet.
func (w *Workspace) Kubectl(ctx context.Context, args ...string) (*exec.Cmd, error) {
	if _, err := os.Stat(w.env.Kubeconfig()); err != nil {
		return nil, fmt.Errorf("environment %s has no kubeconfig: %w; run `spraycan deploy %[1]s` first", w.env.Name, err)
	}
	found, err := w.Command("kubectl")
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, found.Path, args...)
	command.Env = found.Env
	return command, nil
}

// RunKubectl runs [Workspace.Kubectl] on an input, and returns its output. Its complaint is the error.
func (w *Workspace) RunKubectl(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	command, err := w.Kubectl(ctx, args...)
	if err != nil {
		return nil, err
	}
	command.Stdin = bytes.NewReader(input)
	out, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		lines := strings.Split(strings.TrimSpace(string(exit.Stderr)), "\n")
		err = fmt.Errorf("kubectl: %s", lines[len(lines)-1])
	}
	return out, err
}
