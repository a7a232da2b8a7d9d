package deploy

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spraycan/spraycan/internal/cluster/listpath"
	"github.com/spraycan/spraycan/internal/fault"
)

// command prepares a program to run, in the caller's directory, with the workspace's Ansible,
// kubectl, helm and kubeconfig.
func (w *workspace) command(program string, args ...string) (*exec.Cmd, error) {
	path, err := w.lookPath(program)
	if err != nil {
		return nil, err
	}
	// Most of these variables are lists, which cannot hold every path.
	kitDir, kitErr := listpath.Safe(w.path())
	kubeconfig, kubeconfigErr := listpath.Safe(w.env.Kubeconfig())
	if err := cmp.Or(kitErr, kubeconfigErr); err != nil {
		return nil, err
	}
	tree := filepath.Join(kitDir, "kubespray")
	cache := "jsonfile"
	if !w.env.Writable() {
		cache = "memory"
	}
	command := exec.Command(path, args...)
	command.Env = append(os.Environ(),
		"PATH="+filepath.Join(kitDir, "bin")+":"+os.Getenv("PATH"),
		"KUBECONFIG="+kubeconfig,
		"ANSIBLE_CONFIG="+filepath.Join(tree, "ansible.cfg"),
		"ANSIBLE_CACHE_PLUGIN="+cache,
		"ANSIBLE_CACHE_PLUGIN_CONNECTION="+w.env.FactsDir(),
		// A run with --limit needs the facts of the other hosts, however long ago they were gathered.
		"ANSIBLE_CACHE_PLUGIN_TIMEOUT=0",
	)
	// Either would hide what ansible.cfg names, and could put another kubespray in the place of the bundle's.
	searchPaths := []struct{ variable, dir string }{{"ANSIBLE_ROLES_PATH", "roles"}, {"ANSIBLE_LIBRARY", "library"}}
	for _, search := range searchPaths {
		if own := os.Getenv(search.variable); own != "" {
			command.Env = append(command.Env, search.variable+"="+filepath.Join(tree, search.dir)+":"+own)
		}
	}
	command.Env, err = w.tools.Environ(command.Env, tree)
	if err != nil {
		return nil, err
	}
	command.Env, err = w.withAnsibleConfig(command.Env, tree)
	return command, err
}

// userCommand prepares a program of the user's, which also gets the inventory and the SPRAYCAN_ variables.
func (w *workspace) userCommand(program string, args ...string) (*exec.Cmd, error) {
	command, err := w.command(program, args...)
	if err != nil {
		return nil, err
	}
	inventories := w.execInventories()
	for i, source := range inventories {
		inventories[i], err = listpath.Inventory(source)
		if err != nil {
			return nil, err
		}
	}
	command.Env = append(command.Env, "ANSIBLE_INVENTORY="+strings.Join(inventories, ","))
	command.Env = append(command.Env, w.spraycanVariables()...)
	return command, nil
}

// variableOf returns the value that a command gets for a variable.
func variableOf(command *exec.Cmd, name string) string {
	for _, entry := range command.Environ() {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func (w *workspace) spraycanVariables() []string {
	return []string{"SPRAYCAN_SITE=" + w.env.Site().Dir(), "SPRAYCAN_ENV=" + w.env.Name, "SPRAYCAN_KIT=" + w.path()}
}

func (w *workspace) lookPath(program string) (string, error) {
	if path, err := exec.LookPath(w.path("bin", program)); err == nil && !strings.Contains(program, "/") {
		return path, nil
	}
	path, err := w.tools.LookPath(program)
	if !errors.Is(err, exec.ErrNotFound) {
		return path, err
	}
	hint := map[string]string{
		"ansible-playbook": "; install the Ansible that kubespray's requirements.txt names, " +
			"or build without `controller: false`",
		"kubectl": "; add kubectl for this host's architecture to the spec's extra.files",
		"helm":    "; set helm_enabled in the inventory, and build again",
	}[program]
	return "", fault.Missing.Errorf("%s is neither in bundle %s nor on PATH%s", program, w.bundle.ID(), hint)
}
