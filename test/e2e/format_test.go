package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/upstream"
)

// The files in testdata/format1 were written by v0.1.0, and are never made again. A script stands in
// for the bundle's binary, and the site's CA serves nothing else.
func withFormat1(t *testing.T) *harness.User {
	u := harness.New(t)
	require.NoError(t, os.CopyFS(u.Dir, os.DirFS("testdata/format1")))
	u.Pub = u.Path("spraycan.pub")
	return u
}

func requireFormat1IsServed(t *testing.T, site *harness.Site) {
	for path, want := range map[string]string{
		"/files/dl.k8s.io/release/v1.35.4/bin/linux/arm64/kubelet": "stand-in for https://dl.k8s.io/release/v1.35.4/bin/linux/arm64/kubelet\n",
		"/bundles/prod/1/files/example.org/a.tgz":                  "a",
		"/v2/bundles/prod/1/registry.k8s.io/pause/manifests/3.10":  `"architecture":"s390x"`,
		"/v2/library/nginx/tags/list?ns=docker.io":                 `"1.27"`,
	} {
		status, body := site.Get(path)
		require.Equal(t, 200, status, path)
		require.Contains(t, body, want, path)
	}
}

func TestASpecAndLockOfFormat1Open(t *testing.T) {
	t.Parallel()
	u := withFormat1(t)
	spec, err := manifests.LoadSpec(u.Path("spraycan.yaml"))
	require.NoError(t, err)
	lock, err := manifests.LoadLock(u.Path("spraycan.lock"))
	require.NoError(t, err)
	packed, err := bundle.Peek(strings.NewReader(u.Read("bundle.tar")))
	require.NoError(t, err)

	assert.Equal(t, u.Read("spraycan.lock"), string(lock.Marshal()), "no field is lost")
	assert.True(t, lock.Equal(packed.Lock))
	assert.Equal(t, lock.Policy, spec.Policy)
	assert.Equal(t, lock.Nodes, spec.Nodes)
	assert.EqualValues(t, "kube_version: 1.35.4\n", spec.Vars)
}

func TestBuildLockedTakesALockOfFormat1(t *testing.T) {
	t.Parallel()
	u := withFormat1(t)
	everything := func(manifests.Blob) bool { return true }
	packed, err := bundle.Extract(strings.NewReader(u.Read("bundle.tar")), u.Path("unpacked"), everything)
	require.NoError(t, err)
	source, _ := packed.Source()
	require.NoError(t, fileio.ExtractTar(strings.NewReader(u.Read(blobIn("unpacked", source.Digest))), u.Path("kubespray")))
	lock := u.Read("spraycan.lock")

	built := u.Run("build", "--locked", "--seed", "bundle.tar", "--key", u.Key, "-o", "again.tar")
	assert.Contains(t, built.Stdout, "prod/1")
	assert.Equal(t, lock, u.Read("spraycan.lock"))
	assert.Contains(t, u.Run("lock").Stdout, "prod/1")

	// The site has the same lock under this number, so it takes the bundle.
	require.NoError(t, fileio.ExtractTar(strings.NewReader(u.Read("site.tar.gz")), u.Dir))
	u.Run("trust", "add", filepath.Join(filepath.Dir(u.Key), "spraycan.pub"))
	u.Run("install", "again.tar", "--no-start")
}

func TestAnEnvironmentOfFormat1Deploys(t *testing.T) {
	t.Parallel()
	u := withFormat1(t)
	require.NoError(t, fileio.ExtractTar(strings.NewReader(u.Read("site.tar.gz")), u.Dir))
	u.Fake("ansible-playbook", "#!/bin/sh\necho \"playing $*\"\n")
	assert.Regexp(t, `playing .*/cluster\.yml`, u.Run("deploy", "lab", "--skip-preflight").Stdout)
}

func TestABundleOfFormat1Installs(t *testing.T) {
	t.Parallel()
	u := withFormat1(t)
	u.Run("check", "bundle.tar", "-i", "hosts.ini", "--pub", u.Pub)
	requireFormat1IsServed(t, u.Serve("bundle.tar"))
}

func TestASiteOfFormat1Opens(t *testing.T) {
	t.Parallel()
	u := withFormat1(t)
	require.NoError(t, fileio.ExtractTar(strings.NewReader(u.Read("site.tar.gz")), u.Dir))
	ca := u.Read("site/ca.crt")

	assert.Contains(t, u.Run("status").Stdout, "prod/1")
	assert.Contains(t, u.Run("status", "--misses").Stdout, "https://example.org/missed")
	assert.Regexp(t, `lab +prod/1`, u.Run("env", "list").Stdout)
	assert.Contains(t, u.Run("overrides", "-i", "hosts.ini").Stdout, "https://127.0.0.1:8443/bundles/prod/1")
	requireFormat1IsServed(t, u.Resume())
	assert.Equal(t, ca, u.Read("site/ca.crt"))
}

// prod/2 is a delta in three parts, which adds a file of noise. prod/3 is a patch to that file, with
// moved, new and changed bytes. A second key signs both.
func TestDeltasOfFormat1InstallOnItsSite(t *testing.T) {
	t.Parallel()
	u := withFormat1(t)
	require.NoError(t, fileio.ExtractTar(strings.NewReader(u.Read("site.tar.gz")), u.Dir))
	split, err := bundle.Peek(strings.NewReader(u.Read("split.tar.001")))
	require.NoError(t, err)
	require.Len(t, split.Parts, 3)
	patch, err := bundle.Peek(strings.NewReader(u.Read("patch.tar")))
	require.NoError(t, err)
	require.True(t, patch.Entries[0].IsPatch())

	u.Run("trust", "add", "deltas.pub")
	assert.Contains(t, u.Fail(4, "install", "patch.tar", "--no-start"), "prod/2")
	for _, delta := range []string{"split.tar.001", "patch.tar"} {
		u.Run("verify", delta, "--pub", "deltas.pub")
		u.Run("install", delta, "--no-start")
	}
	site := u.Resume()
	requireFormat1IsServed(t, site)
	for path, want := range map[string]string{
		"/bundles/prod/2/files/example.org/v1.0.0/tool": "sha256:cad3be60959b4af00934bc9768de4699fffeb14dd24873bfd4f59353899fae9a",
		"/bundles/prod/3/files/example.org/v1.1.0/tool": "sha256:72d9bd9c6e4cad6749668e596ac6cc92a906975cde84dffd05608fd6b7c40ea0",
		"/bundles/prod/3/files/example.org/a.tgz":       upstream.Checksum([]byte("a")),
	} {
		_, body := site.Get(path)
		assert.Equal(t, want, upstream.Checksum([]byte(body)), path)
	}
}

// The lists of this delta are packed, as it has 1,000 URLs for a blob of prod/1.
func TestAPackedDeltaOfFormat1Installs(t *testing.T) {
	t.Parallel()
	u := withFormat1(t)
	require.Contains(t, u.Read("packed.tar"), `"packed": "`)
	require.NoError(t, fileio.ExtractTar(strings.NewReader(u.Read("site.tar.gz")), u.Dir))
	u.Run("trust", "add", "packed.pub")
	u.Run("install", "packed.tar", "--no-start")
	assert.Contains(t, u.Run("inspect", "packed.tar", "--json").Stdout, `"ref": "https://example.org/999"`)
	_, body := u.Resume().Get("/bundles/many/2/files/example.org/999")
	assert.Equal(t, "a", body)
}
