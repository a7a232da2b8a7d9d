package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/debian"
	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/need"
)

// plannedPackages returns what spraycan makes of kubespray's own list for an OS.
func plannedPackages(u *harness.User, release string) []string {
	u.Write("plan.yaml", fmt.Sprintf("name: plan\nkubespray: {source: %q}\nnodes: [{os: %s}]\n", need.Shared(u.T, "kubespray/fixtures/v2.31.0"), release))
	var plan struct{ Artifacts []manifests.Need }
	require.NoError(u.T, json.Unmarshal([]byte(u.Run("plan", "-f", "plan.yaml", "--json", "--offline").Stdout), &plan))
	var names []string
	for _, artifact := range plan.Artifacts {
		if artifact.Kind == manifests.KindPackage {
			names = append(names, artifact.Ref)
		}
	}
	require.NotEmpty(u.T, names)
	return names
}

// SPRAYCAN_TEST_DEBIAN picks another release, such as debian-13.
func TestRealAptInstallsKubesprayListFromTheSite(t *testing.T) {
	need.Root(t)
	need.Tool(t, "debootstrap")
	release := os.Getenv("SPRAYCAN_TEST_DEBIAN")
	u := harness.New(t)
	var wanted []string
	if release == "" {
		release = "debian-12"
		wanted, _ = debian.KubesprayPackages(t)
	}
	planned := plannedPackages(u, release)
	require.Subset(t, planned, wanted)
	archive := debian.Serve(t, release)

	spec := fmt.Sprintf("name: prod\ncontroller: false\nnodes: [%s]\nextra: {packages: [%s]}\n", archive.Node(archive.URL, "amd64"), strings.Join(planned, ", "))
	u.Write("spraycan.yaml", spec)
	u.Run("lock")
	lock, err := manifests.LoadLock(u.Path("spraycan.lock"))
	require.NoError(t, err)
	var urls []string
	for _, artifact := range lock.Artifacts {
		urls = append(urls, artifact.Ref)
	}
	require.NoError(t, archive.Fetch(urls...))
	site := u.Serve(u.Build(spec))

	minbase, err := archive.Minbase()
	require.NoError(t, err)
	u.Expect(0, "cp", "-a", minbase, "node")
	u.Expect(0, "find", "node/var/lib/apt/lists", "node/etc/apt/sources.list.d", "-type", "f", "-delete")
	_, key := site.Get("/bundles/prod/1/apt/key.asc")
	u.Write("node/etc/apt/keyrings/site.asc", key)
	u.Write("node/etc/apt/site.crt", u.Read("site/ca.crt"))
	u.Write("node/etc/apt/sources.list", fmt.Sprintf("deb [signed-by=/etc/apt/keyrings/site.asc] %s/bundles/prod/1/apt/%s/ ./\n", site.URL, release))
	u.Write("node/etc/apt/apt.conf.d/site", `Acquire::https::CaInfo "/etc/apt/site.crt"; Dpkg::Options { "--force-unsafe-io"; }; Dpkg::Use-Pty "false";`+"\n")
	require.NoError(t, os.Chmod(u.Write("node/usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n"), 0o755)) // start no service
	onNode := func(args ...string) harness.Result {
		return u.Expect(0, "chroot", append([]string{"node", "env", "-i", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", "DEBIAN_FRONTEND=noninteractive"}, args...)...)
	}

	assert.Empty(t, onNode("apt-get", "update", "--error-on=any").Stderr)
	onNode(append([]string{"apt-get", "install", "-y", "--no-remove"}, planned...)...)
	assert.Empty(t, onNode("dpkg", "--audit").Stdout)
	onNode("python3", "-c", "import apt, ssl")
	assert.Contains(t, onNode("apt-get", "-s", "dist-upgrade").Stdout, " 0 to remove and 0 not upgraded")
	assert.NotContains(t, u.Run("status").Stdout, "/apt/", "apt's probes are no misses")
}
