package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// runCase is a command that works on the nodes of the environment "a", which has clusterHosts.
type runCase struct {
	// command has the words to type, with any --yes.
	command string
	// plays are the file names of the playbooks that a whole run starts, in order.
	plays string
	// looks are those that a dry run starts.
	looks string
	// halfway is the playbook in whose first run a node fails, or the user presses Ctrl-C.
	halfway string
	answers playAnswers
}

// playAnswers has what spraycan_answer says, by playbook and host.
type playAnswers map[string]map[string]any

// everyRun has a row for each command.
func everyRun() []runCase {
	return []runCase{
		{command: "run a mine.yml --skip-preflight", plays: "nodes.yml mine.yml", halfway: "nodes.yml"},
		{command: "run a nodes.yml --skip-preflight", plays: "nodes.yml", halfway: "nodes.yml"},
		{
			command: "remove-node a cp3 --yes --restore-nodes --skip-preflight",
			plays:   "look.yml endpoint.yml nodes.yml remove-node.yml nodes.yml",
			looks:   "look.yml",
			halfway: "remove-node.yml",
			answers: playAnswers{"look.yml": {"cp1": member(1), "cp2": member(2), "cp3": member(3)}},
		},
		{
			command: "recover a --skip-preflight",
			plays: "look.yml etcd.yml endpoint.yml move.yml nodes-gone.yml nodes.yml " +
				"recover-control-plane.yml finish.yml step.yml",
			looks:   "look.yml",
			halfway: "move.yml",
			answers: playAnswers{
				"look.yml":     {"cp1": member(1), "cp2": member(2), "cp3": printed("answers=yes")},
				"endpoint.yml": {"cp1": printed("endpoint=192.0.2.3:6443")},
			},
		},
	}
}

const clusterHosts = "[kube_control_plane]\ncp[1:3]\n[etcd:children]\nkube_control_plane\n[kube_node]\nworker1\n"

// stagedAnsible notes its playbook in "played", and gives the answers for it. At the playbook named in
// "fail" it exits as for a failed node, and at that in "hang" it waits for Ctrl-C.
const stagedAnsible = `#!/bin/sh
while [ "$1" != --become ]; do shift; done
name=${2##*/}
cd "$HOME"
echo "$name" >>played
[ ! -d "answers/$name" ] || cp "answers/$name"/* "$SPRAYCAN_ANSWERS"
[ "$name" != "$(cat fail)" ] || exit 2
[ "$name" = "$(cat hang)" ] || exit 0
trap 'exit 99' INT
echo hanging
for _ in $(seq 600); do sleep 0.1; done
`

// newThreeControlPlanes has the environment "a", on a tree that installs a cluster.
func newThreeControlPlanes(t *testing.T) *project {
	t.Parallel()
	p := newMiniProject(t)
	for _, file := range []string{"kubespray/remove-node.yml", "kubespray/recover-control-plane.yml", "mine.yml"} {
		p.Write(file, "- {hosts: all, gather_facts: false}\n")
	}
	p.Write("kubespray/roles/kubernetes/node/tasks/main.yml", "[]\n")
	p.build("1.tar")
	p.install("1.tar")
	p.Write("hosts.ini", clusterHosts)
	p.Run("env", "create", "a", "-i", "hosts.ini")
	return p
}

func TestEveryRunWithDryRunCtrlCAndAFailingNode(t *testing.T) {
	p := newThreeControlPlanes(t)
	p.Fake("ansible-playbook", stagedAnsible)
	for _, c := range everyRun() {
		t.Log(c.command)
		p.stageAnswers(c.answers)
		args := strings.Fields(c.command)
		plays := strings.Fields(c.plays)
		untilHalfway := plays[:slices.Index(plays, c.halfway)+1]

		history := p.Run("env", "show", "a").Stdout
		assert.Equal(t, strings.Fields(c.looks), p.stage("", "", func() { p.Run(append(args, "--dry-run")...) }))
		assert.Equal(t, history, p.Run("env", "show", "a").Stdout, "a dry run leaves no history")

		assert.Equal(t, untilHalfway, p.stage(c.halfway, "", func() { p.Fail(5, args...) }))
		assert.Contains(t, p.Run("env", "list").Stdout, "failed (2)")

		assert.Equal(t, untilHalfway, p.stage("", c.halfway, func() { p.pressCtrlC(args) }))
		assert.Contains(t, p.Run("env", "list").Stdout, "(99)")

		assert.Equal(t, plays, p.stage("", "", func() { p.Run(args...) }), "the next run takes every step")
		assert.Contains(t, p.Run("env", "list").Stdout, " ok")
	}
}

func (p *project) stageAnswers(answers playAnswers) {
	require.NoError(p.T, os.RemoveAll(p.Path("answers")))
	for playbook, hosts := range answers {
		for host, answer := range hosts {
			line, err := json.Marshal(map[string]any{"host": host, "answer": answer})
			require.NoError(p.T, err)
			p.Write("answers/"+playbook+"/"+host, string(line)+"\n")
		}
	}
}

// stage tells stagedAnsible where to stop, and returns the playbooks that it was given while work ran.
func (p *project) stage(fail, hang string, work func()) []string {
	p.Write("fail", fail)
	p.Write("hang", hang)
	p.Write("played", "")
	work()
	return strings.Fields(p.Read("played"))
}

// pressCtrlC runs a command until stagedAnsible hangs, and interrupts it as a terminal does.
func (p *project) pressCtrlC(args []string) {
	command := p.Command(p.Binary, args...)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	screen, err := command.StdoutPipe()
	require.NoError(p.T, err)
	command.Stderr = command.Stdout
	require.NoError(p.T, command.Start())
	for lines := bufio.NewScanner(screen); lines.Text() != "hanging"; {
		require.True(p.T, lines.Scan(), "the playbook has not run")
	}
	require.NoError(p.T, syscall.Kill(-command.Process.Pid, syscall.SIGINT))
	_, _ = io.Copy(io.Discard, screen)
	require.Error(p.T, command.Wait())
	assert.Equal(p.T, 99, command.ProcessState.ExitCode())
}
