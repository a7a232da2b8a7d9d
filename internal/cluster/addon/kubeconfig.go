package addon

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/spraycan/spraycan/internal/clients"
	"github.com/spraycan/spraycan/internal/cluster/listpath"
	"github.com/spraycan/spraycan/internal/cluster/operators"
	"github.com/spraycan/spraycan/internal/fault"
)

// OnKubeconfig runs work with the manager pointed at a cluster that is no environment.
func (m *Manager) OnKubeconfig(kubeconfig string, work func() error) (err error) {
	if kubeconfig, err = filepath.Abs(kubeconfig); err != nil {
		return err
	}
	// kubectl would take a missing file for an empty one, and try localhost.
	if _, err := os.Stat(kubeconfig); err != nil {
		return fault.Usage.Errorf("--kubeconfig: %w", err)
	}
	if err := operators.Of(m.Site.EnvironmentsDir()).CheckFile(kubeconfig); err != nil {
		return err
	}
	if kubeconfig, err = listpath.Safe(kubeconfig); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "spraycan-clients-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := clients.Write(dir, m.Bundle.Lock, m.Site.Store(), clients.Versions{}); err != nil {
		return err
	}
	bin, err := listpath.Safe(filepath.Join(dir, "bin"))
	if err != nil {
		return err
	}
	m.Cluster = &Cluster{Command: func(program string, args ...string) (*exec.Cmd, error) {
		path, err := exec.LookPath(filepath.Join(bin, program))
		if err != nil {
			path, err = exec.LookPath(program)
		}
		if err != nil {
			return nil, fault.Missing.Errorf("%s is neither in bundle %s nor on PATH; add %s to the spec's extra.files",
				program, m.Bundle.ID(), clients.ExampleURL(program, runtime.GOARCH))
		}
		command := exec.Command(path, args...)
		command.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "KUBECONFIG="+kubeconfig)
		return command, nil
	}}
	return work()
}
