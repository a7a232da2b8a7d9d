package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/test/mini"
)

// notingAnsible notes its arguments in "played", and exits with the number in "status".
const notingAnsible = "#!/bin/sh\necho \"$@\" >>\"$HOME/played\"\nexit $(cat \"$HOME/status\")\n"

// TestEveryPlaybookCommand is the suite that each row of kubespray.Playbooks has to pass.
func TestEveryPlaybookCommand(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	for _, playbook := range kubespray.Playbooks() {
		p.Write("kubespray/"+playbook.File, "- hosts: all\n")
	}
	s := newVersionedSite(p, "v2.30.0 1.33.1", "v2.31.0 1.34.1")
	s.Write("hosts.ini", mini.Inventory)
	s.Fake("ansible-playbook", notingAnsible)
	for _, playbook := range kubespray.Playbooks() {
		c := playbookCase{s, playbook, playbook.Command}
		t.Log("the command", playbook.Command)
		s.Write("status", "0")
		s.create(c.env, 2)
		c.checkHelp()
		c.checkDryRun()
		c.checkQuestion()
		c.checkFailure()
		c.checkVersionsAndPrune()
		s.Run("env", "remove", c.env)
	}
}

type playbookCase struct {
	versionedSite
	playbook kubespray.Playbook
	env      string
}

// unconfirmed returns the command line of a run.
func (c playbookCase) unconfirmed(flags ...string) []string {
	args := []string{c.playbook.Command, c.env}
	if c.playbook.HostVariable != "" {
		args = append(args, "worker1")
	}
	return slices.Concat(args, []string{"--skip-preflight"}, flags)
}

func (c playbookCase) args(flags ...string) []string {
	if c.playbook.Destructive() {
		flags = append(flags, "--yes")
	}
	return c.unconfirmed(flags...)
}

// played returns the playbooks that Ansible was given while work ran.
func (c playbookCase) played(work func()) string {
	c.Write("played", "")
	work()
	return c.Read("played")
}

func (c playbookCase) checkHelp() {
	help := c.Run(c.playbook.Command, "--help").Stdout
	assert.Contains(c.T, help, c.playbook.Summary)
	assert.Contains(c.T, help, "spraycan "+c.playbook.Command+" prod")
	assert.Contains(c.T, help, "--vault-password-file")
	assert.NotZero(c.T, c.playbook.Change)
	assert.True(c.T, c.playbook.Destructive() || c.playbook.Confirmation == "", "nobody would be asked")
}

func (c playbookCase) checkDryRun() {
	var commands string
	assert.Empty(c.T, c.played(func() { commands = c.Run(c.args("--dry-run")...).Stdout }))
	pasted := c.played(func() { c.Expect(0, "sh", "-c", commands) })
	assert.Equal(c.T, pasted, c.played(func() { c.Run(c.args()...) }))
	assert.Regexp(c.T, `(?s)/nodes\.yml.*/kubespray/`+regexp.QuoteMeta(c.playbook.File), pasted)
	assert.Contains(c.T, pasted, c.playbook.Confirmation)
	if c.playbook.HostVariable != "" {
		assert.Contains(c.T, pasted, "-e "+c.playbook.HostVariable+"=worker1")
		assert.Contains(c.T, c.Fail(2, c.playbook.Command, c.env, "all", "--dry-run"), `has no host "all"`)
	}
	assert.Contains(c.T, c.Run("env", "list").Stdout, c.playbook.Command+" ok")
}

func (c playbookCase) checkQuestion() {
	if c.playbook.Destructive() {
		assert.Empty(c.T, c.played(func() { assert.Contains(c.T, c.Fail(2, c.unconfirmed()...), c.playbook.Destroys) }))
	}
}

func (c playbookCase) checkFailure() {
	for status, code := range map[int]int{2: 5, 250: 5, 99: 99} {
		c.Write("status", strconv.Itoa(status))
		assert.Contains(c.T, c.Fail(code, c.args()...), fmt.Sprint("ansible-playbook exited with status ", status))
		assert.Contains(c.T, c.Run("env", "list").Stdout, fmt.Sprintf("%s failed (%d)", c.playbook.Command, status))
	}
	c.Write("status", "0")
}

func (c playbookCase) checkVersionsAndPrune() {
	c.passes("deploy " + c.env)
	c.pin(c.env, 1)
	if c.playbook.Installs() {
		assert.Contains(c.T, c.Fail(2, c.args()...), "would go back")
		c.Run(c.args("--force-version")...)
	} else {
		c.Run(c.args()...)
	}
	c.pin(c.env, 2)
	c.Run(c.args()...)
	replaces := c.playbook.InstallsEverywhere() || c.playbook.Change == kubespray.RemovesCluster
	assert.Equal(c.T, replaces, strings.Contains(c.Run("prune", "--dry-run").Stdout, "free  prod/1"))
}
