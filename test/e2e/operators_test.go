package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

// idleSudo tells Ansible that it has become root, and runs nothing.
const idleSudo = `#!/bin/sh
for command; do :; done
exec sh -c "${command%%;*}"
`

// clientPlay writes the kubeconfig in the way, and with the modes, that kubespray does.
const clientPlay = `
- hosts: kube_control_plane
  become: false
  gather_facts: false
  tasks:
    - file: {path: "{{ artifacts_dir }}", state: directory, mode: "0750"}
    - copy:
        content: "{{ lookup('password', credentials_dir ~ '/key.creds') }} {{ lookup('env', 'USER') }}"
        dest: "{{ artifacts_dir }}/admin.conf"
        mode: "0600"
`

func TestTwoOperatorsWithoutRootShareAnEnvironment(t *testing.T) {
	need.Root(t)
	need.Tool(t, "ansible-playbook")
	t.Parallel()
	const operators = 4242
	p := newMiniProject(t)
	p.Write("kubespray/cluster.yml", clientPlay)
	sudo := p.Write("sudo", idleSudo)
	p.Write("hosts.ini", "[kube_control_plane]\ncp1 ansible_connection=local ansible_python_interpreter=/usr/bin/python3 ansible_become_exe="+sudo+"\n")
	p.build("1.tar")
	p.install("1.tar")
	p.Expect(0, "chmod", "755", sudo, p.Dir, filepath.Dir(p.Dir))
	// As the service's install leaves it.
	require.NoError(t, os.Chown(p.Path("site/environments"), 0, operators))
	require.NoError(t, os.Chmod(p.Path("site/environments"), 0o770|os.ModeSetgid))

	as := func(name string, id uint32, args ...string) string {
		home := p.Path("home-" + name)
		require.NoError(t, os.MkdirAll(home, 0o700))
		require.NoError(t, os.Chown(home, int(id), int(id)))
		command := p.Command(p.Binary, args...)
		command.Env = append(command.Env, "HOME="+home, "USER="+name, "ANSIBLE_REMOTE_TMP="+home+"/tmp", "ANSIBLE_PIPELINING=1")
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: id, Gid: id, Groups: []uint32{operators}}}
		result := p.Exec(command)
		require.Zero(t, result.Code, result.Stdout+result.Stderr)
		return result.Stdout
	}
	as("daemon", 1, "env", "create", "a", "-i", "hosts.ini")
	as("daemon", 1, "deploy", "a", "--skip-preflight")
	key := p.Read("site/environments/a/credentials/key.creds")
	as("bin", 2, "deploy", "a", "--skip-preflight")
	assert.Equal(t, key[:len(key)-1]+" bin", as("daemon", 1, "exec", "a", "--", "sh", "-c", `cat "$KUBECONFIG"`))
	assert.Equal(t, "660 4242\n", p.Expect(0, "stat", "-c", "%a %g", "site/environments/a/artifacts/admin.conf").Stdout)
	as("daemon", 1, "env", "remove", "a", "--destroy-credentials")
}
