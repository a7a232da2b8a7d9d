package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/bundletest"
	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/upstream"
)

func (p *project) manifestOf(name string) *bundle.Manifest {
	m, err := bundle.Peek(strings.NewReader(p.Read(name)))
	require.NoError(p.T, err)
	return m
}

// fetched returns the paths of content that upstream was asked for since the last call.
func (p *project) fetched() (paths []string) {
	for _, request := range p.up.TakeRequests() {
		if path, ok := strings.CutPrefix(request, "GET "); ok && path != "/v2/" {
			paths = append(paths, strings.Replace(path, "/files/", "https://", 1))
		}
	}
	return paths
}

// addedTo returns the blobs of next that base lacks, and their size.
func addedTo(base, next *bundle.Manifest) (added []manifests.Blob, size int64) {
	for _, blob := range next.Blobs() {
		if !slices.Contains(base.Blobs(), blob) {
			added, size = append(added, blob), size+blob.Size
		}
	}
	return added, size
}

func TestADeltaFetchesAndCarriesOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	const oldTool, newTool, large = "https://example.org/v1.9/tool", "https://example.org/v1.10/tool", "https://example.org/large"
	p, tool := newMiniProject(t), bundletest.Noise(0, 300_000)
	for url, content := range map[string]string{oldTool: tool, newTool: "newer" + tool, large: bundletest.Noise(1, 2<<20)} {
		p.up.AddFile(url, []byte(content))
	}
	release := func(version, tool string) {
		p.spec(fmt.Sprintf("%svars: {kube_version: %s}\nextra: {files: [%q, %q]}", miniSpec, version, tool, large))
	}
	release(mini.Older, oldTool)
	p.build("base.tar")
	p.Write("base.lock", "\ufeff"+strings.ReplaceAll(p.Read("spraycan.lock"), "\n", "\r\n"))
	release(mini.Newer, newTool)
	p.build("full.tar")
	added, size := addedTo(p.manifestOf("base.tar"), p.manifestOf("full.tar"))

	p.fetched()
	p.build("plain.tar", "--since", "base.lock", "--no-patch", "--cache", "cold")
	changed := p.fetched()
	assert.Len(t, changed, len(added))
	assert.Contains(t, changed, newTool)
	assert.Less(t, int64(len(p.Read("plain.tar"))), size+1<<20)

	assert.Contains(t, p.build("delta.tar", "--since", "base.tar", "--cache", "cold").Stdout, "without the spraycan binary")
	assert.Empty(t, p.fetched(), "old versions come from the base")
	assert.Less(t, len(p.Read("delta.tar")), len(p.Read("plain.tar"))-len(tool)*9/10)
	p.build("again.tar", "--since", "base.lock", "--cache", "colder")
	oldKube := func(program string) string { return mini.KubeURL(program, mini.Older, "amd64") }
	assert.ElementsMatch(t, append(changed, oldTool, oldKube("kubeadm"), oldKube("kubectl"), oldKube("kubelet")), p.fetched())
	assert.Equal(t, p.sum("delta.tar"), p.sum("again.tar"))

	p.Run("verify", "delta.tar", "--pub", p.Pub)
	assert.Contains(t, p.Fail(4, "install", "delta.tar", "--pub", p.Pub, "--no-start"), large+" is incomplete")
	assert.Contains(t, p.Fail(4, "check", "delta.tar", "-i", "hosts.ini", "--cache", "none"), "leaves kubespray to its base")
	for _, name := range []string{"base.tar", "delta.tar", "delta.tar"} {
		p.install(name)
	}
	p.Run("check", "delta.tar", "-i", "hosts.ini", "--cache", "none", "--pub", p.Pub)
	p.install("base.tar", "--site", "other")
	p.install("full.tar", "--site", "other")
	differences := p.Expect(1, "diff", "-rq", "site/blobs", "other/blobs").Stdout
	assert.Regexp(t, `^(Only in .*\n){2}$`, differences, "each has its own bundle.json")
	site := p.Resume()
	for _, version := range []string{mini.Older, mini.Newer} {
		url := mini.KubeURL("kubelet", version, "amd64")
		_, body := site.Get(strings.Replace(url, "https://", "/files/", 1))
		assert.Equal(t, mini.Content(url), body)
	}

	lost := p.locked(large).Blob
	require.NoError(t, os.Remove(p.Path(blobIn("site", lost.Digest))))
	p.Write("site.json", p.Run("status", "--json").Stdout)
	p.build("repair.tar", "--since", "site.json")
	require.Len(t, p.manifestOf("repair.tar").Entries, 1)
	p.install("repair.tar")
	_, body := site.Get("/files/example.org/large")
	assert.Equal(t, lost.Digest, upstream.Checksum([]byte(body)))

	p.up.Inject(upstream.Status(http.StatusNotFound, ""))
	p.build("seeded.tar", "--cache", "seeded", "--seed", "base.tar", "--seed", "delta.tar")
	assert.Equal(t, p.sum("full.tar"), p.sum("seeded.tar"))
	assert.Contains(t, p.build("whole.tar", "--since", "base.lock", "--cache", "coldest", "--seed", "plain.tar").Stderr, "old versions cannot be had: 4")
	assert.Equal(t, p.sum("plain.tar"), p.sum("whole.tar"))

	assert.Contains(t, p.failBuild(2, "--since", "spraycan.yaml"), "is no lock, bundle or output of")
	assert.Contains(t, p.Fail(2, "build", "--key", p.Key, "-o", "base.tar", "--since", "base.tar"), "would replace the base")
}
