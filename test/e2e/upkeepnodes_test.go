package e2e

import (
	_ "embed"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

var (
	//go:embed testdata/upkeep-node.sh
	upkeepNode string
	//go:embed testdata/upkeep-ansible.sh
	upkeepAnsible string
)

// upkeepShell is the shell of a host. It runs Ansible's commands, with the stand-in in the place of a script.
const upkeepShell = `#!/bin/sh
exec sh -c "$(printf %%s "$2" | sed -E "s#/bin/bash [^ ]*/(certs|etcd)\.sh#$HOME/node %s#")"
`

// playedCluster is the environment "a" of cp1, cp2 and worker1, whose steps are played by a stand-in.
type playedCluster struct{ *project }

var playedHosts = []string{"cp1", "cp2", "worker1"}

func newPlayedCluster(t *testing.T) playedCluster {
	ansible := need.Tool(t, "ansible-playbook")
	t.Parallel()
	c := playedCluster{newMiniProject(t)}
	c.Write("kubespray/roles/kubernetes/client/tasks/main.yml", "[]\n")
	c.build("1.tar")
	c.install("1.tar")
	inventory := ""
	for _, host := range playedHosts {
		shell := c.WriteScript("nodes/"+host+"/sh", fmt.Sprintf(upkeepShell, host))
		inventory += fmt.Sprintf("%s ansible_shell_executable=%s spraycan_snapshot_dir=%s\n",
			host, shell, c.Path("nodes/"+host+"/work"))
	}
	c.Write("hosts.ini", inventory+"[kube_control_plane]\ncp[1:2]\n[etcd]\ncp[1:2]\n[kube_node]\nworker1\n[all:vars]\n"+
		"ansible_connection=local\nansible_become=false\nansible_python_interpreter=/usr/bin/python3\n")
	c.Run("env", "create", "a", "-i", "hosts.ini")
	c.WriteScript("node", upkeepNode)
	c.Fake("ansible-playbook", upkeepAnsible)
	c.Env = append(c.Env, "REAL="+ansible, "ANSIBLE_PIPELINING=1")
	c.useRealAnsibleFor()
	c.Write("steps", "")
	return c
}

func (c playedCluster) useRealAnsibleFor(playbooks ...string) {
	c.Write("real", strings.Join(playbooks, " "))
}

// takeSteps returns each HOST:STEP since the last call, in order.
func (c playedCluster) takeSteps() []string {
	defer c.Write("steps", "")
	return strings.Fields(c.Read("steps"))
}

// while has a file such as fail-cp1-swap exist during some work.
func (c playedCluster) while(file string, work func()) {
	defer os.Remove(c.Write(file, ""))
	work()
}

// interrupt presses Ctrl-C once a command has come to a playbook, and returns its standard error.
func (c playedCluster) interrupt(playbook string, args ...string) string {
	defer os.Remove(c.Write("hang-"+playbook, ""))
	command := c.Command(c.Binary, args...)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	c.Start(command, "interrupted.log")
	isHanging := func() bool { return os.Remove(c.Path("hanging")) == nil }
	require.Eventually(c.T, isHanging, 5*time.Minute, 50*time.Millisecond)
	require.NoError(c.T, syscall.Kill(-command.Process.Pid, syscall.SIGINT))
	require.Error(c.T, command.Wait())
	require.Equal(c.T, 99, command.ProcessState.ExitCode(), "Ansible's status for an interrupt")
	return c.Read("interrupted.log")
}
