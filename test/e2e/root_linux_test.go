package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/need"
)

// The operators are the users daemon and bin, which every Linux has. sys is no operator.
const (
	operatorsGroup = 4242
	daemonUser     = 1
	binUser        = 2
	sysUser        = 3
)

const plainKubeconfig = `apiVersion: v1
kind: Config
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]
contexts: [{name: c, context: {cluster: c, user: u}}]
current-context: c
users: [{name: u, user: {token: the-token}}]
`

// planted notes who ran it, in a directory that all can write.
const planted = "#!/bin/sh\nid -u >>%s/ran\n"

// sharedSite is a site as the service's install of v0.1.0 leaves it.
type sharedSite struct{ *project }

func newSharedSite(t *testing.T) sharedSite {
	need.Root(t)
	t.Parallel()
	p := newMiniProject(t)
	p.Write("kubespray/cluster.yml", clientPlay)
	p.Write("inventory/hosts.ini", p.Read("hosts.ini"))
	p.build("1.tar")
	p.install("1.tar")
	p.Fake("ansible-playbook", idleAnsible)
	p.Expect(0, "chmod", "755", p.Dir, filepath.Dir(p.Dir))
	p.Expect(0, "install", "-d", "-m", "777", "public")
	p.Expect(0, "chgrp", strconv.Itoa(operatorsGroup), "site/environments", "site/tools")
	p.Expect(0, "chmod", "2770", "site/environments")
	p.Expect(0, "chmod", "2775", "site/tools")
	require.NoError(t, os.Chmod(p.Write("secret", "only-for-root"), 0o600))
	p.WriteScript("planted", fmt.Sprintf(planted, p.Path("public")))
	return sharedSite{p}
}

// as runs a program as an operator.
func (s sharedSite) as(id uint32, program string, args ...string) harness.Result {
	home := s.Path(fmt.Sprint("home-", id))
	require.NoError(s.T, os.MkdirAll(home, 0o700))
	require.NoError(s.T, os.Chown(home, int(id), int(id)))
	command := s.Command(program, args...)
	command.Env = append(command.Env, "HOME="+home)
	credential := &syscall.Credential{Uid: id, Gid: id, Groups: []uint32{operatorsGroup}}
	command.SysProcAttr = &syscall.SysProcAttr{Credential: credential}
	return s.Exec(command)
}

func (s sharedSite) operator(code int, args ...string) harness.Result {
	s.T.Helper()
	result := s.as(daemonUser, s.Binary, args...)
	require.Equal(s.T, code, result.Code, "%v\n%s%s", args, result.Stdout, result.Stderr)
	return result
}

// plant has an operator run a script in an environment's directory.
func (s sharedSite) plant(env, script string) {
	s.T.Helper()
	result := s.as(daemonUser, "sh", "-ec", `top=$PWD; cd site/environments/`+env+"; "+script)
	require.Zero(s.T, result.Code, result.Stderr)
}

// shareAsBefore gives an environment the group and modes that v0.1.0 gave all of them.
func (s sharedSite) shareAsBefore(env string) {
	dir := "site/environments/" + env
	s.Expect(0, "find", dir, "!", "-type", "l", "-exec", "chgrp", strconv.Itoa(operatorsGroup), "{}", "+")
	s.Expect(0, "chmod", "-R", "g=u", dir)
	s.Expect(0, "find", dir, "-type", "d", "-exec", "chmod", "g+s", "{}", "+")
	s.Expect(0, "chmod", "-t", "site/environments")
}

func (s sharedSite) requireSecretIsSafe() {
	s.T.Helper()
	require.Empty(s.T, s.as(binUser, "grep", "-rls", "only-for-root", "site").Stdout)
	require.Equal(s.T, "only-for-root", s.Read("secret"))
	require.Equal(s.T, "600 0\n", s.Expect(0, "stat", "-c", "%a %g", "secret").Stdout)
}

func TestOperatorsCanReadRootsEnvironmentAndChangeNothing(t *testing.T) {
	s := newSharedSite(t)
	s.Write("inventory/artifacts/admin.conf", plainKubeconfig)
	const withOpenUmask = `umask 0; "$0" env create a -i inventory/hosts.ini; "$0" deploy a --skip-preflight`
	s.Expect(0, "sh", "-ec", withOpenUmask, s.Binary)

	assert.Empty(t, s.as(daemonUser, "find", "site/environments/a", "!", "-type", "l", "-writable").Stdout)
	assert.NotZero(t, s.as(daemonUser, "mv", "site/environments/a", "site/environments/b").Code)
	assert.Equal(t, plainKubeconfig, s.operator(0, "exec", "a", "--", "sh", "-c", `cat "$KUBECONFIG"`).Stdout)
	assert.Contains(t, s.operator(0, "env", "list").Stdout, "deploy ok")
	assert.Contains(t, s.operator(2, "deploy", "a").Stderr, "--owner")
	s.operator(2, "env", "remove", "a", "--destroy-credentials")
	s.operator(2, "env", "update", "a", "--owner", "daemon")

	s.Run("env", "update", "a", "--owner", "bin")
	s.operator(0, "deploy", "a", "--skip-preflight")
	s.Fail(2, "deploy", "a", "--skip-preflight")
	s.operator(0, "env", "remove", "a", "--destroy-credentials")
	s.Run("env", "create", "a", "-i", "inventory/hosts.ini")
}

func TestRootRunsNothingForAnOperatorsEnvironment(t *testing.T) {
	s := newSharedSite(t)
	s.operator(0, "env", "create", "a", "-i", "inventory/hosts.ini")
	s.Run("status", "--verify")
	s.plant("a", `mkdir artifacts; touch artifacts/admin.conf
		for name in ansible-playbook kubectl; do cp --remove-destination $top/planted bundles/prod/1/bin/$name; done
		echo '# mine' >>bundles/prod/1/kubespray/cluster.yml`)

	for _, args := range [][]string{
		{"deploy", "a", "--skip-preflight"}, {"preflight", "a"}, {"reset", "a", "--yes"}, {"env", "update", "a"},
		{"exec", "a", "--", "kubectl"}, {"smoke", "a", "--timeout", "1ms"}, {"addon", "list", "a"},
	} {
		assert.Contains(t, s.Fail(2, args...), "env update a --owner root -i INVENTORY", args)
	}
	assert.Regexp(t, `(?s)bin/ansible-playbook.*cluster\.yml`, s.Fail(3, "status", "--verify"))
	s.operator(3, "deploy", "a", "--skip-preflight")

	s.Fail(2, "env", "update", "a", "--owner", "root")
	s.Run("env", "update", "a", "--owner", "root", "-i", "inventory/hosts.ini")
	s.Run("deploy", "a", "--skip-preflight")
	s.Run("status", "--verify")
	assert.NoFileExists(t, s.Path("public/ran"))
}

func TestRootTakesOverItsOldEnvironmentAndTrustsNothingInIt(t *testing.T) {
	s := newSharedSite(t)
	const env = "site/environments/a/"
	s.Run("env", "create", "a", "-i", "inventory/hosts.ini")
	s.Run("deploy", "a", "--skip-preflight")
	s.Write(env+"credentials/key.creds", "abc123\n")
	s.Write(env+"bundles/prod/1/kubespray/playbooks/keys/other.creds", "def456\n")
	s.Write(env+"artifacts/admin.conf", plainKubeconfig)
	s.shareAsBefore("a")
	s.plant("a", `cp $top/planted bundles/prod/1/bin/ansible-playbook
		echo '# planted' >>bundles/prod/1/kubespray/cluster.yml
		echo '{"ansible_python_interpreter": "planted"}' >facts/cp1
		echo mine >notes.txt
		ln -s $top/secret logs/0002-20260101T000000Z-deploy.log
		mkfifo logs/0003-20260101T000000Z-deploy.log
		ln -s $top/secret credentials/x.creds`)
	held, err := os.OpenFile(s.Path(env+"credentials/key.creds"), os.O_WRONLY, 0)
	require.NoError(t, err)
	defer held.Close()

	assert.Contains(t, s.Fail(2, "env", "update", "a"), "x.creds is not a plain key")
	s.plant("a", "rm credentials/x.creds")
	s.Run("exec", "a", "--", "sh", "-c", `test -f "$SPRAYCAN_KIT/overrides.yml" && ansible-playbook`)
	assert.Regexp(t, `(?s)now root's alone.*notes\.txt`, s.Run("deploy", "a", "--skip-preflight").Stderr)

	_, err = held.WriteString("changed")
	require.NoError(t, err)
	assert.NoFileExists(t, s.Path("public/ran"))
	s.Expect(1, "grep", "-r", "planted", env)
	s.requireSecretIsSafe()
	assert.Empty(t, s.as(daemonUser, "find", env, "!", "-type", "l", "-writable").Stdout)
	assert.Equal(t, "abc123\n", s.Read(env+"credentials/key.creds"))
	assert.Equal(t, "def456\n", s.Read(env+"bundles/prod/1/kubespray/playbooks/keys/other.creds"))
	assert.Equal(t, "the-token", s.Expect(0, need.Tool(t, "kubectl"), "--kubeconfig", env+"artifacts/admin.conf",
		"config", "view", "--raw", "-o", "jsonpath={.users[0].user.token}").Stdout)
	assert.Len(t, s.glob(env+"logs/*"), 2)
	assert.Len(t, s.glob("site/environments/.a.old-*/notes.txt"), 1)
	assert.NotContains(t, s.Run("env", "list").Stdout, ".old")
	s.Run("prune")
}

func TestRootRefusesWhatAnOperatorCouldHaveNamedInItsOldEnvironment(t *testing.T) {
	s := newSharedSite(t)
	for name, c := range map[string]struct{ script, want string }{
		"link":      {`rm inventory; ln -s $top/hosts.ini inventory`, "-i INVENTORY"},
		"inventory": {`cp $top/hosts.ini inventory.2`, "-i INVENTORY"},
		"terraform": {`echo '{"bundle": "prod/1", "terraform": "/"}' >environment.json`, "--terraform DIR"},
		"endpoint": {
			`echo '{"bundle": "prod/1", "endpoints": {"files": {"url": "https://127.0.0.1:2"}}}' >environment.json`,
			"--files ENDPOINT",
		},
	} {
		s.Run("env", "create", name, "-i", "inventory/hosts.ini")
		s.shareAsBefore(name)
		s.plant(name, c.script)
		assert.Contains(t, s.Fail(2, "deploy", name, "--skip-preflight"), c.want)
	}
	s.Run("env", "update", "endpoint", "--owner", "root", "--files", "none")
	s.Run("deploy", "endpoint", "--skip-preflight")
	s.Run("env", "update", "link", "--owner", "daemon")
	s.operator(0, "deploy", "link", "--skip-preflight")

	s.Run("env", "create", "plugin", "-i", "inventory/hosts.ini")
	s.shareAsBefore("plugin")
	s.plant("plugin", `mkdir artifacts
		echo "users: [{name: u, user: {exec: {command: $top/planted}}}]" >artifacts/admin.conf`)
	assert.Contains(t, s.Fail(2, "smoke", "plugin", "--timeout", "1ms"), "admin.conf is not a plain kubeconfig")
	assert.Contains(t, s.Fail(2, "deploy", "plugin", "--skip-preflight"), "admin.conf is not a plain kubeconfig")
}

func TestRootFollowsNoLinkOfAnOperators(t *testing.T) {
	s := newSharedSite(t)
	s.Run("env", "create", "a", "-i", "inventory/hosts.ini")
	s.Expect(0, "install", "-d", "-m", "775", "-g", strconv.Itoa(operatorsGroup), "inventory/credentials")
	require.Zero(t, s.as(daemonUser, "ln", "-s", s.Path("secret"), "inventory/credentials/x.creds").Code)
	refusal := s.Exec(s.Command(s.Binary, "env", "update", "a"))
	s.requireSecretIsSafe()
	assert.Contains(t, refusal.Stderr, "inventory/credentials")
	s.Expect(0, "rm", "-r", "inventory/credentials")

	// Prune and remove delete nothing behind a link.
	s.up.AddFile("https://example.org/new", []byte("new"))
	s.spec(miniSpec + "extra: {files: [{url: 'https://example.org/new'}]}")
	s.build("2.tar")
	s.install("2.tar")
	s.Run("env", "update", "a", "--bundle", "prod/2")
	s.operator(0, "env", "create", "b", "-i", "inventory/hosts.ini")
	s.Write("roots/prod/1/overrides.yml", "root's")
	s.plant("b", "rm -r bundles; ln -s $top/roots bundles")
	assert.Contains(t, s.Run("prune").Stdout, "free  prod/1")
	s.Run("env", "remove", "b", "--destroy-credentials")
	assert.FileExists(t, s.Path("roots/prod/1/overrides.yml"))
	assert.Contains(t, s.Fail(2, "overrides", "-i", "hosts.ini", "--dir", "public/kit"), "everybody can write it")
}

// The system's groups are replaced in a mount namespace, so that the operators' group has members.
func TestRootTakesAnInventoryThatNoOtherOperatorCanWrite(t *testing.T) {
	s := newSharedSite(t)
	s.Write("group", "root:x:0:\ndaemon:x:1:\nbin:x:2:\nsys:x:3:\nteam:x:77:bin\noperators:x:4242:daemon,bin\n")
	sudo := func(user int, args ...string) harness.Result {
		script := fmt.Sprintf(`mount --bind group /etc/group && SUDO_UID=%d exec "$@"`, user)
		return s.Exec(s.Command("unshare", append([]string{"--mount", "sh", "-c", script, "sh", s.Binary}, args...)...))
	}
	s.Write("inventory/group_vars/all.yml", "a: 1\n")
	for i, c := range []struct {
		owner      string
		user, code int
	}{
		{"1:1", daemonUser, 0}, {"3:3", 0, 0}, {"1:1", 0, 2}, {"2:2", daemonUser, 2},
		{"1:77", daemonUser, 2}, {"0:4242", sysUser, 2},
	} {
		s.Expect(0, "chown", "-R", c.owner, "inventory/group_vars")
		s.Expect(0, "chmod", "-R", "g+w", "inventory/group_vars")
		result := sudo(c.user, "env", "create", fmt.Sprint("e", i), "-i", "inventory/hosts.ini")
		assert.Equal(t, c.code, result.Code, "%v %s", c, result.Stderr)
	}
	s.Expect(0, "chown", "-R", "1:1", "inventory")
	assert.Zero(t, sudo(binUser, "deploy", "e0", "--skip-preflight").Code, "its maker was an administrator")
	assert.Equal(t, 2, sudo(binUser, "deploy", "e1", "--skip-preflight").Code)
}

func TestRootOnlyLooksAtItsOldEnvironmentThroughACopy(t *testing.T) {
	s := newSharedSite(t)
	s.Write("inventory/artifacts/admin.conf", plainKubeconfig)
	s.Run("env", "create", "a", "-i", "inventory/hosts.ini")
	s.shareAsBefore("a")
	assert.Contains(t, s.Run("exec", "a", "--", "sh", "-c", `cat "$KUBECONFIG"`).Stdout, "the-token")
	s.Fail(7, "exec", "a", "--", "sh", "-c", "exit 7")
	s.Fail(1, "smoke", "a", "--timeout", "1ms")
	assert.Empty(t, s.glob("site/environments/.a.*"))
	s.operator(0, "deploy", "a", "--skip-preflight")

	assert.Contains(t, s.Run("exec", "a", "--", "sh", "-c", `echo new >"$SPRAYCAN_KIT/new.creds"`).Stderr, "new.creds")
	assert.Len(t, s.glob("site/environments/.a.*/bundles/prod/1/new.creds"), 1)
}

func TestATakeoverLosesNeitherAKeyNorTheKubeconfig(t *testing.T) {
	s := newSharedSite(t)
	const env = "site/environments/a/"
	withFile := strings.Replace(plainKubeconfig, "token: the-token", "tokenFile: /etc/token", 1)
	s.Write("inventory/artifacts/admin.conf", withFile)
	s.Write("inventory/credentials/adopted.creds", "a $ b\n")
	s.Run("env", "create", "a", "-i", "inventory/hosts.ini")
	s.Write(env+"credentials/mine.creds", "p@ss!word\n")
	s.Write(env+"credentials/odd.creds", "{{ 1 }}\n")
	s.shareAsBefore("a")
	assert.Contains(t, s.Fail(2, "env", "update", "a", "--owner", "root"), "odd.creds is not a plain key")

	s.plant("a", "rm credentials/odd.creds")
	s.Run("deploy", "a", "--skip-preflight")
	assert.Equal(t, withFile, s.Read(env+"artifacts/admin.conf"))
	assert.Equal(t, "a $ b\n", s.Read(env+"credentials/adopted.creds"))
	assert.Equal(t, "p@ss!word\n", s.Read(env+"credentials/mine.creds"))
}

func TestRootFollowsNoLinkThatAnOperatorHasMoved(t *testing.T) {
	s := newSharedSite(t)
	s.Write("other/hosts.ini", s.Read("hosts.ini"))
	for name, inventory := range map[string]string{"test": "inventory", "prod": "other", "untouched": "inventory"} {
		s.Run("env", "create", name, "-i", inventory)
		s.shareAsBefore(name)
	}
	time.Sleep(1100 * time.Millisecond)
	s.plant("test", "mv -T ../prod/inventory inventory")
	assert.Contains(t, s.Fail(2, "reset", "test", "--yes", "--skip-preflight"), "-i INVENTORY")
	s.plant("test", "touch -h inventory")
	assert.Contains(t, s.Fail(2, "deploy", "test", "--skip-preflight"), "-i INVENTORY")

	// Whole directories may have been exchanged, which leaves no trace.
	assert.Contains(t, s.Fail(2, "reset", "untouched", "--yes", "--skip-preflight"), "check that this is the inventory")
	s.Run("reset", "untouched", "--yes", "--skip-preflight")
}
