package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray/ansible/ansiblecfg"
	"github.com/spraycan/spraycan/internal/ui"
)

// checkAnsibleConfig reports as a gap the settings that the user's ANSIBLE_CONFIG would lose, as a
// playbook runs with kubespray's ansible.cfg. It needs a refreshed workspace.
func (w *workspace) checkAnsibleConfig(log *ui.Log) error {
	own := usersAnsibleConfig()
	if own == "" {
		return nil
	}
	lost, err := ansiblecfg.Differences(own, filepath.Join(w.tree(), "ansible.cfg"))
	if err != nil {
		return fault.Usage.Errorf("ANSIBLE_CONFIG: %w", err)
	}
	if len(lost) == 0 {
		return nil
	}
	return w.bundle.Lock.CheckGaps(gap.List{{
		ID: "ansible-config",
		What: fmt.Sprintf("kubespray needs its own ansible.cfg, so %s is not read, and these settings are lost: %s",
			own, strings.Join(lost, ", ")),
		Fix: "give the settings that you need as ANSIBLE_ variables, and unset ANSIBLE_CONFIG",
	}}, log.Warnf)
}

// usersAnsibleConfig returns the file that ANSIBLE_CONFIG names, unless `spraycan exec` has set that.
func usersAnsibleConfig() string {
	path := os.Getenv("ANSIBLE_CONFIG")
	if path == "" {
		return ""
	}
	path = expandHome(path)
	info, err := os.Stat(path)
	if err != nil {
		return path
	}
	if info.IsDir() {
		return filepath.Join(path, "ansible.cfg")
	}
	kits, err := os.Stat(filepath.Join(os.Getenv("SPRAYCAN_KIT"), "kubespray", "ansible.cfg"))
	if os.Getenv("SPRAYCAN_KIT") != "" && err == nil && os.SameFile(info, kits) {
		return ""
	}
	return path
}

// expandHome replaces a leading "~/", as Ansible does.
func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	return path
}
