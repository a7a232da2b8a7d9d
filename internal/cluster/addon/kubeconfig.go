package addon

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/spraycan/spraycan/internal/clients"
	"github.com/spraycan/spraycan/internal/cluster/listpath"
	"github.com/spraycan/spraycan/internal/cluster/operators"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/site"
)

// UseKubeconfig points the manager at a cluster that has no environment. cleanUp removes the
// bundle's kubectl and helm, which it unpacks for that.
func (m *Manager) UseKubeconfig(path string) (cleanUp func(), err error) {
	kubeconfig, err := m.checkKubeconfig(path)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "spraycan-clients-")
	if err != nil {
		return nil, err
	}
	cleanUp = func() { os.RemoveAll(dir) }
	bin, err := m.writeClients(dir)
	if err != nil {
		cleanUp()
		return nil, err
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
	return cleanUp, nil
}

// checkKubeconfig returns the value of KUBECONFIG for a file that exists, and that this user may trust.
func (m *Manager) checkKubeconfig(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	// kubectl would take a missing file for an empty one, and try localhost.
	if _, err := os.Stat(path); err != nil {
		return "", fault.Usage.Errorf("--kubeconfig: %w", err)
	}
	if err := operators.Of(m.Site.EnvironmentsDir()).CheckFile(path); err != nil {
		return "", err
	}
	return listpath.Safe(path)
}

// writeClients unpacks kubectl and helm below dir, and returns the directory to put on PATH.
// One that neither the bundle nor PATH has comes from another bundle.
func (m *Manager) writeClients(dir string) (string, error) {
	var holders []*site.Bundle
	for _, client := range clients.Names() {
		_, notOnPath := exec.LookPath(client)
		other := LastBundleWith(m.Site, client)
		if notOnPath != nil && other != nil {
			holders = append(holders, other)
		}
	}
	// The manager's own come last, and so win.
	for _, holder := range append(holders, m.Bundle) {
		if err := clients.Write(dir, holder.Lock, m.Site.Store(), clients.Versions{}); err != nil {
			return "", err
		}
	}
	return listpath.Safe(filepath.Join(dir, "bin"))
}

// LastBundleWith returns the bundle installed last of those that have a client, or nil.
func LastBundleWith(s *site.Site, client string) *site.Bundle {
	if !slices.Contains(clients.Names(), client) {
		return nil
	}
	bundles, _ := s.Bundles() // One that is damaged has nothing to offer.
	for _, bundle := range slices.Backward(bundles) {
		if _, found := clients.Find(bundle.Lock, client, ""); found {
			return bundle
		}
	}
	return nil
}
