package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/debian"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/rpmrepo"
	"github.com/spraycan/spraycan/test/upstream"
)

// chrootNode is a minimal Debian in the directory node/, with no Python and no CA store.
type chrootNode struct{ *project }

// Its own sources and proxy are a closed port, so whatever still uses them fails.
const (
	publicList = "deb http://127.0.0.1:1/debian bookworm main\n"
	publicRepo = "[baseos]\nbaseurl=http://127.0.0.1:1/rocky\nskip_if_unavailable=0\n"
)

func newChrootNode(t *testing.T, archive *debian.Archive) chrootNode {
	n := chrootNode{newMiniProject(t)}
	n.Write("kubespray/roles/system_packages/vars/main.yml", "pkgs: {tar: []}\n")
	n.Write("kubespray/"+hostsTemplate, hostsWithServer)
	n.copyMinbase(archive)
	n.Write("node/etc/apt/sources.list", publicList)
	n.Write("node/etc/apt/sources.list.d/public.sources", "Types: deb\nURIs: http://127.0.0.1:1/more\nSuites: bookworm\nComponents: main\n")
	n.Write("node/etc/apt/apt.conf.d/10proxy", `Acquire::https::Proxy "http://127.0.0.1:1";`+"\n")
	// This stands for a systemd on which containerd runs.
	n.WriteScript("node/usr/local/bin/systemctl", systemctlStandIn)
	n.Write("node/units/active", "containerd\n")
	n.Write("node/units/containerd", "KillMode=process\n")
	n.Write("hosts.ini", fmt.Sprintf("[kube_control_plane]\nnode ansible_connection=community.general.chroot ansible_host=%s ansible_become=False\n", n.Path("node")))
	return n
}

func (n chrootNode) role(args ...string) string {
	return playbook(n.User, append(args, "-i", "hosts.ini", "-e", "@run/overrides.yml", "run/nodes.yml")...)
}

// lockedRole requires that the role fails when it may not wait for a lock, and returns its output.
func (n chrootNode) lockedRole() string {
	return n.Expect(2, "env", "LC_ALL=C.UTF-8", "ansible-playbook", "-i", "hosts.ini", "-e", "@run/overrides.yml",
		"-e", "spraycan_lock_timeout=0", "run/nodes.yml").Stdout
}

func (n chrootNode) lockAptLists() (release func()) {
	lock, err := os.Create(n.Path("node/var/lib/apt/lists/lock"))
	require.NoError(n.T, err)
	require.NoError(n.T, syscall.FcntlFlock(lock.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}))
	return func() { lock.Close() }
}

func (n chrootNode) restarts() int {
	return strings.Count(n.Read("node/systemctl.log"), "restart containerd")
}

func TestNodeRole(t *testing.T) {
	t.Parallel()
	need.Root(t)
	need.Tool(t, "debootstrap")
	need.Tool(t, "rpmbuild")
	need.Tool(t, "helm")
	need.Tool(t, "skopeo")
	need.Tool(t, "ansible-playbook")
	archive := debian.Serve(t, "debian-12")
	n := newChrootNode(t, archive)
	n.up.AddChart(chartRepo, "web", "1.0.0", upstream.Chart("web", "1.0.0", nil))
	n.spec(miniSpec + "extra: {charts: [{repo: '" + chartRepo + "', name: web, version: 1.0.0}]}\nnodes: [" + archive.Node(archive.URL, "amd64") + "]\n" +
		archive.Waive(archive.URL))
	n.buildFrom(archive)
	site := n.Serve(n.Path("prod.tar"))
	n.Run("overrides", "-i", "hosts.ini", "--dir", "run")
	const listSources = "cd /etc/apt; find sources.list* -type f | sort | xargs sha256sum"
	sources := n.shell(0, listSources)
	fetch := fmt.Sprintf(`python3 -c 'import urllib.request; urllib.request.urlopen("%s/healthz")'`, site.URL)
	n.shell(127, fetch)

	// Another program holds apt's lists, and lets go once the role waits.
	release := n.lockAptLists()
	assert.Regexp(t, `apt is still locked after 0 s \(E: Could not get lock /var/lib/apt/lists/lock`, n.lockedRole())
	n.WriteScript("node/usr/local/bin/sleep", "#!/bin/sh\n[ $1 = 0 ] || touch /waiting\n")
	go func() {
		assert.Eventually(t, func() bool { return len(n.glob("node/waiting")) > 0 }, patience, 20*time.Millisecond)
		release()
	}()
	assert.Regexp(t, "(?s)waited for another program.*changed=1", n.role())
	n.shell(0, fetch+"; ping -V; apt-get -o APT::Update::Error-Mode=any update; apt-get install -y --reinstall iputils-ping")
	for _, runtime := range []string{"docker", "containers"} {
		assert.Equal(t, n.Read("site/ca.crt"), n.Read("node/etc/"+runtime+"/certs.d/"+site.Address+"/spraycan.crt"))
	}
	assert.Equal(t, 1, n.restarts())

	// From here on there are a login and a second site, and the node has been deployed.
	const hostsFile = "node/etc/containerd/certs.d/registry.k8s.io:443/hosts.toml"
	n.Write("node/etc/containerd/certs.d/_default/hosts.toml", "")
	closeSite(n.User)
	second, _, mirrorFlag := n.newMirror(t, "prod.tar")
	n.Run("overrides", "-i", "hosts.ini", "--dir", "run", mirrorFlag)
	n.Write("run/overrides.yml", strings.Replace(n.Read("run/overrides.yml"), "uses: [apt]", "uses: [apt, docker, helm]", 1))
	assertNoPassword(t, n.role("-vvvv", "--diff"))
	assert.Contains(t, n.Read(hostsFile), encodedLogin)
	n.Expect(0, "helm", "pull", "--ca-file", site.CA, "--registry-config", "node/root/.config/helm/registry/config.json",
		"oci://"+site.Address+"/bundles/prod/1/charts.example.org/stable/web", "--version", "1.0.0")
	n.Expect(0, "skopeo", "inspect", "--no-tags", "--cert-dir", "node/etc/docker/certs.d/"+site.Address, "--authfile", "node/var/lib/kubelet/config.json",
		"docker://"+site.Address+"/bundles/prod/1/registry.k8s.io/pause:3.10")
	site.Stop()
	assertNoPassword(t, n.shell(0, "rm /var/lib/apt/lists/*_*; apt-get clean; apt-get -o APT::Update::Error-Mode=any update 2>&1; apt-get install -y --reinstall iputils-ping 2>&1"))
	assert.Contains(t, n.role(), "changed=0")
	assert.Equal(t, 2, n.restarts(), "once more, for the mirror's CA")
	assert.Empty(t, readableWithPassword(n.User, "node/etc", "node/root", "node/var/log", "node/var/lib/kubelet", "node/var/lib/spraycan-node", "run"))
	const helmLogins = "node/root/.config/helm/registry/config.json"
	n.Write(helmLogins, strings.Replace(n.Read(helmLogins), `{"auths": {`, `{"auths": {"harbor.example": {"auth": "bWU6bWU="}, `, 1))

	// Now the same root passes for Rocky, for which this bundle has nothing.
	n.installDnf(archive)
	n.Write("node/etc/os-release", "ID=\"rocky\"\nVERSION_ID=\"9.4\"\n")
	n.Write("node/etc/yum.repos.d/rocky.repo", publicRepo)
	n.Write("node/etc/dnf/dnf.conf", "[main]\nproxy=http://127.0.0.1:1\nreposdir=/etc/yum.repos.d\n")
	assert.Contains(t, n.role(), "no packages for rocky-9.4/amd64")
	assert.Equal(t, sources, n.shell(0, listSources))
	assert.Equal(t, publicRepo, n.Read("node/etc/yum.repos.d/rocky.repo"))

	n.installRockyBundle(t)
	second.Run("install", n.Path("rocky.tar"), "--no-start")
	// Of three kernels, the second has netfilter, and the third is not in the repositories.
	n.Write("node/lib/modules/6-1.x86_64/modules.dep", "")
	n.Write("node/lib/modules/6-2.x86_64/modules.dep", "kernel/net/bridge/br_netfilter.ko.xz:\n")
	n.Write("node/lib/modules/6-3.x86_64/modules.dep", "")
	n.Run("overrides", "-i", "hosts.ini", "--dir", "run", mirrorFlag)
	n.Write("node/var/cache/dnf/metadata_lock.pid", "7")
	n.Write("node/proc/7/stat", "")
	assert.Contains(t, n.lockedRole(), "dnf is still locked after 0 s (metadata already locked by 7)")
	n.shell(0, "rm -r /proc/7")
	assert.Contains(t, n.role(), "changed=2")
	assert.Contains(t, n.shell(0, "dnf -y install app; rpm -qa"), "app-1-1")
	assert.Equal(t, "6-1\n", n.shell(0, "ls /opt/modules"))
	assert.Equal(t, 2, n.restarts(), "the CAs have not changed")
	assert.Empty(t, readableWithPassword(n.User, "node/etc", "node/var/log", "node/var/cache/dnf", "node/var/lib/dnf"))

	// With one site, dnf fetches the keys too with the login.
	site.Start()
	n.Run("overrides", "-i", "hosts.ini", "--dir", "run")
	n.shell(0, "rpm -e --allmatches app gpg-pubkey; rm -r /var/cache/dnf")
	n.role()
	assert.Regexp(t, `app .* spraycan (?s:.*)Complete!(?s:.*)ours-1-1`, n.shell(0, "dnf -y install ours; rpm -qa"))

	assert.Contains(t, n.role("-e", "spraycan_state=absent"), "changed=1")
	n.shell(1, fetch)
	assert.NoFileExists(t, n.Path("node/root/.docker/config.json"))
	n.shell(1, "grep -rlF -e "+encodedLogin+" -e hunter2 -e "+site.Address+" /etc /var/lib/kubelet")
	assert.Empty(t, n.glob("node/var/lib/apt/lists/*_*"))
	assert.Contains(t, n.Read(helmLogins), "harbor.example", "a login that the node's owner added")
	assert.Equal(t, 2, n.restarts(), "a CA that goes needs no restart")
	assert.Equal(t, publicRepo, n.Read("node/etc/yum.repos.d/rocky.repo"))
	assert.Equal(t, sources, n.shell(0, listSources))
	assert.Empty(t, n.shell(0, "find /etc /usr/local /var/lib -path /var/lib/dnf -prune -o -path /var/lib/apt/lists -prune -o -name '*spraycan*' -print"))
}

func (n chrootNode) installRockyBundle(t *testing.T) {
	var packages []rpmrepo.Package
	for _, name := range strings.Fields("app ca-certificates iproute iputils python3 python3-dnf python3-libselinux tar") {
		packages = append(packages, rpmrepo.Package{Name: name})
	}
	packages[0].Recommends = []string{"kernel-modules-extra-matched"}
	for _, version := range []string{"6-1", "6-2"} {
		packages = append(packages, rpmrepo.Package{Name: "kernel-modules-extra", Version: version, Files: []string{"/opt/modules/" + version}})
	}
	repo := rpmrepo.Build(t, append(packages, rpmrepo.Package{Name: "ours", Requires: []string{"app"}})...)
	upstream := serveDir(t, repo.Dir)
	n.Expect(0, "cp", repo.Path("x86_64/ours-1-1.x86_64.rpm"), "ours.rpm")
	n.Expect(0, "rpmsign", "--delsign", "-D", "_gpg_name none", "ours.rpm")
	n.spec(miniSpec + fmt.Sprintf("extra: {packages: [app, ours.rpm]}\nnodes: [{os: rocky-9, repos: [{url: %[1]s, key: %[1]s/key.asc}]}]", upstream.URL))
	n.build("rocky.tar")
	n.Run("install", "rocky.tar", "--no-start")
}

// installDnf takes Debian's dnf straight from the archive, past the node's sources. A lock gives
// apt a small index to choose from, as the whole one is slow to read.
func (n chrootNode) installDnf(archive *debian.Archive) {
	n.Run("lock", "-f", n.Write("dnf/spraycan.yaml", "name: dnf\nextra: {packages: [dnf, rpm]}\nnodes: ["+archive.Node(archive.URL, "amd64")+"]\n"+
		archive.Waive(archive.URL)))
	lock, err := manifests.LoadLock(n.Path("dnf/spraycan.lock"))
	require.NoError(n.T, err)
	var index strings.Builder
	for _, artifact := range lock.Artifacts {
		index.WriteString(artifact.Metadata + "\n\n")
	}
	n.Write("node/tmp/Packages", index.String())
	chosen := n.shell(0, "apt-get -s --with-source /tmp/Packages --no-install-recommends install dnf rpm")
	var files []string
	for _, artifact := range lock.Artifacts {
		if strings.Contains(chosen, "\nInst "+artifact.Name+" ") {
			files = append(files, archive.File(artifact.Ref))
		}
	}
	require.NoError(n.T, archive.Fetch(files...))
	n.Expect(0, "cp", append(files, "node/tmp")...)
	n.shell(0, "apt-get -qqy --no-install-recommends install /tmp/*.deb")
}
