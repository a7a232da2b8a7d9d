package report

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/bundletest"
)

func TestNoItemPassesForBetterVerifiedThanItWas(t *testing.T) {
	const sum, url = "sha256:00", "https://example.org/a"
	type artifact = manifests.Artifact
	type need = manifests.Need
	lock := &manifests.Lock{Policy: manifests.Policy{Accept: []manifests.Acceptance{{Ref: url + "2"}}}}
	page := &view{Transfer: &Transfer{Manifest: &bundle.Manifest{Lock: lock}}}
	for _, c := range []struct {
		want check
		item artifact
	}{
		{bySignature, artifact{Need: need{Kind: "image", Ref: "nginx:1"}, Signer: manifests.Signer{Key: sum}}},
		{byTag, artifact{Need: need{Kind: "image", Ref: "nginx:1"}, Parts: []manifests.Part{{Attached: true, Manifest: true}}}},
		{byBuilder, artifact{Need: need{Kind: "image", Ref: "corp.example/a:1", Local: true}}},
		{bySignature, artifact{Need: need{Kind: "image", Ref: "a:1", Local: true}, Signer: manifests.Signer{Key: sum}}},
		{byChecksum, artifact{Need: need{Kind: "file", Ref: url, Checksum: sum}}},
		{byAccepted, artifact{Need: need{Kind: "file", Ref: url + "2", Checksum: sum}}},
		{byDownload, artifact{Need: need{Kind: "file", Ref: url}}},
		{byPlainHTTP, artifact{Need: need{Kind: "file", Ref: "http://example.org/a"}}},
		{byIndex, artifact{Need: need{Kind: "chart", Ref: url + " a 1.0.0"}, InIndex: true}},
		{byDownload, artifact{Need: need{Kind: "chart", Ref: url + " a 1.0.0"}}},
		{byTag, artifact{Need: need{Kind: "chart", Ref: "oci://example.org a 1.0.0"}}},
		{byAptIndex, artifact{Need: need{Kind: "package", Ref: url, Platforms: []string{"debian-12/amd64"}}}},
		{byRPM, artifact{Need: need{Kind: "package", Ref: url, Platforms: []string{"rocky-9/amd64"}}}},
		{byDownload, artifact{Need: need{Kind: "package", Ref: "rpm-key:00", Platforms: []string{"rocky-9/amd64"}}}},
		{byIndex, artifact{Need: need{Kind: "python", Ref: url, Checksum: sum}}},
		{byDownload, artifact{Need: need{Kind: "python", Ref: url}}},
		{byDownload, artifact{Need: need{Kind: "source", Ref: url}, Version: "main", Commit: "abc"}},
		{byDigest, artifact{Need: need{Kind: "source", Ref: url}, Version: "abc", Commit: "abc"}},
		{byBuilder, artifact{Need: need{Kind: kindAddon, Ref: "addon shop"}}},
	} {
		assert.Equal(t, c.want.Name(), page.CheckOf(c.item).Name(), "%+v", c.item)
	}
}

func TestThePageNamesTheSignersOfTheBundleAndOfAnImage(t *testing.T) {
	t.Parallel()
	b := bundletest.New(t, bundletest.Spec{
		Images: []bundletest.Image{{Ref: "corp.example/a:1"}, {Ref: "corp.example/b:1"}},
		Edit: func(lock *manifests.Lock, _ func([]byte) manifests.Blob) {
			lock.Artifacts[0].Signer = manifests.Signer{Identity: "<ci>", Issuer: "https://id.example"}
		},
	})
	transfer, err := Measure(b.Reader(), nil, "-")
	require.NoError(t, err)
	page := html(t, transfer)
	assert.Contains(t, page, b.Signer.Fingerprint()+"</code>, as the bundle claims; this was not checked")
	assert.Contains(t, page, "Verified: Signature by &lt;ci&gt; of https://id.example")
	assert.Contains(t, page, "Verified: <strong>Tag only</strong>")
}
