package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/bundletest"
	"github.com/spraycan/spraycan/test/upstream"
)

func TestADeltaPatchesInsideLayersTarballsAndCharts(t *testing.T) {
	t.Parallel()
	const repo = "https://charts.example.org"
	p := newProject(t)
	index := "apiVersion: v1\nentries:\n  web:\n"
	// release publishes a version, and returns what a site must serve of it.
	release := func(version string) map[string][]byte {
		files := func(seed byte) map[string]string {
			text := base64.StdEncoding.EncodeToString([]byte(bundletest.Noise(seed, 60_000)))
			return map[string]string{"data.txt": version + text[:len(version)*100] + version + text}
		}
		layer, tarball := upstream.Tarball(files(1)), upstream.Tarball(files(2))
		chart := upstream.Chart("web", version, files(3))
		image, url := "registry.example.org/app:"+version, "https://example.org/tool-"+version+".tar.gz"
		digest, err := p.up.AddLayer(image, layer)
		require.NoError(t, err)
		p.up.AddFile(url, tarball)
		p.up.AddFile(repo+"/"+version+".tgz", chart)
		index += fmt.Sprintf("  - {version: %s, digest: %q, urls: [%[1]s.tgz]}\n", version, upstream.Checksum(chart))
		p.up.AddFile(repo+"/index.yaml", []byte(index))
		p.spec(fmt.Sprintf("extra: {images: [%q], files: [%q], charts: [{repo: %q, name: web, version: %s}]}",
			image, url, repo, version))
		return map[string][]byte{
			"/v2/registry.example.org/app/blobs/" + digest:                 layer,
			"/files/example.org/tool-" + version + ".tar.gz":               tarball,
			"/v2/charts.example.org/web/blobs/" + upstream.Checksum(chart): chart,
		}
	}
	release("1.0.9")
	p.build("base.tar")
	p.Write("base.lock", p.Read("spraycan.lock"))
	p.install("base.tar")
	p.Write("site.json", p.Run("status", "--json").Stdout)
	served := release("1.0.10")

	// With an empty cache, the old versions come from the base if that is a bundle, and else from upstream.
	for _, base := range []string{"base.tar", "base.lock", "site.json"} {
		assert.Contains(t, p.build("delta.tar", "--since", base, "--cache", base+".cache").Stdout, "3 as patches")
		assert.Less(t, len(p.Read("delta.tar")), 30_000)
	}
	assert.Contains(t, p.Run("verify", "delta.tar", "--pub", p.Pub).Stdout, "\n  registry.example.org/app:1.0.10\n")
	p.install("delta.tar")
	site := p.Resume()
	for path, want := range served {
		_, body := site.Get(path)
		assert.Equal(t, upstream.Checksum(want), upstream.Checksum([]byte(body)), path)
	}
}

func TestADeltaPatchesTheBinaryOfItsBase(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.spec("")
	p.build("base.tar")
	p.Expect(0, "tar", "-xf", "base.tar", "spraycan")
	require.NoError(t, os.WriteFile(p.Path("next"), []byte(p.Read("spraycan")+"next"), 0o755))
	p.up.AddFile("https://example.org/a", []byte("a"))
	p.spec("extra: {files: [https://example.org/a]}")
	p.build("delta.tar", "--since", "base.tar", "--installer", "next", "--cache", "cold")
	assert.Less(t, len(p.Read("delta.tar")), 30_000)
	installer, _ := p.manifestOf("delta.tar").Installer()
	assert.Equal(t, p.sum("next"), installer.Digest)

	p.Write("older", strings.ReplaceAll(p.Read("spraycan"), "spraycan.patch", "something.else"))
	assert.Contains(t, p.failBuild(2, "--since", "base.tar", "--installer", "older"), "too old to read")
}

func TestABinaryTooOldForPatchesIsReplacedByAWholeOne(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	release := func(version string) {
		url := "https://example.org/tool-" + version
		p.up.AddFile(url, []byte(bundletest.Noise(1, 20_000)+version))
		p.spec(fmt.Sprintf("extra: {files: [%q]}", url))
	}
	release("1")
	p.build("base.tar")
	p.Expect(0, "tar", "-xf", "base.tar", "spraycan")
	p.Write("older", strings.ReplaceAll(p.Read("spraycan"), "spraycan.patch", "something.else"))
	p.build("base.tar", "--installer", "older")
	p.install("base.tar")

	release("2")
	p.build("delta.tar", "--since", "base.tar")
	delta := p.manifestOf("delta.tar")
	assert.Equal(t, 2, delta.Format)
	assert.Equal(t, "spraycan", delta.Entries[0].Name)
	p.install("delta.tar")
	assert.Equal(t, p.sum("spraycan"), p.sum("site/bin/spraycan"))
}
