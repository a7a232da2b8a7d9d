package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/debian"
	"github.com/spraycan/spraycan/test/need"
)

// buildFrom builds prod.tar from the real Debian. All that do so share a cache, in which the
// indexes are unpacked once.
func (p *project) buildFrom(archive *debian.Archive) {
	p.Env = append(p.Env, "XDG_CACHE_HOME="+need.Downloads(p.T, "cache"))
	p.Run("lock")
	var urls []string
	for _, artifact := range p.lock().Find(manifests.KindPackage) {
		if strings.HasPrefix(artifact.Ref, archive.URL+"/") {
			urls = append(urls, artifact.Ref)
		}
	}
	require.NoError(p.T, archive.Fetch(urls...))
	p.build("prod.tar")
}

// copyMinbase makes the directory node/ a minimal Debian that starts no service.
func (p *project) copyMinbase(archive *debian.Archive) {
	root, err := archive.Minbase()
	require.NoError(p.T, err)
	p.Expect(0, "cp", "-a", root, "node")
	p.Expect(0, "find", "node/var/lib/apt/lists", "node/etc/apt/sources.list.d", "-type", "f", "-delete")
	p.WriteScript("node/usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n")
}

// shell runs a script in node/, and requires an exit code.
func (p *project) shell(code int, script string) string {
	p.T.Helper()
	return p.Expect(code, "chroot", "node", "env", "-i", "PATH=/usr/sbin:/usr/bin", "HOME=/root", "DEBIAN_FRONTEND=noninteractive", "sh", "-ec", script).Stdout
}

// newDockerProject has kubespray's own variables, with Docker as the runtime and a stand-in for its
// repository. Of all that kubespray needs, it carries only the packages.
func newDockerProject(t *testing.T, archive *debian.Archive) (p *project, pinned string) {
	suite := platform.Lookup(archive.OS).Release().Codename
	build := "-1~" + strings.Replace(archive.OS, "-", ".", 1) + "~" + suite
	dir, fingerprint := debian.Vendor(t, suite,
		"docker-ce=5:28.3.3"+build+" containerd.io (>= 1.6.24), docker-ce-cli, iptables, libseccomp2", "docker-ce=5:99.0.0"+build,
		"docker-ce-cli=5:28.3.3"+build+" libc6", "containerd.io=1.6.32-1 libc6", "containerd.io=99.0.0-1")
	docker := serveDir(t, dir)
	p = newProject(t)
	p.Write("spraycan.yaml", fmt.Sprintf(`name: prod
kubespray: {source: %q}
vars: {container_manager: docker, docker_debian_repo_repokey: %q}
nodes: [%s]
controller: false
exclude: [{ref: "*/*", reason: files and images}]
upstreams: {"https://download.docker.com/linux/debian": %q}
`, need.Shared(t, "kubespray/fixtures/v2.31.0"), fingerprint, archive.Node(archive.URL, "amd64"), docker.URL)+archive.Waive(archive.URL))
	return p, "containerd.io 1.6.32-1\ndocker-ce 5:28.3.3" + build + "\n"
}

// SPRAYCAN_TEST_DEBIAN picks another release, such as debian-13.
func TestRealAptInstallsKubesprayListFromTheSite(t *testing.T) {
	t.Parallel()
	need.Root(t)
	need.Tool(t, "debootstrap")
	archive := debian.Serve(t, cmp.Or(os.Getenv("SPRAYCAN_TEST_DEBIAN"), "debian-12"))
	p, pinned := newDockerProject(t, archive)
	planned := planOf(p.User, "--offline").refs("package")
	if archive.OS == "debian-12" {
		recorded, _ := debian.KubesprayPackages(t)
		require.Subset(t, planned, recorded)
	}
	p.Write("agent/DEBIAN/control", "Package: agent\nVersion: 1.0\nArchitecture: all\nDepends: jq\nMaintainer: us\nDescription: ours\n")
	p.Expect(0, "sh", "-ec", "chmod -R 755 agent; dpkg-deb --build agent")
	p.Write("spraycan.yaml", p.Read("spraycan.yaml")+"\nextra: {packages: [agent.deb]}\n")
	p.buildFrom(archive)
	assert.False(t, slices.ContainsFunc(p.lock().Artifacts, func(a manifests.Artifact) bool { return strings.Contains(a.Version, "99.0.0") }))
	site := p.Serve(p.Path("prod.tar"))

	p.copyMinbase(archive)
	_, key := site.Get("/bundles/prod/1/apt/key.asc")
	p.Write("node/etc/apt/keyrings/site.asc", key)
	p.Write("node/etc/apt/site.crt", p.Read("site/ca.crt"))
	p.Write("node/etc/apt/sources.list", fmt.Sprintf("deb [signed-by=/etc/apt/keyrings/site.asc] %s/bundles/prod/1/apt/%s/ ./\n", site.URL, archive.OS))
	p.Write("node/etc/apt/apt.conf.d/site", `Acquire::https::CaInfo "/etc/apt/site.crt"; Dpkg::Use-Pty "false";`+"\n")

	assert.Empty(t, p.shell(0, "apt-get update --error-on=any 2>&1 >/dev/null"))
	p.shell(0, "apt-get install -y --no-remove "+strings.Join(planned, " ")+" agent=1.0")
	p.shell(0, "jq --version")
	assert.Empty(t, p.shell(0, "dpkg --audit"))
	p.shell(0, "python3 -c 'import apt, ssl'")
	assert.Equal(t, pinned, p.shell(0, `dpkg-query -Wf '${Package} ${Version}\n' containerd.io docker-ce`))
	assert.Contains(t, p.shell(0, "apt-get -s dist-upgrade"), " 0 to remove and 0 not upgraded")
	assert.NotContains(t, p.Run("status").Stdout, "/apt/", "apt's probes are no misses")
}

func TestDebsFromAnUpstreamWithClientCertificates(t *testing.T) {
	t.Parallel()
	dir, _ := debian.Vendor(t, "bookworm", "app=1:1+a-1 lib", "lib=1~rc1")
	p := newProject(t)
	upstream := serveEntitled(p.User, http.FileServer(http.Dir(dir)))
	spec := `name: prod
nodes: [{os: debian-12, repos: [{url: "` + upstream.URL + `", components: stable, key: "` + upstream.URL + `/gpg"%s}]}]
extra: {packages: [app]}
`
	p.Write("spraycan.yaml", fmt.Sprintf(spec, ""))
	assert.Contains(t, p.Fail(1, "lock"), "certificate required")

	p.Build(fmt.Sprintf(spec, ", client_cert: entitlement.pem, client_key: entitlement-key.pem"))
	assert.Len(t, p.lock().Find(manifests.KindPackage), 2)
	assert.NotContains(t, p.Read("spraycan.lock"), "entitlement")

	// The lock is enough once upstream's index has gone, even with an empty cache.
	require.NoError(t, os.RemoveAll(dir+"/dists"))
	require.NoError(t, os.RemoveAll(p.Path("cache")))
	p.build("again.tar", "--locked")
	assert.Equal(t, p.sum("bundle.tar"), p.sum("again.tar"))
}
