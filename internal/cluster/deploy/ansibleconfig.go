package deploy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray/ansible/ansiblecfg"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/ui"
)

// searchForConfig has an environment keep no ansible.cfg, so that each run looks for one as Ansible does.
const searchForConfig = "auto"

// readAnsibleConfig reads the user's ansible.cfg, if there is one, and takes its vault passwords.
func (w *workspace) readAnsibleConfig() error {
	path := w.usersAnsibleConfig()
	if path == "" {
		return nil
	}
	err := w.env.Operators().CheckFile(path)
	if err == nil {
		w.config, err = ansiblecfg.Read(path)
	}
	if err != nil {
		return fault.Usage.Errorf("your ansible.cfg: %w\n"+
			"`spraycan env update %s --ansible-config FILE` names another, or none", err, w.env.Name)
	}
	if w.vault != nil {
		w.vault.Add(w.config.Vault(os.Getenv))
	}
	return nil
}

// usersAnsibleConfig returns the environment's file, or else the one that Ansible would read here.
func (w *workspace) usersAnsibleConfig() string {
	switch kept := w.env.Ansible.Config; {
	case kept == environment.NoConfig || !w.env.Writable():
		return ""
	case kept != "":
		return expandHome(kept)
	}
	path := ansiblecfg.Find(os.Getenv, ".")
	info, err := os.Stat(path)
	kits, kitsErr := os.Stat(filepath.Join(os.Getenv("SPRAYCAN_KIT"), "kubespray", "ansible.cfg"))
	if os.Getenv("SPRAYCAN_KIT") != "" && err == nil && kitsErr == nil && os.SameFile(info, kits) {
		return "" // `spraycan exec` has set it.
	}
	return path
}

// checkAnsibleConfig says what a playbook takes from the user's ansible.cfg, and reports as a gap what
// it cannot take. It needs a refreshed workspace.
func (w *workspace) checkAnsibleConfig(log *ui.Log) error {
	if w.config == nil {
		return nil
	}
	kubespray, err := ansiblecfg.ReadIfThere(filepath.Join(w.tree(), "ansible.cfg"))
	if err != nil {
		return err
	}
	own := text.Printable(w.config.Path())
	fit := w.config.FitOver(kubespray)
	if len(fit.Refused) > 0 {
		w.config = nil
		return w.bundle.Lock.CheckGaps(gap.List{{
			ID: "ansible-config",
			What: fmt.Sprintf("%s cannot be used together with kubespray's, and all its settings are lost, "+
				"because of: %s", own, strings.Join(fit.Refused, ", ")),
			Fix: "take those out; or name another file, or none, with `spraycan env update --ansible-config`",
		}}, log.Warnf)
	}
	if len(fit.Used) > 0 {
		log.Printf("Ansible takes from %s: %s", own, strings.Join(fit.Used, ", "))
	}
	if len(fit.Replaced) > 0 {
		log.Printf("A run has its own values for these of %s: %s", own, strings.Join(fit.Replaced, ", "))
	}
	return nil
}

// withAnsibleConfig adds to a command's variables the user's ansible.cfg, with kubespray's beneath it.
func (w *workspace) withAnsibleConfig(environ []string, tree string) ([]string, error) {
	if w.config == nil {
		return environ, nil
	}
	kubespray, err := ansiblecfg.ReadIfThere(filepath.Join(tree, "ansible.cfg"))
	if err != nil {
		return nil, err
	}
	return w.config.Over(kubespray, environ), nil
}

// impatientSSH has a host that is down fail with ssh's own reason. Kubespray's hundred attempts
// outlast a probe's time limit, and of two values ssh takes the first.
func (w *workspace) impatientSSH() []string {
	config := w.config
	if config == nil || config.SSHArgs() == "" {
		config, _ = ansiblecfg.ReadIfThere(filepath.Join(w.tree(), "ansible.cfg")) // Ansible reports a bad one.
	}
	if config == nil || !strings.Contains(config.SSHArgs(), "ConnectionAttempts") || os.Getenv("ANSIBLE_SSH_ARGS") != "" {
		return nil
	}
	return []string{"ANSIBLE_SSH_ARGS=-o ConnectionAttempts=5 " + config.SSHArgs()}
}

const (
	ansibleForks = 5
	// mostForks is what sshd takes at once by default. All forks may go through a bastion, or to the first host.
	mostForks = 10
)

// addForks lets Ansible work on more than five hosts at once, unless the user or kubespray has chosen a number.
func (w *workspace) addForks(command *exec.Cmd) error {
	const variable = "ANSIBLE_FORKS"
	if w.cluster == nil || variableOf(command, variable) != "" {
		return nil
	}
	forks := min(len(w.cluster.Hosts()), mostForks)
	if forks <= ansibleForks {
		return nil
	}
	config, err := configOf(command)
	if err != nil {
		return err
	}
	if config.Get("defaults", "forks") == "" {
		command.Env = append(command.Env, fmt.Sprintf("%s=%d", variable, forks))
	}
	return nil
}

// configOf reads the ansible.cfg that a command gets: the user's, or kubespray's.
func configOf(command *exec.Cmd) (*ansiblecfg.Config, error) {
	return ansiblecfg.ReadIfThere(variableOf(command, "ANSIBLE_CONFIG"))
}

// expandHome replaces a leading "~/", as Ansible does.
func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	return path
}
