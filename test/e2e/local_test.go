package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/rpmrepo"
	"github.com/spraycan/spraycan/test/upstream"
)

func TestContainerdPullsWhatCtrAndSkopeoSaved(t *testing.T) {
	t.Parallel()
	const host = "127.0.0.1:5000"
	g := newPublishing(harness.New(t), "docker-registry", "containerd", "skopeo")
	g.start("docker-registry", "serve", registryConfig(g.User, host, "me", "pass"))
	socket := g.startContainerd(&harness.Site{})
	ctr := func(namespace string, args ...string) string {
		return g.expect(0, append([]string{"ctr", "--address", socket, "-n", namespace, "images"}, args...)...).Stdout
	}
	index, err := upstream.Index("app")
	require.NoError(t, err)
	_, err = layout.Write(g.Path("source"), mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: index}))
	require.NoError(t, err)
	g.Expect(0, "skopeo", "--insecure-policy", "--override-arch=amd64", "copy", "oci:source", "docker-archive:docker.tar:corp.example/docker:1")
	g.Expect(0, "skopeo", "--insecure-policy", "copy", "--all", "oci:source", "oci-archive:all.tar:corp.example/ctr:1")
	g.await("ctr", "--address", socket, "version")
	ctr("saving", "import", "--no-unpack", "--all-platforms", "all.tar")
	ctr("saving", "export", "--platform", "linux/amd64", "ctr.tar", "corp.example/ctr:1")

	bundle := g.Build("name: prod\nimages: {platforms: all}\nextra: {images: [docker.tar, ctr.tar]}\n")
	dockerLogin(g.User, host, "me", "pass")
	g.await("curl", "-s", host)
	g.publish(0, bundle, "--pub", g.Pub, "--registry", host, "--plain-http")
	for _, name := range []string{"docker", "ctr"} {
		image := host + "/corp.example/" + name + ":1"
		assert.Contains(t, ctr(name, "pull", "--snapshotter=native", "--platform=linux/amd64", "--plain-http", "--user=me:pass", image), "done")
	}
}

func TestDnfInstallsLocalFilesWithTheirDependencies(t *testing.T) {
	t.Parallel()
	node := rpmrepo.NewNode(t, "x86_64")
	repo := rpmrepo.Build(t,
		rpmrepo.Package{Name: "lib"}, rpmrepo.Package{Name: "words", Files: []string{"/usr/share/dict/words"}},
		rpmrepo.Package{Name: "ours", Version: "9-1"},
		rpmrepo.Package{Name: "ours", Version: "1:1-1", Requires: []string{"vendors", "/opt/vendor/tool", "/usr/share/dict/words"}},
		rpmrepo.Package{Name: "vendors", Requires: []string{"lib >= 1"}, Files: []string{"/opt/vendor/tool"}})
	user := harness.New(t)
	require.NoError(t, os.Rename(repo.Path("x86_64/ours-1-1.x86_64.rpm"), user.Path("ours.rpm")))
	require.NoError(t, os.Rename(repo.Path("x86_64/vendors-1-1.x86_64.rpm"), user.Path("vendors.rpm")))
	repo.Reindex()
	user.Expect(0, need.Tool(t, "rpmsign"), "--delsign", "-D", "_gpg_name none", "ours.rpm")
	user.Write("vendor.asc", string(repo.Read("key.asc")))
	spec := fmt.Sprintf("name: el\nnodes: [{os: rocky-8, repos: [{url: %[1]s, key: %[1]s/key.asc}], packages: [ours.rpm, {path: vendors.rpm, key: vendor.asc}]}]\n",
		serveDir(t, repo.Dir).URL)
	site := user.Serve(user.Build(spec))
	assert.NotContains(t, user.Read("spraycan.lock"), filepath.Base(filepath.Dir(user.Dir)))

	// Only the unsigned package is in the repository that goes without the check of each package.
	base := site.URL + "/bundles/el/1/rpm/"
	node.UseSite(site.URL+"/bundles/el/1", "rocky-8", site.CA)
	node.Install("vendors")
	node.Install("--repofrompath=unsigned,"+base+"rocky-8/unsigned/", "--setopt=unsigned.gpgcheck=0", "--setopt=unsigned.repo_gpgcheck=1",
		"--setopt=unsigned.gpgkey="+base+"key.asc", "--setopt=unsigned.sslcacert="+site.CA, "ours-1:1-1")
	assert.Equal(t, []string{"lib-1-1.x86_64", "ours-1:1-1.x86_64", "vendors-1-1.x86_64", "words-1-1.x86_64"}, node.Installed())

	user.Write("spraycan.yaml", strings.Replace(spec, "ours.rpm", "{path: ours.rpm, key: vendor.asc}", 1))
	assert.Contains(t, user.Fail(3, "lock"), "ours.rpm: its `key` has not signed it")
}
