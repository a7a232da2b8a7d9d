package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/need"
)

const (
	vaultSpec     = "kubespray: {source: kubespray}\ninventories: [prod]\ncontroller: false\n"
	withPassword  = "--vault-password-file=password"
	vaultedChoice = "kube_network_plugin: cilium\nkube_version: " + mini.Older + "\n"
)

func newVaultProject(t *testing.T) *project {
	t.Parallel()
	p := newMiniProject(t)
	p.Write("password", "sesame\n")
	p.Write("prod/hosts.ini", mini.Inventory)
	p.spec(vaultSpec)
	return p
}

func (p *project) encryptFiles(names ...string) {
	p.Expect(0, need.Tool(p.T, "ansible-vault"), append([]string{"encrypt", withPassword}, names...)...)
}

// inlineVault returns a value for a variable at the top of a file.
func (p *project) inlineVault(text string) string {
	return p.Expect(0, need.Tool(p.T, "ansible-vault"), "encrypt_string", withPassword, text).Stdout + "\n"
}

func (p *project) gapsOfPlan(flags ...string) (ids []string) {
	var plan struct{ Gaps []struct{ ID string } }
	require.NoError(p.T, json.Unmarshal([]byte(p.Run(append([]string{"plan", "--json"}, flags...)...).Stdout), &plan))
	for _, g := range plan.Gaps {
		ids = append(ids, g.ID)
	}
	return ids
}

func TestAVaultThatPicksCiliumIsReadOrIsAGap(t *testing.T) {
	p := newVaultProject(t)
	p.build("calico.tar")
	p.Write("prod/group_vars/all/vault.yml", vaultedChoice)
	plain := p.Run("plan", "--json")
	p.encryptFiles("prod/group_vars/all/vault.yml")

	check := []string{"check", "calico.tar", "-i", "prod"}
	assert.Contains(t, p.Expect(4, p.Binary, check...).Stdout, `"vault:group_vars/all/vault.yml"`)
	assert.Contains(t, p.Expect(4, p.Binary, append(check, withPassword)...).Stdout, "cilium/cilium")
	assert.Equal(t, []string{"vault:group_vars/all/vault.yml"}, p.gapsOfPlan())
	assert.Contains(t, p.failBuild(2), "--vault-password-file")
	p.Write("wrong", "barley")
	assert.Contains(t, p.Fail(2, "plan", "--vault-pass-file", "wrong"), "vault.yml: the vault password is wrong")

	p.encryptFiles("prod/hosts.ini")
	assert.Equal(t, plain, p.Run("plan", "--json", "--vault-id", "dev@wrong", "--vault-id", "prod@password"))
	p.Env = append(p.Env, "ANSIBLE_VAULT_PASSWORD_FILE=password")
	p.build("cilium.tar")
	p.Run("check", "cilium.tar", "-i", "prod")
}

func TestAForgottenVaultPasswordAsksForNoNewBundle(t *testing.T) {
	p := newVaultProject(t)
	p.Write("prod/group_vars/all/vault.yml", vaultedChoice)
	p.build("1.tar")
	p.install("1.tar")
	p.encryptFiles("prod/group_vars/all/vault.yml")

	refusal := p.Fail(4, "env", "create", "a", "-i", "prod")
	assert.Contains(t, refusal, "--vault-password-file")
	assert.NotContains(t, refusal, "build it again")
	assert.NotContains(t, refusal, "is not in the bundle")
	p.Run("env", "create", "a", "-i", "prod", withPassword)
}

func TestAWaivedVaultBuildsButGetsNoOverrides(t *testing.T) {
	p := newVaultProject(t)
	p.Write("prod/group_vars/all/vault.yml", "ansible_become_password: hunter2\n")
	p.encryptFiles("prod/group_vars/all/vault.yml")
	p.spec(vaultSpec + `waive: [{gap: "vault:group_vars/all/vault.yml", reason: only passwords}]`)
	p.build("1.tar")
	p.Run("check", "1.tar", "-i", "prod")
	p.install("1.tar")
	assert.Contains(t, p.Fail(4, "overrides", "-i", "prod"), "--vault-password-file")
	assert.Contains(t, p.Fail(4, "env", "create", "a", "-i", "prod"), "--vault-password-file")
	p.Run("env", "create", "a", "-i", "prod", withPassword)
	assert.Contains(t, p.Fail(4, "deploy", "a", "--dry-run"), "--vault-password-file")
	assert.Contains(t, p.Run("overrides", "-i", "prod", "--dir", "run", withPassword).Stdout, "--vault-password-file")
}

func TestAnInlineVaultIsAGapOnlyWhereItIsNeeded(t *testing.T) {
	p := newVaultProject(t)
	p.Write("prod/group_vars/all/a.yml",
		"ansible_become_password: "+p.inlineVault("hunter2")+"vault_version: "+p.inlineVault(mini.Older))
	assert.Empty(t, p.gapsOfPlan())

	p.Write("prod/group_vars/all/b.yml", `kube_version: "{{ vault_version }}"`)
	assert.Equal(t, []string{"vault:group_vars/all/a.yml#vault_version"}, p.gapsOfPlan())
	assert.Contains(t, planOf(p.User, withPassword).refs("file"), mini.KubeURL("kubelet", mini.Older, "amd64"))

	p.Write("prod/group_vars/all/b.yml", `containerd_registry_auth: [{registry: "{{ vault_version }}"}]`)
	assert.Equal(t, []string{"vault:group_vars/all/a.yml#vault_version"}, p.gapsOfPlan())
}

func TestNoMessageAndNoLockShowsADecryptedValue(t *testing.T) {
	p := newVaultProject(t)
	for _, content := range []string{
		"kube_version: hunter2",
		"word: !hunter2",
		"word: *hunter2",
		"runc_download_url: https://files.example.org/runc?k=hunter2",
		"vault_token: hunter2\nrunc_download_url: https://files.example.org/{{ vault_token }}/runc",
	} {
		p.Write("prod/group_vars/all.yml", content)
		p.encryptFiles("prod/group_vars/all.yml")
		message := p.Fail(2, "plan", withPassword)
		assert.Contains(t, message, "group_vars/all.yml")
		assert.NotContains(t, message, "hunter2")
	}
}

func TestARegistryThatAVaultNamesKeepsItsEntry(t *testing.T) {
	const (
		login   = `containerd_registry_auth: [{registry: "inside.example:9000", username: robot, password: hunter2}]`
		mirrors = `
user: robot
runc_download_url: "https://robot:hunter2@github.com/opencontainers/runc/releases/download/v{{ runc_version }}/runc.amd64"
containerd_registries_mirrors:
  - prefix: "inside.example:9000"
    mirrors:
      - host: "http://inside.example:9000"
        skip_verify: false
        header: {Authorization: "Bearer {{ user }}:{{ word | default('hunter2') }}"}
`
	)
	p := newVaultProject(t)
	p.build("1.tar")
	p.install("1.tar")
	entry := func() string {
		p.Run("overrides", "-i", "prod", "--dir", "run", withPassword)
		assert.NotRegexp(t, "inside.example|hunter2|robot", p.Read("run/overrides.yml"))
		return string(evaluated[json.RawMessage](p.User,
			`containerd_registries_mirrors | selectattr('prefix', '==', 'inside.example:9000') | first`,
			"-i", "prod/hosts.ini", "--limit", "cp1", withPassword)["cp1"])
	}
	p.Write("prod/group_vars/all/registry.yml", login+mirrors)
	p.encryptFiles("prod/group_vars/all/registry.yml")
	assert.JSONEq(t, `{"prefix": "inside.example:9000", "mirrors": [{"host": "http://inside.example:9000",
		"skip_verify": false, "header": {"Authorization": "Bearer robot:hunter2"}}]}`, entry())

	p.Write("prod/group_vars/all/registry.yml", "vault_registry: "+p.inlineVault("inside.example:9000")+
		strings.Replace(login, "inside.example:9000", "{{ vault_registry }}", 1))
	assert.Contains(t, p.Fail(4, "overrides", "-i", "prod"), "registry.yml#vault_registry")
	assert.Contains(t, entry(), `"host": "https://inside.example:9000"`)
}

func TestADefaultForACredentialNeverReachesTheOverrides(t *testing.T) {
	p := newVaultProject(t)
	p.build("1.tar")
	p.install("1.tar")
	for _, definition := range []string{
		`containerd_registries_mirrors: [{prefix: a.example, mirrors: [{host: "https://a.example",
  header: {Authorization: "{{ token | default('abc') }}"}}]}]`,
		`runc_download_url: "https://me:{{ token | default('abc') }}@github.com/opencontainers/runc/releases/download/` +
			`v{{ runc_version }}/runc.amd64"`,
	} {
		p.Write("prod/group_vars/all.yml", definition)
		message := p.Fail(2, "overrides", "-i", "prod")
		assert.Contains(t, message, "give that a variable of its own")
		assert.NotContains(t, message, "abc")
	}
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

func TestThePlanWithThePasswordEqualsThePlainOne(t *testing.T) {
	data := need.Shared(t, "kubespray")
	p := newVaultProject(t)
	sample := os.DirFS(filepath.Join(data, "cases/sample@v2.31.0/group_vars"))
	require.NoError(t, os.CopyFS(p.Path("prod/group_vars"), sample))
	const file = "prod/group_vars/k8s_cluster/k8s-cluster.yml"
	p.Write(file, regexp.MustCompile(`(?m)^kube_network_plugin: .*\n`).ReplaceAllString(p.Read(file), vaultedChoice))
	p.spec(fmt.Sprintf("kubespray: {version: v2.31.0, source: %q}\ninventories: [prod]\nnodes: [{os: ubuntu-24.04}]\n",
		filepath.Join(data, "fixtures/v2.31.0")))
	plain := p.Run("plan", "--json", "--offline")
	assert.Contains(t, plain.Stdout, "quay.io/cilium/cilium")
	assert.NotContains(t, plain.Stderr+plain.Stdout, "inventory-skipped")

	p.encryptFiles(p.glob("prod/group_vars/*/*.yml")...)
	assert.Equal(t, plain, p.Run("plan", "--json", "--offline", withPassword))
	assert.Contains(t, p.gapsOfPlan("--offline"), "vault:group_vars/k8s_cluster/k8s-cluster.yml")
}
