package e2e

import (
	"archive/tar"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/debian"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/pyindex"
	"github.com/spraycan/spraycan/test/upstream"
)

// sampleHosts is the sample's inventory.ini, filled in.
const sampleHosts = `[kube_control_plane]
node1 ansible_host=10.3.0.1 ip=10.3.0.1 etcd_member_name=etcd1
node2 ansible_host=10.3.0.2 ip=10.3.0.2 etcd_member_name=etcd2
node3 ansible_host=10.3.0.3 ip=10.3.0.3 etcd_member_name=etcd3

[etcd:children]
kube_control_plane

[kube_node]
node4 ansible_host=10.3.0.4 ip=10.3.0.4
node5 ansible_host=10.3.0.5 ip=10.3.0.5
`

// The packages and wheels are real, and the programs and images are stand-ins. The tree is the
// release's variables, or the whole of v2.31.0 if SPRAYCAN_TEST_KUBESPRAY names its directory.
func TestTheReadmesCommandsGiveNoGapAndNoWarning(t *testing.T) {
	t.Parallel()
	need.Tool(t, "uv")
	p := newProject(t)
	p.addSampleRelease()
	quietly := func(args ...string) {
		t.Helper()
		result := p.Run(args...)
		assert.NotRegexp(t, `(?im)^\W*(warning|gap)\b.*`, result.Stderr+result.Stdout, "spraycan %s", args[0])
	}

	quietly("init", "--kubespray", "v2.31.0", "-i", "inventory/prod", "--os", "debian-12")
	archive := debian.Serve(t, "debian-12")
	p.pointAtStandIns(archive)
	quietly("plan")
	assert.Contains(t, p.Run("plan", "--json").Stdout, `"gaps": []`)
	quietly("keygen")

	// One call of apt for all packages is much faster than one for each.
	quietly("lock")
	var packages []string
	for _, artifact := range p.lock().Find(manifests.KindPackage) {
		packages = append(packages, artifact.Ref)
	}
	require.NoError(t, archive.Fetch(packages...))
	quietly("build", "--key", "spraycan.key", "-o", "prod.tar")

	quietly("install", "prod.tar", "--pub", "spraycan.pub", "--address", p.FreeAddress(), "--no-start")
	quietly("check", "prod.tar", "-i", "inventory/prod")
	quietly("env", "create", "prod", "-i", "inventory/prod")
	quietly("deploy", "prod", "--dry-run")
}

// addSampleRelease gives upstream kubespray's tarball, and the user a copy of its sample inventory.
func (p *project) addSampleRelease() {
	tree := cmp.Or(os.Getenv("SPRAYCAN_TEST_KUBESPRAY"), need.Shared(p.T, "kubespray/fixtures/v2.31.0"))
	p.Expect(0, "cp", "-R", tree+"/.", "kubespray-2.31.0")
	p.Expect(0, "chmod", "-R", "u+w", "kubespray-2.31.0")
	if len(p.glob("kubespray-2.31.0/cluster.yml")) == 0 {
		p.Write("kubespray-2.31.0/cluster.yml", "- hosts: all\n")
	}
	tarball := p.Expect(0, "tar", "-czf", "-", "kubespray-2.31.0").Stdout
	p.up.AddFile("https://github.com/kubernetes-sigs/kubespray/archive/v2.31.0.tar.gz", []byte(tarball))
	require.NoError(p.T, os.CopyFS(p.Path("inventory/prod"), os.DirFS(tree+"/inventory/sample")))
	p.Write("inventory/prod/inventory.ini", sampleHosts)
}

// pointAtStandIns adds to the spec that init wrote only what sends its downloads to loopback.
func (p *project) pointAtStandIns(archive *debian.Archive) {
	index := pyindex.Start(p.T)
	index.AddReal([]byte(p.Read("kubespray-2.31.0/requirements.txt")), "3.12", runtime.GOARCH)
	index.AddRealStandalone()
	written := strings.Replace(p.Read("spraycan.yaml"), "site: {arch: amd64}", "site: {arch: "+runtime.GOARCH+"}", 1)
	spec, err := manifests.LoadSpec(p.Path("spraycan.yaml"))
	require.NoError(p.T, err)
	var mirrors []string
	for _, repo := range spec.Nodes[0].Repos {
		mirrors = append(mirrors, repo.URL)
	}
	written += archive.WaiveIn(spec.Nodes[0].Repos) + index.Spec()
	for _, url := range slices.Compact(slices.Sorted(slices.Values(mirrors))) {
		written += fmt.Sprintf("  %q: %s\n", url, archive.URL)
	}
	p.Write("spraycan.yaml", written+strings.TrimPrefix(p.up.Spec(), "upstreams:\n"))

	plan := planOf(p.User)
	for _, image := range plan.refs("image") {
		p.addImage(image)
	}
	accept := "accept:\n"
	for _, url := range plan.refs("file") {
		checksum := p.up.AddFile(url, upstream.Gzip(wholeTar(p.T)))
		accept += fmt.Sprintf("  - {ref: %q, checksum: %q, reason: a stand-in}\n", url, checksum)
	}
	p.Write("spraycan.yaml", written+strings.TrimPrefix(p.up.Spec(), "upstreams:\n")+accept)
}

// wholeTar returns a tar archive of two files.
func wholeTar(t testing.TB) []byte {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, name := range []string{"a", "b"} {
		require.NoError(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: 4096}))
		_, err := w.Write(upstream.Noise(name[0], 4096))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return packed.Bytes()
}
