package e2e

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

const firstKit = "site/environments/a/bundles/prod/1/"

// installNextTree installs prod/2, with another kubespray.
func (p *project) installNextTree() {
	p.Write("kubespray/cluster.yml", p.Read("kubespray/cluster.yml")+"# the next release\n")
	p.build("2.tar")
	p.install("2.tar")
}

func TestPurgeDeletesNothingOfTheUsersUnasked(t *testing.T) {
	p := newInstalled(t)
	p.Run("env", "create", "a", "-i", "hosts.ini")
	p.Run("deploy", "a", "--skip-preflight")
	p.Run("overrides", "-i", "hosts.ini")
	for _, name := range []string{
		"site/environments/a/terraform/terraform.tfstate", "site/environments/a/logs/notes.txt", firstKit + "key.creds",
		"site/environments/damaged/artifacts/admin.conf", "site/environments/notes.txt",
		"site/prod.tar", "site/tools/mine",
	} {
		path := p.Write(name, "the user's")
		assert.Contains(t, p.Fail(2, "uninstall", "--purge", "--yes"), path)
		require.NoError(t, os.Remove(path))
	}

	running, err := os.Open(p.Path("site/environments/a"))
	require.NoError(t, err)
	defer running.Close()
	require.NoError(t, syscall.Flock(int(running.Fd()), syscall.LOCK_EX))
	assert.Contains(t, p.Fail(1, "uninstall", "--purge", "--yes"), "a is in use")
	p.Fail(1, "uninstall", "--purge", "--yes", "--destroy-credentials")
	require.NoError(t, syscall.Flock(int(running.Fd()), syscall.LOCK_UN))

	p.Run("uninstall", "--purge", "--yes")
	assert.NoDirExists(t, p.Path("site"))
	p.install("1.tar")
	p.Write("site/prod.tar", "the user's")
	p.Run("uninstall", "--purge", "--yes", "--destroy-credentials")
	assert.NoDirExists(t, p.Path("site"))
}

func TestFilesOfTheUsersInAKitStayAndItsKeysFollowThePin(t *testing.T) {
	p := newInstalled(t)
	p.Run("env", "create", "a", "-i", "hosts.ini")
	p.Write(firstKit+"kubespray/playbooks/credentials/token.creds", "key")
	p.Write(firstKit+"mine.yml", "a playbook")
	p.Write(firstKit+"kubespray/library/__pycache__/kube.cpython-312.pyc", "")
	refusal := p.Fail(2, "env", "remove", "a")
	assert.Regexp(t, `(?s)token\.creds.*mine\.yml`, refusal)
	assert.NotContains(t, refusal, ".pyc")

	p.installNextTree()
	p.Run("upgrade", "a", "--bundle", "prod/2", "--skip-preflight")
	assert.Equal(t, "key", p.Read("site/environments/a/bundles/prod/2/kubespray/playbooks/credentials/token.creds"))
	assert.Regexp(t, `(?s)free  prod/1.*mine\.yml`, p.Run("prune").Stdout)
	p.Run("prune")
	left := p.Expect(0, "find", firstKit, "!", "-type", "d", "-printf", `%f\n`).Stdout
	assert.ElementsMatch(t, []string{"token.creds", "mine.yml"}, strings.Fields(left))
	assert.Contains(t, p.Fail(2, "env", "remove", "a"), firstKit+"mine.yml")

	// The tree is completed around them when its bundle comes back.
	p.install("1.tar", "--allow-older")
	p.Run("env", "update", "a", "--bundle", "prod/1")
	assert.FileExists(t, p.Path(firstKit+"kubespray/cluster.yml"))
}

func TestAChangedKitIsNotRunAndNotLost(t *testing.T) {
	p := newInstalled(t)
	p.Run("env", "create", "a", "-i", "hosts.ini")
	original := p.Read(firstKit + "kubespray/cluster.yml")
	for _, name := range []string{
		"kubespray/cluster.yml", "bin/ansible-playbook", "kubespray/group_vars/all.yml", "filter_plugins/a.py",
		"kubespray/roles/download/handlers/main.yml",
	} {
		p.WriteScript(firstKit+name, "#!/bin/sh\n")
		assert.Contains(t, p.Fail(3, "deploy", "a", "--skip-preflight"), strings.TrimPrefix(name, "kubespray"))
		p.Run("env", "update", "a")
	}
	p.Write(firstKit+"kubespray/inventory/mine/group_vars/all.yml", "")
	p.Run("deploy", "a", "--skip-preflight")
	assert.Equal(t, original, p.Read(firstKit+"kubespray/cluster.yml"))
	moved := p.Expect(0, "find", "site/environments/a/changed", "-type", "f", "-printf", `%f\n`).Stdout
	assert.Len(t, strings.Fields(moved), 5)
}

func TestPruneKeepsWhatOverridesGaveOut(t *testing.T) {
	p := newInstalled(t)
	p.Run("overrides", "-i", "hosts.ini", "--dir", "run")
	p.Write("run/kubespray/playbooks/credentials/token.creds", "key")
	p.installNextTree()
	pruned := p.Run("prune")
	assert.Contains(t, pruned.Stdout, "keep  prod/1  `overrides` gave it out")
	assert.NotContains(t, pruned.Stderr, "warning")

	p.Run("overrides", "-i", "hosts.ini", "--dir", "run")
	assert.Equal(t, "key", p.Read("run/kubespray/playbooks/credentials/token.creds"))
	assert.Contains(t, p.Run("prune", "--release", "prod/1").Stdout, "free  prod/1")
	p.install("1.tar", "--allow-older")
	p.Run("overrides", "-i", "hosts.ini", "--bundle", "prod/1", "--untracked")
	assert.Contains(t, p.Run("prune", "--dry-run").Stdout, "free  prod/1")
	p.Run("overrides", "-i", "hosts.ini", "--bundle", "prod/1")
	assert.Contains(t, p.Run("prune").Stdout, "keep  prod/1")
}

func TestSeparatorsInPathsDoNotSplitThem(t *testing.T) {
	need.Tool(t, "ansible-playbook")
	t.Parallel()
	p := newMiniProject(t)
	p.Env = append(p.Env, "SPRAYCAN_SITE="+p.Path("a:b,c/site"), "TMPDIR="+t.TempDir(), "ANSIBLE_ROLES_PATH=/nowhere")
	helm := "https://get.helm.sh/helm-v3.18.4-linux-" + runtime.GOARCH + ".tar.gz"
	p.WriteScript("linux-"+runtime.GOARCH+"/helm", "#!/bin/sh\necho bundled\n")
	sum := p.up.AddFile(helm, []byte(p.Expect(0, "tar", "-czf", "-", "linux-"+runtime.GOARCH).Stdout))
	p.spec(miniSpec + fmt.Sprintf("extra: {files: [{url: %q, checksum: %q}]}\n", helm, sum))
	p.build("1.tar")
	p.install("1.tar")
	p.Write("x,y/east,west.ini", p.Read("hosts.ini"))
	p.Write("x,y/group_vars/all.yml", "colour: mauve\n")
	p.Write("x,y/artifacts/admin.conf", "{apiVersion: v1, kind: Config, current-context: mine}")
	p.Write("roles.yml", "[{hosts: all, roles: [download]}]")
	p.Run("env", "create", "a", "-i", "x,y/east,west.ini")

	assert.Equal(t, "bundled\n", p.Run("exec", "a", "--", "sh", "-c", "helm").Stdout)
	assert.Equal(t, "mine\n", p.Run("exec", "a", "--", need.Tool(t, "kubectl"), "config", "current-context").Stdout)
	assert.Contains(t, p.Run("exec", "a", "--", "ansible-inventory", "--list").Stdout, "mauve")
	p.Run("exec", "a", "--", "ansible-playbook", "--syntax-check", "roles.yml")
	p.Run("deploy", "a", "--", "--syntax-check")
}
