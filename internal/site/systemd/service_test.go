package systemd

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/test/bundletest"
	"github.com/spraycan/spraycan/test/need"
)

// standIn plays every program that a Host runs. It knows an account once that has been added.
const standIn = `#!/bin/sh
cd "${0%%/*}" || exit 1
case ${0##*/} in
getent) [ -e "$1-$2" ] || exit 2
  case $1-$2 in passwd-*) echo "$2:x:%d:";; *-operators) echo "$2:x:%d:";; *) echo "$2:x:%d:";; esac; exit;;
useradd) for name; do :; done; : > "passwd-$name";;
groupadd) : > "group-$2";;
systemctl) [ ! -e "fail-$1" ] || { echo "job failed" >&2; exit 1; };;
esac
echo "${0##*/} $*" >> calls
`

type fakeHost struct {
	Host
	t *testing.T
}

// newHost leaves only the stand-ins on PATH, so that no test can reach this machine's systemd.
func newHost(t *testing.T, ids site.Owners) fakeHost {
	h := fakeHost{Host{Root: t.TempDir(), Privileged: true}, t}
	for _, dir := range []string{"etc/systemd/system", "run/systemd/system"} {
		require.NoError(t, os.MkdirAll(filepath.Join(h.Root, dir), 0o755))
	}
	for _, name := range []string{"getent", "useradd", "groupadd", "systemctl", "chcon"} {
		require.NoError(t, os.WriteFile(filepath.Join(h.Root, name), fmt.Appendf(nil, standIn, ids.ServiceUser, ids.OperatorsGroup, ids.ServiceGroup), 0o755))
	}
	t.Setenv("PATH", h.Root)
	return h
}

func ownIDs() site.Owners {
	return site.Owners{ServiceUser: os.Getuid(), ServiceGroup: os.Getgid(), OperatorsGroup: os.Getgid()}
}

// calls returns what was run since it was last asked.
func (h fakeHost) calls() string {
	data, _ := os.ReadFile(filepath.Join(h.Root, "calls"))
	require.NoError(h.t, os.RemoveAll(filepath.Join(h.Root, "calls")))
	return string(data)
}

// siteDir is a directory that other users can reach.
func siteDir(t *testing.T, name string) string {
	parent, err := os.MkdirTemp("/tmp", "spraycan-service-")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(parent) })
	require.NoError(t, os.Chmod(parent, 0o755))
	return filepath.Join(parent, name)
}

func install(t *testing.T, dir, address string, spec bundletest.Spec) *site.Site {
	b := bundletest.New(t, spec)
	s, err := site.Install(t.Context(), dir, b.Reader(), site.InstallOptions{Pub: b.Pub, Addresses: []string{address}})
	require.NoError(t, err)
	return s
}

func TestTheServiceStartsAtBootAndRestartsOnlyWhenItMust(t *testing.T) {
	h, dir := newHost(t, ownIDs()), siteDir(t, "site")
	require.NoError(t, h.start(t.Context(), install(t, dir, "site:8443", bundletest.Spec{})))
	const enabled = "systemctl daemon-reload\nsystemctl enable spraycan.service\n"
	assert.Equal(t, "groupadd --system spraycan-operators\ngroupadd --system spraycan\n"+
		"useradd --gid spraycan --no-create-home --home-dir /nonexistent --shell /usr/sbin/nologin --system spraycan\n"+
		enabled+"systemctl restart spraycan.service\n", h.calls())
	unit, _, err := h.readUnit(dir)
	require.NoError(t, err)
	assert.Contains(t, unit, "\nUser=spraycan\n")
	assert.Contains(t, unit, "\nWantedBy=multi-user.target\n")
	assert.NotRegexp(t, "containerd|docker|crio|kubelet|CAP_", unit)

	for i, step := range []struct{ address, version, verb string }{
		{"renamed:8443", versions.Spraycan, "start"}, {"site:443", versions.Spraycan, "restart"}, {"site:443", "v9.0.0", "restart"},
	} {
		require.NoError(t, h.start(t.Context(), install(t, dir, step.address, bundletest.Spec{Sequence: i + 2, Spraycan: step.version})))
		assert.Equal(t, enabled+"systemctl "+step.verb+" spraycan.service\n", h.calls(), step)
	}

	other := install(t, siteDir(t, "other"), "site:1", bundletest.Spec{})
	assert.ErrorContains(t, h.start(t.Context(), other), "serves another site")
	for i, dir := range []string{other.Dir(), dir, dir} {
		removed, err := h.Remove(t.Context(), dir)
		require.NoError(t, err)
		assert.Equal(t, i == 1, removed)
	}
	assert.Equal(t, "systemctl disable --now spraycan.service\nsystemctl daemon-reload\n", h.calls())
	assert.FileExists(t, site.BinaryIn(dir))
}

func TestWhatKeepsTheServiceFromStartingIsNamed(t *testing.T) {
	h := newHost(t, ownIDs())
	assert.Empty(t, h.obstacle())
	assert.Contains(t, Host{Root: h.Root}.obstacle(), "only root")
	assert.Contains(t, Host{Root: t.TempDir(), Privileged: true}.obstacle(), "does not run systemd")

	odd := install(t, siteDir(t, "it's\nUser=root"), "site", bundletest.Spec{})
	assert.ErrorContains(t, h.start(t.Context(), odd), "use another directory")
	assert.Contains(t, serveCommand(odd), "/it'\\''s\nUser=root/bin/spraycan' serve --site '")

	s := install(t, siteDir(t, "site"), "site", bundletest.Spec{})
	require.NoError(t, os.Chmod(filepath.Dir(s.Dir()), 0o700))
	assert.ErrorContains(t, h.start(t.Context(), s), "chmod o+x "+filepath.Dir(s.Dir()))
	assert.Empty(t, h.calls())

	require.NoError(t, os.Chmod(filepath.Dir(s.Dir()), 0o755))
	require.NoError(t, os.MkdirAll(filepath.Join(h.Root, "sys/fs/selinux/enforce"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(h.Root, "fail-restart"), nil, 0o644))
	assert.ErrorContains(t, h.start(t.Context(), s), "job failed; see `journalctl")
	assert.NotContains(t, h.calls(), "chcon", "SELinux has no policy")

	require.NoError(t, os.MkdirAll(filepath.Join(h.Root, "sys/fs/selinux/class/file"), 0o755))
	require.NoError(t, h.start(t.Context(), s))
	assert.Contains(t, h.calls(), "chcon -t bin_t "+s.Binary())
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	analyze := need.Tool(t, "systemd-analyze")
	for name, address := range map[string]string{"site": "site:8443", "100%h of $HOME; é": "site:443"} {
		unit, err := unitOf(install(t, siteDir(t, name), address, bundletest.Spec{}))
		require.NoError(t, err)
		path := filepath.Join(t.TempDir(), unitName)
		require.NoError(t, os.WriteFile(path, []byte(unit), 0o644))
		out, err := exec.Command(analyze, "verify", path).CombinedOutput()
		require.NoError(t, err, "%s", out)
		assert.NotContains(t, string(out), unitName)
	}
}

func TestTheServiceAndTheOperatorsGetOnlyWhatIsTheirs(t *testing.T) {
	need.Root(t)
	const serviceID, operatorID, operatorsID = 61001, 61002, 61003
	h := newHost(t, site.Owners{ServiceUser: serviceID, ServiceGroup: serviceID, OperatorsGroup: operatorsID})
	dir := siteDir(t, "site")
	require.NoError(t, h.start(t.Context(), install(t, dir, "site", bundletest.Spec{})))
	// The certificate that this issues, as with --no-start, must reach the service too.
	install(t, dir, "renamed", bundletest.Spec{})

	granted := func(user, group uint32) []string {
		command := exec.Command("/bin/sh", "-c", `for name in * tls/server.pem blobs/sha256 bin/spraycan; do
			[ -w "$name" ] && echo "write:$name"; [ -r "$name" ] || echo "hidden:$name"; done; true`)
		command.Dir, command.SysProcAttr = dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: group}}
		out, err := command.Output()
		require.NoError(t, err)
		return strings.Fields(string(out))
	}
	assert.ElementsMatch(t, []string{"write:misses", "hidden:ca.key", "hidden:environments", "hidden:site.lock"}, granted(serviceID, serviceID))
	assert.ElementsMatch(t, []string{"write:environments", "write:expiry", "write:tools", "hidden:ca.key", "hidden:tls", "hidden:tls/server.pem", "hidden:site.lock"},
		granted(operatorID, operatorsID))
}

func TestNotifyReady(t *testing.T) {
	path := siteDir(t, "notify")
	socket, err := net.ListenPacket("unixgram", path)
	require.NoError(t, err)
	defer socket.Close()
	t.Setenv("NOTIFY_SOCKET", path)
	require.NoError(t, NotifyReady())
	message := make([]byte, 64)
	n, _, err := socket.ReadFrom(message)
	require.NoError(t, err)
	assert.Equal(t, "READY=1", string(message[:n]))
}
