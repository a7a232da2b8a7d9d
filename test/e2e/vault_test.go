package e2e

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spraycan/spraycan/test/need"
)

const withPassword = "--vault-password-file=password"

func (p *project) encryptFiles(names ...string) {
	p.Expect(0, need.Tool(p.T, "ansible-vault"), append([]string{"encrypt", withPassword}, names...)...)
}

func TestARunAsksForThePasswordOnceAndWritesNothingDecrypted(t *testing.T) {
	p, _ := newDeployable(t)
	p.Write("password", "sesame")
	p.WriteScript("ask", "#!/bin/sh\necho asked >>asked\necho sesame\n")
	p.Write("my inventory/group_vars/all/vault.yml", "ansible_become_password: hunter2\n")
	p.Write("extra.yml", "token: hunter3\n")
	p.encryptFiles("my inventory/group_vars/all/vault.yml", "extra.yml")
	assert.Contains(t, p.Fail(4, "deploy", "a", "--", "-e", "@extra.yml"), "extra.yml: the file is encrypted")

	p.Env = append(p.Env, "TMPDIR="+filepath.Dir(p.Write("tmp/keep", "")))
	p.Run("deploy", "a", "--vault-id", "prod@ask", "--", "-e", "@extra.yml", "-e", `{"ansible_ssh_user": "root"}`)
	assert.Equal(t, "asked\n", p.Read("asked"))
	assert.Empty(t, p.glob("tmp/spraycan-vault-*"))

	for _, flags := range [][]string{{"--vault-id", "prod@ask"}, {"--", "--vault-id", "prod@ask"}} {
		lines := p.Run(append([]string{"deploy", "a", "--dry-run"}, flags...)...).Stdout
		assert.Equal(t, strings.Count(lines, " &&\n")+1, strings.Count(lines, " --vault-id prod@ask"), lines)
	}

	p.Fake("ansible-playbook", "#!/bin/sh\nprintf 'item=hunter2 and hunter3'\n")
	typed := p.Command(p.Binary, "deploy", "a", "--skip-preflight", "--", "-Je", "@extra.yml")
	typed.Stdin = strings.NewReader("sesame\n")
	typed.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // With no terminal the answer comes from standard input.
	result := p.Exec(typed)
	assert.Contains(t, result.Stdout, "item=hunter2", result.Stderr)
	p.Expect(0, "grep", "-rF", "item=[vaulted] and [vaulted]", "site/environments")
	p.Expect(1, "grep", "-rE", "hunter[23]|sesame", "site/environments", "tmp")
}
