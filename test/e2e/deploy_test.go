package e2e

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/need"
)

// nodeSudo stands in for sudo, and gives the command its own /etc, /usr, /var and /run.
// It hides curl, as a minimal system has none, and skips the slow rehash of every public CA.
const nodeSudo = `#!/bin/sh
for command; do :; done
exec unshare --mount sh -ec '
	for dir in etc usr var; do
		mkdir -p "$0/$dir" "$0/work/$dir"
		mount -t overlay overlay -o "lowerdir=/$dir,upperdir=$0/$dir,workdir=$0/work/$dir" "/$dir"
	done
	mount -t tmpfs tmpfs /run
	rm -f /usr/bin/curl
	echo "cat /usr/local/share/ca-certificates/spraycan-site.crt >>/etc/ssl/certs/ca-certificates.crt || :" >/usr/sbin/update-ca-certificates
	exec sh -c "$1"' "${0%/*}" "$command"
`

// clusterPlay has what the tests need of kubespray beyond its downloads.
const clusterPlay = `
- hosts: kube_control_plane
  gather_facts: false
  tags: client
  tasks:
    - copy: {content: "{{ lookup('password', credentials_dir ~ '/key.creds') }}", dest: "{{ artifacts_dir }}/admin.conf"}
      when: kubeconfig_localhost and lookup('pipe', 'mkdir -p ' ~ artifacts_dir) == ''
    - command: "{{ last_command }}"
      when: last_command is defined
`

// downloadLogin takes a download's login from where kubespray does.
var downloadLogin = strings.NewReplacer("{{ item.value }}", "{{ download_defaults | default({}) | combine(item.value) }}", "get_url:", `get_url:
    url_username: "{{ download.username | default(omit) }}"
    url_password: "{{ download.password | default(omit) }}"
    force_basic_auth: "{{ download.force_basic_auth | default(omit) }}"`)

const siteCA = "/usr/local/share/ca-certificates/spraycan-site.crt"

func (p *project) localNode(name, variables string) string {
	sudo := p.WriteScript("nodes/"+name+"/sudo", nodeSudo)
	return fmt.Sprintf("%s ansible_connection=local ansible_become_exe=%s ansible_python_interpreter=/usr/bin/python3 local_release_dir=%s ip=127.0.0.1 %s\n",
		name, sudo, p.Path("nodes/"+name+"/releases"), variables)
}

// newDeployable has a running site, and the environment "a" of one node.
func newDeployable(t *testing.T) (*project, *harness.Site) {
	need.Root(t)
	need.Tool(t, "ansible-playbook")
	t.Parallel()
	p := newMiniProject(t)
	p.Env = append(p.Env, "ANSIBLE_BECOME_ALLOW_SAME_USER=1", "ANSIBLE_PIPELINING=1")
	p.Write("kubespray/cluster.yml", p.Read("kubespray/cluster.yml")+clusterPlay)
	const downloads = "kubespray/roles/download/tasks/main.yml"
	p.Write(downloads, downloadLogin.Replace(p.Read(downloads)))
	p.Write("my inventory/hosts.ini", "[etcd:children]\nkube_control_plane\n[kube_control_plane]\n"+p.localNode("cp1", ""))
	p.build("1.tar")
	site := p.Serve("1.tar")
	p.Run("env", "create", "a", "-i", "my inventory")
	return p, site
}

func (p *project) addNodes(lines string) {
	p.Write("my inventory/hosts.ini", p.Read("my inventory/hosts.ini")+lines)
}

// The login is for kubernetes-sigs/kubespray#10294: it has to apply from the first download, and show nowhere.
func TestDeployScaleAndReset(t *testing.T) {
	p, _ := newDeployable(t)
	closeSite(p.User)
	inventory := contentsOf(t, p.Path("my inventory"))
	// At this level Ansible prints every command line and every module's arguments.
	deployed := p.Run("deploy", "a", "--", "-vvvv")
	assert.Contains(t, deployed.Stdout, "PLAY RECAP")
	assertNoPassword(t, deployed.Stdout+deployed.Stderr+p.Run("deploy", "a", "--dry-run").Stdout+p.Run("status", "--json").Stdout+p.Read("serve.log"))
	assert.Equal(t, "site/environments/.login-nodes\n", p.Expect(0, "grep", "-rlF", "-e", "hunter2", "-e", encodedLogin, "site", "nodes", "1.tar").Stdout)
	assert.Equal(t, mini.Content(mini.RuncURL("amd64")), p.Read("nodes/cp1/releases/runc"))
	assert.FileExists(t, p.Path("nodes/cp1"+siteCA))
	assert.NoDirExists(t, "/var/lib/spraycan-node")
	assert.Equal(t, inventory, contentsOf(t, p.Path("my inventory")))
	assert.FileExists(t, p.Path("site/environments/a/facts/cp1"))
	assert.Contains(t, p.Fail(2, "env", "remove", "a"), "key.creds")

	p.addNodes("[kube_node]\n" + p.localNode("added", ""))
	p.Run("scale", "a", "--skip-preflight", "--", "--limit", "added")
	assert.FileExists(t, p.Path("nodes/added/releases/kubelet"))
	assert.FileExists(t, p.Path("site/environments/a/facts/cp1"))

	assert.Contains(t, p.Fail(2, "reset", "a"), "not confirmed")
	assert.DirExists(t, p.Path("nodes/cp1/releases"))
	reset := p.Command(p.Binary, "reset", "a", "--skip-preflight", "--restore-nodes", "--", "-l", "cp1")
	reset.Stdin = strings.NewReader("a\n")
	result := p.Exec(reset)
	require.Zero(t, result.Code, result.Stdout)
	assert.NoDirExists(t, p.Path("nodes/cp1/releases"))
	assert.NoFileExists(t, p.Path("nodes/cp1"+siteCA))
	assert.DirExists(t, p.Path("nodes/added/releases"))
	assert.FileExists(t, p.Path("nodes/added"+siteCA))

	p.Run("env", "remove", "a", "--destroy-credentials")
	assert.FileExists(t, p.Path("my inventory/hosts.ini"))
}

func TestVaultAndLimitReachEveryPlaybookOfASeparateEtcdHost(t *testing.T) {
	p, _ := newDeployable(t)
	p.addNodes("[etcd]\n" + p.localNode("etcd1", ""))
	p.Write("password", "sesame")
	p.Write("my inventory/group_vars/etcd/vault.yml", "ansible_become_password: hunter2\n")
	p.Expect(0, "ansible-vault", "encrypt", "--vault-password-file", "password", "my inventory/group_vars/etcd/vault.yml")
	result := p.Run("deploy", "a", "--", "--vault-pass-file", "password", "-bl", "etcd1", "-e", "ansible_become=true token=hunter2")
	assert.Regexp(t, "etcd1 .* ok", result.Stderr)
	assert.FileExists(t, p.Path("nodes/etcd1"+siteCA))
	assert.DirExists(t, p.Path("nodes/etcd1/releases"))
	assert.NoDirExists(t, p.Path("nodes/cp1/etc"))
	p.Expect(1, "grep", "-r", "hunter2", "site/environments")
}

func TestUpgradeMovesThePinOnlyOnSuccess(t *testing.T) {
	p, site := newDeployable(t)
	p.spec(miniSpec + "vars: {kube_version: " + mini.Older + "}\n")
	p.build("2.tar")
	p.Run("install", "2.tar", "--no-start")
	p.Run("env", "create", "b", "-i", "my inventory")
	kubectlOf := func(env string) string {
		return p.Run("exec", env, "--", "sh", "-c", `cat "$SPRAYCAN_KIT/bin/kubectl"`).Stdout
	}
	assert.Contains(t, kubectlOf("b"), mini.Older)

	// The failing command also asks the site for something that it lacks.
	fetch := fmt.Sprintf(`{"last_command": "/usr/bin/python3 -c 'import urllib.request as r; r.urlopen(\"%s/files/example.org/gone\")'"}`, site.URL)
	message := p.Fail(5, "upgrade", "a", "--bundle", "prod/2", "--force-version", "--skip-preflight", "--", "--tags", "client", "-e", fetch)
	assert.Contains(t, message, "https://example.org/gone")
	assert.Contains(t, p.Run("env", "list").Stdout, "prod/1 -> prod/2  upgrade failed (2)")
	assert.Contains(t, kubectlOf("a"), mini.Newer)
	assert.Contains(t, p.Fail(2, "upgrade", "a"), "--bundle prod/2 to go on")

	p.Run("upgrade", "a", "--bundle", "prod/2", "--force-version", "--skip-preflight")
	assert.Regexp(t, `a +prod/2 +upgrade ok`, p.Run("env", "list").Stdout)
	assert.Contains(t, p.Read("nodes/cp1/releases/kubelet"), mini.Older)
}

func TestDryRunCommandsWorkWhenPasted(t *testing.T) {
	p, _ := newDeployable(t)
	commands := p.Run("deploy", "a", "--dry-run", "--", "-e", `last_command='touch "it works"'`).Stdout
	assert.NoDirExists(t, p.Path("nodes/cp1/etc"))
	assert.Contains(t, p.Expect(0, "sh", "-c", commands).Stdout, "failed=0")
	assert.FileExists(t, p.Path("nodes/cp1/releases/kubeadm"))
}

func TestCtrlCStopsAnsibleAndFreesTheEnvironment(t *testing.T) {
	p, _ := newDeployable(t)
	deploy := p.Command(p.Binary, "deploy", "a", "--skip-preflight", "--", "--tags", "client", "-e", "last_command='sleep 300'")
	deploy.Env = append(deploy.Env, "ANSIBLE_FORCE_COLOR=1")
	deploy.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	out, err := deploy.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, deploy.Start())
	var screen string
	for lines := bufio.NewScanner(out); !strings.Contains(screen, "TASK [command]"); screen += lines.Text() {
		require.True(t, lines.Scan(), screen)
	}
	assert.Contains(t, p.Fail(1, "scale", "a"), "in use")
	require.NoError(t, syscall.Kill(-deploy.Process.Pid, syscall.SIGINT))
	_, _ = io.Copy(io.Discard, out)
	require.Error(t, deploy.Wait())
	assert.Equal(t, 99, deploy.ProcessState.ExitCode(), "Ansible's status for an interrupt")

	logs := p.glob("site/environments/a/logs/*")
	require.NotEmpty(t, logs)
	log := p.Read(strings.TrimPrefix(logs[0], p.Dir))
	assert.Contains(t, screen, "\x1b[")
	assert.Contains(t, log, "User interrupted execution")
	assert.NotContains(t, log, "\x1b[")
	p.Run("scale", "a", "--dry-run")
}

func TestPreflightReportsEveryNodeAndChangesNone(t *testing.T) {
	need.Tool(t, "ssh")
	p, site := newDeployable(t)
	p.addNodes("[etcd]\n" + p.localNode("alien", "") + "[kube_node]\nabsent ansible_host=127.0.0.1 ansible_port=1 ansible_ssh_common_args=\n" +
		p.localNode("online", "http_proxy=http://user:hunter2/x@127.0.0.1:1 ntp_manage_config=true"))
	p.addNodes(fmt.Sprintf("hidden ansible_ssh_executable=%s\n[all]\nbastion ansible_host=127.0.0.1 ansible_port=1 ansible_user=jump\n",
		p.Write("nodes/alien/usr/ssh", "#!/bin/sh\necho \"$*\" >>\"$0.words\"\nexit 255\n")))
	p.Write("my inventory/group_vars/k8s_cluster.yml", "ntp_enabled: true\n")
	p.Write("nodes/alien/usr/local/bin/uname", "#!/bin/sh\necho aarch64\n")
	p.Write("nodes/alien/usr/local/bin/date", "#!/bin/sh\necho 1000000000\n")
	p.Expect(0, "chmod", "-R", "755", "nodes/alien/usr")
	message := p.Fail(4, "deploy", "a")
	for _, want := range []string{"cp1 .* ok", "alien: it is .*/arm64", "alien: its clock is .* behind", "absent: .*refused", "online: .*proxy 127.0.0.1:1", "online: ntp_servers"} {
		assert.Regexp(t, want, message)
	}
	assert.NotContains(t, message, "hunter2")
	assert.Regexp(t, "ProxyCommand=.*jump", p.Read("nodes/alien/usr/ssh.words"))
	assert.NoDirExists(t, p.Path("nodes/cp1/var/lib/spraycan-node"))

	site.Stop()
	assert.Contains(t, p.Fail(1, "preflight", "a", "--", "--limit", "cp1"), "cp1: it cannot reach "+site.URL)

	// A mirror stands in for the site. It is no registry of that layout, although it answers.
	_, mirror, mirrorFlag := p.newMirror(t, "1.tar")
	p.Run("env", "update", "a", mirrorFlag, "--registry", mirror.URL+"/k8s,ca="+mirror.CA)
	found := p.Expect(1, p.Binary, "preflight", "a", "--", "--limit", "cp1")
	assert.Regexp(t, "(?s)cp1 [^\n]* ok\n"+mirror.URL+" [^\n]* ok\n.*warning: cp1: it cannot reach "+site.URL, found.Stdout)
	assert.Regexp(t, "(?s)files come from "+mirror.URL+".*/k8s: it refuses the login", found.Stderr)
	assert.Contains(t, p.Read("site/environments/a/bundles/prod/1/overrides.yml"), "spraycan_files_url: "+mirror.URL)
}

func TestOnATerminalCtrlCArrivesOnceAndColoursStay(t *testing.T) {
	need.Tool(t, "script")
	need.Tool(t, "python3")
	p := newInstalled(t)
	p.Run("env", "create", "a", "-i", "hosts.ini")
	// Unlike Ansible, this counts its interrupts.
	p.Fake("ansible-playbook", `#!/usr/bin/env python3
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("colours", os.environ.get("ANSIBLE_FORCE_COLOR"))
count = 0
while signal.sigtimedwait([signal.SIGINT], 1 if count else 60): count += 1
exit(40 + count)
`)
	p.Env = append(p.Env, "NO_COLOR=", "ANSIBLE_NOCOLOR=")
	terminal := p.Command("script", "-qec", "exec "+p.Binary+" deploy a --skip-preflight", "/dev/null")
	keys, err := terminal.StdinPipe()
	require.NoError(t, err)
	screen, err := terminal.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, terminal.Start())
	for lines := bufio.NewScanner(screen); !strings.Contains(lines.Text(), "colours 1"); {
		require.True(t, lines.Scan())
	}
	_, err = keys.Write([]byte{3})
	require.NoError(t, err)
	_, _ = io.Copy(io.Discard, screen)
	require.Error(t, terminal.Wait())
	assert.Equal(t, 41, terminal.ProcessState.ExitCode())
}
