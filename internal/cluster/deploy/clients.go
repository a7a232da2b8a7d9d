package deploy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/spraycan/spraycan/internal/clients"
	"github.com/spraycan/spraycan/internal/kubespray"
)

// writeClients takes from the bundle the kubectl and helm of the cluster's own versions.
func (w *workspace) writeClients(first *kubespray.Target) error {
	kubectl, _ := first.KubeVersion() // Without these the newest will do.
	helm, _ := first.HelmVersion()
	return clients.Write(w.path(), w.bundle.Lock, w.env.Site().Store(), clients.Versions{Kubectl: kubectl, Helm: helm})
}

func (w *workspace) checkDeployed() error {
	if _, err := os.Stat(w.env.Kubeconfig()); err != nil {
		return fmt.Errorf("environment %s has no kubeconfig: %w; run `spraycan deploy %[1]s` first", w.env.Name, err)
	}
	return nil
}

// Kubectl prepares the environment's kubectl, which ends with ctx. It fails if there is no cluster yet.
func (w *workspace) Kubectl(ctx context.Context, args ...string) (*exec.Cmd, error) {
	if err := w.checkDeployed(); err != nil {
		return nil, err
	}
	found, err := w.command("kubectl")
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, found.Path, args...)
	command.Env = found.Env
	return command, nil
}

// RunKubectl runs Kubectl on an input, and returns its output. Its complaint is the error.
func (w *workspace) RunKubectl(ctx context.Context, input []byte, args ...string) ([]byte, error) {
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
