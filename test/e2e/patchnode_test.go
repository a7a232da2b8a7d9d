package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	nodescripts "github.com/spraycan/spraycan/internal/kubespray/upkeep"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/debian"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/rpmrepo"
)

// overlayNode is the worker "node", which is an overlay of a root. What it changes is in node/upper.
type overlayNode struct{ *project }

func newOverlayNode(p *project, root string) overlayNode {
	need.Root(p.T)
	n := overlayNode{p}
	enter := n.WriteScript("node/enter", n.patchStandIn("enter"))
	require.NoError(n.T, os.Symlink(root, n.Path("node/lower")))
	n.Write("node/boot_id", "another\n")
	n.WriteScript("node/upper/usr/local/bin/update-ca-certificates", "#!/bin/sh\n")
	n.WriteScript("node/upper/usr/local/bin/ping", "#!/bin/sh\n")
	n.Write("hosts.ini", "[kube_control_plane]\nabsent\n[kube_node]\nnode ansible_become=False ansible_remote_tmp=/tmp "+
		"ansible_host=127.0.0.1 ansible_ssh_transfer_method=piped ansible_ssh_executable="+enter+"\n")
	return n
}

// newEmptyNode has this host's programs, with no package and no source.
func newEmptyNode(p *project, osRelease string) overlayNode {
	n := newOverlayNode(p, "/")
	n.Write("node/upper/etc/os-release", osRelease)
	n.run(0, "rm -rf /boot/* /etc/apt/* /etc/dnf/* /etc/yum.repos.d /root/.rpmdb /var/lib/rpm /var/lib/apt/lists/*_*; "+
		"mkdir /etc/apt/apt.conf.d /etc/apt/preferences.d; : >/var/lib/dpkg/status")
	return n
}

func (n overlayNode) run(code int, script string) string {
	n.T.Helper()
	return n.Expect(code, n.Path("node/enter"), "set -e; "+script).Stdout
}

// Real Ansible surveys and patches a node, and real dnf then finds nothing to do in all of upstream.
func TestDnfHasNothingLeftAfterPatch(t *testing.T) {
	t.Parallel()
	need.Tool(t, "dnf")
	need.Tool(t, "ansible-playbook")
	n := newEmptyNode(newMiniProject(t), "ID=rocky\nVERSION_ID=9.4\n")
	upstream := serveDir(t, rpmrepo.Build(t, []rpmrepo.Package{
		{Name: "editor", Version: "1:1-1"}, {Name: "editor", Version: "1:2-1", Requires: []string{"lib"}}, {Name: "lib"},
		{Name: "old"}, {Name: "renamed", Obsoletes: []string{"old < 2"}, Files: []string{"/run/reboot-required"}},
		{Name: "tar"}, {Name: "other"},
	}...).Dir).URL
	n.Write("node/upper/etc/upstream/all.repo", "[all]\nbaseurl="+upstream+"\n")
	n.run(0, `mkdir /etc/yum.repos.d; printf '[main]\nreposdir=/etc/yum.repos.d\nplugins=0\n' >/etc/dnf/dnf.conf`)
	const fromUpstream = "dnf --assumeyes --nogpgcheck --setopt=reposdir=/etc/upstream "
	n.run(0, fromUpstream+"--setopt=obsoletes=0 install editor-1:1-1 old")
	lines := n.askOnlyForTar() +
		fmt.Sprintf("nodes: [{os: rocky-9, repos: [{url: %[1]s, key: %[1]s/key.asc}]}]\n", upstream)
	n.spec(lines)
	n.build("1.tar")
	n.Serve("1.tar")
	n.Run("env", "create", "a", "-i", "hosts.ini")

	n.Run("survey", "a", "-o", "a.json", "--", "--limit", "node")
	n.spec(lines + "survey: [a.json]\n")
	n.Run("refresh")
	n.build("2.tar", "--locked", "--since", "1.tar")
	assert.NotContains(t, n.Read("spraycan.lock"), "/other-")
	n.Run("install", "2.tar", "--no-start")
	patched := n.Run("patch", "a", "--bundle", "prod/2", "--no-reboot", "--", "--limit", "node").Stderr
	assert.Contains(t, patched, "node: 2 to install (editor, renamed)")
	assert.Contains(t, patched, "until a run without --no-reboot: node")
	installed := n.run(0, "rpm --query --all --queryformat '%{NEVR}\\n' | grep -v gpg-pubkey | sort")
	assert.Equal(t, "editor-1:2-1\nlib-1-1\nrenamed-1-1\n", installed)
	assert.Contains(t, n.run(0, fromUpstream+"upgrade"), "Nothing to do")

	n.run(0, "rpm --erase editor; rpm --install "+upstream+"/x86_64/editor-1-1.x86_64.rpm")
	assert.Equal(t, "update=editor", n.step(0, "preview prod/2")[0])
	assert.NotContains(t, n.step(0, "preview prod/1"), "update=editor")
}

// step runs a step of the nodes' script, and returns its answers.
func (n overlayNode) step(code int, words string) []string {
	n.T.Helper()
	script, err := fs.ReadFile(nodescripts.Files(), "files/"+nodescripts.OS)
	require.NoError(n.T, err)
	n.Write("node/upper/os.sh", string(script))
	out := n.run(code, "SPRAYCAN_BIN_DIR=/usr/local/bin SPRAYCAN_CONFIG_DIR=/none bash /os.sh "+words)
	return strings.Split(strings.TrimSpace(strings.ReplaceAll(out, "spraycan:", "")), "\n")
}

func TestAptCompletesANewKernelAndRemovesNothing(t *testing.T) {
	t.Parallel()
	n := newEmptyNode(newProject(t), "ID=ubuntu\nVERSION_ID=24.04\n")
	const running, next = "6.8.0-45-generic", "6.8.0-100-generic"
	dir, _ := debian.Vendor(t, "noble", "held=1", "held=2", "stuck=1", "stuck=2 gone",
		"linux-image-virtual=1 linux-image-"+running, "linux-image-virtual=2 linux-image-"+next,
		"linux-image-"+running+"=1", "linux-image-"+next+"=2",
		"linux-modules-extra-"+running+"=1", "linux-modules-extra-"+next+"=2")
	n.Expect(0, "sh", "-ec", "cd "+dir+"; rm Release; mv dists/*/*/*/Packages.gz .")
	n.WriteScript("node/upper/usr/local/bin/uname", "#!/bin/sh\necho "+running+"\n")
	n.Write("node/upper/etc/apt/sources.list", "deb [trusted=yes] "+serveDir(t, dir).URL+" ./\n")
	n.run(0, "apt-get update; apt-get -y install held=1 stuck=1 linux-image-virtual=1 linux-modules-extra-"+running+
		"; apt-mark hold held; touch /boot/vmlinuz-"+running+" /boot/vmlinuz-"+next+" /boot/vmlinuz-6.9.0-1-lowlatency")

	assert.Subset(t, n.step(0, "list"), []string{"os=ubuntu-24.04", "package=held 1 amd64 held", "package=stuck 1 amd64"})
	assert.Equal(t, []string{"update=linux-image-" + next, "update=linux-image-virtual", "kept-back=stuck"},
		n.step(0, "updates")[:3])
	assert.Equal(t, "kept-back=stuck", n.step(0, "install")[0])
	assert.Subset(t, n.step(0, "list"), []string{
		"package=held 1 amd64 held", "package=linux-image-virtual 2 amd64", "package=linux-modules-extra-" + next + " 2 amd64",
	})

	// No node may start a kernel that lacks modules which it has now.
	n.run(0, "touch /boot/vmlinuz-6.8.0-101-generic")
	n.step(1, "install")
	assert.Contains(t, n.Read("node/upper/var/log/spraycan-patch.log"), "linux-modules-extra-6.8.0-101-generic")

	// Each command is a boot of its own.
	const replaceDaemon = "cp /bin/sleep /usr/bin/daemon; daemon 99 & " +
		"until grep -q daemon /proc/$!/comm; do :; done; rm /usr/bin/daemon"
	for change, reason := range map[string]string{
		"true":                        "",
		"touch /boot/vmlinuz-" + next: "/boot/vmlinuz-" + next + " is new",
		replaceDaemon:                 "daemon runs code that was replaced",
	} {
		n.run(0, "rm -f /boot/*")
		out := n.run(0, change+"; SPRAYCAN_BIN_DIR=/usr/local/bin bash /os.sh updates")
		assert.Contains(t, out, "spraycan:reboot="+reason+"\n")
	}
}

// A node from Debian's release suite alone is patched, and its own apt then judges it against all suites.
func TestRealDebianHasNothingLeftAfterPatch(t *testing.T) {
	release := releaseToPatch(t)
	need.Root(t)
	archive := debian.Serve(t, release)
	root, err := archive.Minbase()
	require.NoError(t, err)
	n := newOverlayNode(newMiniProject(t), root)
	n.WriteScript("node/upper/usr/bin/python3", "#!/bin/sh\n")
	n.WriteScript("node/upper/usr/local/bin/systemd-run", "#!/bin/sh\ntouch /run/reboot\n")
	n.run(0, "cp /var/lib/dpkg/status /status-before; find /var/lib/apt/lists -type f -delete")
	lines := n.askOnlyForTar() + "nodes: [" + archive.Node(archive.URL, "amd64") + "]\n" + archive.Waive(archive.URL)
	n.spec(lines)
	n.buildFrom(archive)
	require.NoError(t, os.Rename(n.Path("prod.tar"), n.Path("1.tar")))
	n.Serve("1.tar")
	n.Run("env", "create", "a", "-i", "hosts.ini")

	n.Run("survey", "a", "-o", "a.json", "--", "--limit", "node")
	n.spec(lines + "survey: [a.json]\n")
	n.Run("refresh")
	var packages []string
	for artifact := range n.lock().All(manifests.KindPackage) {
		packages = append(packages, artifact.Ref)
	}
	require.NoError(t, archive.Fetch(packages...))
	n.build("2.tar", "--locked", "--since", "1.tar")
	n.Run("install", "2.tar", "--no-start")
	t.Log(n.Run("patch", "a", "--bundle", "prod/2", "--", "--limit", "node").Stderr)
	assert.Empty(t, n.run(0, "dpkg --audit"))
	assert.Equal(t, []string{"reboot="}, n.step(0, "preview prod/2"))

	sources := ""
	for _, suite := range archive.Suites {
		sources += fmt.Sprintf("deb [check-date=no by-hash=no] %s %s main\n", archive.URL, suite)
	}
	n.Write("node/upper/upstream.list", sources)
	const apt = "apt-get -o Dir::Etc::SourceList=/upstream.list -o Dir::Etc::SourceParts=- -o Acquire::Languages=none "
	n.run(0, apt+"--error-on=any update")
	assert.Contains(t, n.run(0, apt+"-s dist-upgrade"), "0 upgraded, 0 newly installed, 0 to remove and 0 not upgraded")
	before := n.run(0, apt+"-o Dir::State::status=/status-before -s dist-upgrade | grep ^Inst")
	assert.Contains(t, before, "Debian-Security")
	t.Log(before)
}
