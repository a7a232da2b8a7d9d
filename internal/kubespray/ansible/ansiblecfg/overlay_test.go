package ansiblecfg

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSettingsThatChangeKubespraysTasksAreUndoneAndNamed(t *testing.T) {
	kubespray := &Config{values: parseConfig("[defaults]\ngathering = smart\n")}
	users := &Config{path: "/my.cfg", values: parseConfig(
		"[defaults]\nforks = 9\nstrategy = free\ngathering = explicit\n[privilege_escalation]\nbecome_user = app\n")}

	assert.Equal(t, Fit{
		Used:     []string{"[defaults] forks"},
		Replaced: []string{"[defaults] gathering", "[defaults] strategy", "[privilege_escalation] become_user"},
	}, users.FitOver(kubespray))
	assert.Equal(t, []string{
		"ANSIBLE_BECOME_USER=root", "ANSIBLE_CONFIG=/my.cfg", "ANSIBLE_GATHERING=smart", "ANSIBLE_STRATEGY=linear",
	}, users.Over(kubespray, nil))
}
