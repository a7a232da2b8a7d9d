package e2e

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/need"
)

// The steps are those of docs/getting-started.md.
func TestOpenSSLAndCosignVerifyTheSignature(t *testing.T) {
	t.Parallel()
	openssl, cosign := need.Tool(t, "openssl"), need.Tool(t, "cosign")
	p := newMiniProject(t)
	p.build("prod.tar")
	p.Expect(0, "tar", "-xf", "prod.tar", "bundle.json", "bundle.json.sig", "spraycan")
	withOpenSSL := []string{"dgst", "-sha256", "-verify", p.Pub, "-signature", "bundle.json.sig", "bundle.json"}
	withCosign := []string{"verify-blob", "--key", p.Pub, "--signature", "bundle.json.sig", "--insecure-ignore-tlog", "bundle.json"}
	findBinary := `grep -c "\"installer\": \"sha256:$(sha256sum < spraycan | cut -c1-64)\"" bundle.json`

	assert.Equal(t, "Verified OK\n", p.Expect(0, openssl, withOpenSSL...).Stdout)
	assert.Contains(t, p.Expect(0, cosign, withCosign...).Stderr, "Verified OK")
	assert.Equal(t, "1\n", p.Expect(0, "sh", "-c", findBinary).Stdout)
	assert.Contains(t, p.Expect(0, "./spraycan", "verify", "prod.tar", "--pub", p.Pub).Stdout, "prod/1 is whole")

	p.Write("bundle.json", p.Read("bundle.json")+" ")
	p.Write("spraycan", "another program")
	p.Expect(1, openssl, withOpenSSL...)
	p.Expect(1, cosign, withCosign...)
	p.Expect(1, "sh", "-c", findBinary)
}

func TestABundleIsAnImageLayoutWithItsIndexesIntact(t *testing.T) {
	t.Parallel()
	skopeo := need.Tool(t, "skopeo")
	p := newProject(t)
	digest := p.addImage("quay.io/cilium/cilium:v1")
	p.spec("nodes: [{arch: arm64}]\nextra: {images: ['quay.io/cilium/cilium:v1', 'quay.io/cilium/cilium:v1@" + digest + "']}")
	p.build("prod.tar")

	var image struct{ Digest, Architecture string }
	name := p.imageLayout("prod.tar") + ":quay.io/cilium/cilium:v1"
	require.NoError(t, json.Unmarshal([]byte(p.Expect(0, skopeo, "--override-arch=arm64", "inspect", name).Stdout), &image))
	assert.Equal(t, struct{ Digest, Architecture string }{digest, "arm64"}, image)
	p.Expect(0, skopeo, "--insecure-policy", "--override-arch=arm64", "copy", name, "dir:copy")
	assert.NotZero(t, p.Exec(p.Command(skopeo, "--insecure-policy", "--override-arch=amd64", "copy", name, "dir:other")).Code, "only arm64 travels")
}

// imageLayout names a bundle as skopeo takes it. Debian 12's skopeo restores owners as it unpacks, which takes root.
func (p *project) imageLayout(bundle string) string {
	if os.Geteuid() == 0 {
		return "oci-archive:" + bundle
	}
	p.Expect(0, "mkdir", "layout")
	p.Expect(0, "tar", "-xf", bundle, "-C", "layout")
	return "oci:layout"
}

// entryOffsets maps each entry of a tarball to the middle of its content.
func entryOffsets(t *testing.T, data []byte) map[string]int {
	offsets, r := map[string]int{}, bytes.NewReader(data)
	for entries := tar.NewReader(r); ; {
		header, err := entries.Next()
		if err == io.EOF {
			return offsets
		}
		require.NoError(t, err)
		offsets[header.Name] = len(data) - r.Len() + int(header.Size/2)
	}
}

func TestTamperingIsRefusedAndTheSiteIsAsItWas(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.addImage("nginx:1.27")
	p.up.AddFile(mini.RuncURL("amd64"), []byte(mini.Content("runc")))
	p.spec("")
	p.build("first.tar")
	p.install("first.tar")
	before := contentsOf(t, p.Path("site"))

	p.spec("extra: {images: [nginx:1.27], files: ['" + mini.RuncURL("amd64") + "']}")
	p.build("second.tar")
	p.Run("keygen", "--dir", "stranger")
	p.Run("build", "--key", "stranger/spraycan.key", "-o", "stranger.tar")
	good := []byte(p.Read("second.tar"))

	refuse := func(name string, data []byte) {
		for _, args := range [][]string{{"verify", "-", "--pub", p.Pub}, {"install", "-", "--no-start"}} {
			command := p.Command(p.Binary, args...)
			command.Stdin = bytes.NewReader(data)
			result := p.Exec(command)
			assert.Equal(t, 3, result.Code, "%s: %s: %s", args[0], name, result.Stderr)
		}
		assert.Equal(t, before, contentsOf(t, p.Path("site")), name)
	}
	offsets := entryOffsets(t, good)
	require.Len(t, offsets, 10)
	for name, offset := range offsets {
		good[offset] ^= 1
		refuse("a bit of "+name, good)
		good[offset] ^= 1
		refuse("a cut in "+name, good[:offset])
	}
	var unlisted bytes.Buffer
	extra := tar.NewWriter(&unlisted)
	require.NoError(t, extra.WriteHeader(&tar.Header{Name: "../../escape"}))
	require.NoError(t, extra.Close())
	refuse("an unlisted entry", slices.Concat(good[:len(good)-1024], unlisted.Bytes()))
	refuse("another key", []byte(p.Read("stranger.tar")))

	p.Run("install", "second.tar", "--no-start")
	assert.Contains(t, strings.Fields(p.Run("status").Stdout), "prod/2")
}
