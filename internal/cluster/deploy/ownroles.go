package deploy

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/cluster/listpath"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/overrides"
)

// ownRoles returns the kit's directory of roles that come before kubespray's in this run, or "".
func (r *run) ownRoles() string {
	tree := os.DirFS(r.tree())
	// A run that picks or only shows tasks gets kubespray's, whose names and tags the user knows.
	isWhole := !r.args.skipTasks() && !r.args.changeNothing()
	switch {
	case r.Playbook.Destructive() && kubespray.HasCNIRole(tree):
		return overrides.RemovalRoles
	case r.Playbook.Installs() && isWhole && kubespray.CanPrefetch(tree):
		return overrides.PrefetchRoles
	}
	return ""
}

// putRolesFirst begins a command's search path with a directory of the kit.
func (w *workspace) putRolesFirst(command *exec.Cmd, dir string) error {
	const variable = "ANSIBLE_ROLES_PATH"
	kitDir, err := listpath.Safe(w.path())
	if err != nil {
		return err
	}
	config, err := configOf(command)
	if err != nil {
		return err
	}
	kubesprays := filepath.Join(kitDir, "kubespray", "roles")
	others := cmp.Or(variableOf(command, variable), config.Paths("defaults", "roles_path"), kubesprays)
	command.Env = append(command.Env, variable+"="+filepath.Join(kitDir, dir)+":"+others)
	return nil
}
