package deploy

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spraycan/spraycan/internal/cluster/listpath"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/ansible/ansiblecfg"
	"github.com/spraycan/spraycan/overrides"
)

const (
	ansibleForks = 5
	// mostForks is what sshd takes at once by default. All forks may go through a bastion, or to the first host.
	mostForks = 10
)

// prefetches reports whether the run's playbook gets its files and images from the prefetch role. A run that
// picks or only shows tasks gets kubespray's, whose names and tags the user knows.
func (r *run) prefetches() bool {
	if !r.Playbook.Installs() || r.args.skipTasks() || r.args.changeNothing() {
		return false
	}
	return kubespray.CanPrefetch(os.DirFS(r.tree()))
}

// addPrefetch puts the prefetch role first on a command's search path.
func (w *workspace) addPrefetch(command *exec.Cmd) error {
	const variable = "ANSIBLE_ROLES_PATH"
	kitDir, err := listpath.Safe(w.path())
	if err != nil {
		return err
	}
	config, err := ansiblecfg.ReadIfThere(variableOf(command, "ANSIBLE_CONFIG"))
	if err != nil {
		return err
	}
	others := cmp.Or(variableOf(command, variable), config.Paths("defaults", "roles_path"))
	command.Env = append(command.Env, variable+"="+filepath.Join(kitDir, overrides.PrefetchRoles)+":"+others)
	return nil
}

// addForks lets Ansible work on more than five hosts at once, unless the user or kubespray has chosen a number.
func (w *workspace) addForks(command *exec.Cmd) error {
	const variable = "ANSIBLE_FORKS"
	if w.cluster == nil || variableOf(command, variable) != "" {
		return nil
	}
	config, err := ansiblecfg.ReadIfThere(variableOf(command, "ANSIBLE_CONFIG"))
	if err != nil {
		return err
	}
	forks := min(len(w.cluster.Hosts()), mostForks)
	if forks > ansibleForks && config.Get("defaults", "forks") == "" {
		command.Env = append(command.Env, fmt.Sprintf("%s=%d", variable, forks))
	}
	return nil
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
