package e2e

import (
	"crypto/sha512"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/upstream"
)

func TestBuildsRepeatAndASecondDownloadsNothing(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	// A signature's layer is no tarball, and must pass through the cache unaltered.
	signature, err := mutate.AppendLayers(mutate.MediaType(empty.Image, types.OCIManifestSchema1),
		static.NewLayer([]byte(`{"critical":{}}`), "application/vnd.dev.cosign.simplesigning.v1+json"))
	require.NoError(t, err)
	_, err = p.up.Push("quay.io/signed/app:sha256-abc.sig", signature)
	require.NoError(t, err)
	p.spec(miniSpec + "nodes: [{arch: amd64}, {arch: arm64}]\nextra: {images: [quay.io/signed/app:sha256-abc.sig]}")

	p.build("cold.tar", "--cache", "one")
	require.NotEmpty(t, p.up.TakeRequests())
	p.build("warm.tar", "--cache", "one")
	assert.Empty(t, p.up.TakeRequests())
	p.build("locked.tar", "--cache", "two", "--locked")
	require.NoError(t, os.Remove(p.Path("spraycan.lock")))
	p.build("relocked.tar", "--cache", "three")

	for _, other := range []string{"warm.tar", "locked.tar", "relocked.tar"} {
		assert.Equal(t, p.sum("cold.tar"), p.sum(other), other)
	}
}

func TestBuildListsEveryFailureAndKeepsThePreviousBundle(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.build("prod.tar", "--cache", "first")
	previous := p.sum("prod.tar")
	p.spec(miniSpec + "extra: {files: [https://github.com/gone.tgz], images: [quay.io/gone/a:1, quay.io/gone/b:2]}")
	refuse := upstream.Status(http.StatusForbidden, "")
	p.up.Inject(upstream.On("/calico/node/blobs/", refuse), upstream.On("/kubectl", refuse))

	_, failures, _ := strings.Cut(p.failBuild(1), "no bundle was written")
	for _, failed := range []string{"gone.tgz", "quay.io/gone/a:1", "quay.io/gone/b:2", "quay.io/calico/node:v3.31.5", "/kubectl"} {
		assert.Contains(t, failures, failed)
	}
	p.Fail(1, "build", "--key", p.Key, "-o", "prod.tar")
	assert.Equal(t, previous, p.sum("prod.tar"))
	assert.Equal(t, 1, p.lock().Sequence)
}

func TestChangedBytesStopTheBuildUntilAccepted(t *testing.T) {
	t.Parallel()
	p, url := newMiniProject(t), mini.RuncURL("amd64")
	pinned, repacked := upstream.Checksum([]byte(mini.Content(url))), p.up.AddFile(url, []byte("repacked"))

	message := p.failBuild(3)
	for _, part := range []string{url, pinned, repacked, "accept:"} {
		assert.Contains(t, message, part)
	}

	p.spec(miniSpec + fmt.Sprintf("accept: [{ref: %q, checksum: %q, reason: upstream repacked it}]", url, repacked))
	p.build("prod.tar")
	assert.Equal(t, repacked, p.locked(url).Digest)
	assert.Contains(t, p.Run("inspect", "prod.tar").Stdout, url+" as "+repacked+": upstream repacked it")
}

func TestExcludeAndExternalAreRecordedAndNeverFetched(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.spec(miniSpec + `exclude: [{ref: "quay.io/calico/*", reason: brought by hand}, {ref: "nothing*", reason: a slip}]
external: [github.com/opencontainers]`)

	assert.Contains(t, p.build("prod.tar").Stderr, "exclude: nothing* matches no")
	requests := strings.Join(p.up.TakeRequests(), "\n")
	assert.Contains(t, requests, "pause")
	assert.NotContains(t, requests, "calico")
	assert.NotContains(t, requests, "runc")
	listing := p.Run("inspect", "prod.tar").Stdout
	assert.Regexp(t, `excluded +quay.io/calico/\*: brought by hand`, listing)
	assert.Regexp(t, `external +github.com/opencontainers`, listing)
	assert.Regexp(t, `left out\n +quay.io/calico/node:v3.31.5 .*brought by hand\n.*runc.amd64 .*external`, p.Run("plan").Stdout)
}

func TestAnImageThatLacksAPlatformFailsUntilExcluded(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.addImage("example.org/index:1", "linux/amd64", "linux/s390x")
	single, err := upstream.Image("single", "linux/amd64")
	require.NoError(t, err)
	_, err = p.up.Push("example.org/single:1", single)
	require.NoError(t, err)
	lines := "nodes: [{arch: amd64}, {arch: arm64}]\nextra: {images: [example.org/index:1, example.org/single:1]}\n"
	p.spec(lines)

	message := p.failBuild(1)
	assert.Contains(t, message, "example.org/index:1: it has no linux/arm64 image, only linux/amd64, linux/s390x")
	assert.Contains(t, message, "example.org/single:1: it has no linux/arm64 image, only linux/amd64")

	p.spec(lines + `exclude: [{ref: "example.org/*", arch: aarch64, reason: runs on amd64 nodes}]`)
	p.build("prod.tar")
	assert.Equal(t, []string{"linux/amd64"}, p.locked("example.org/index:1").Platforms)
	assert.Len(t, p.locked("example.org/index:1").Parts, 3, "one manifest, config and layer")
}

func TestALockedArtifactNeverMoves(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	digest := p.addImage("nginx:1.27")
	p.up.AddFile("https://example.org/a", []byte("a"))
	p.spec("extra: {images: [nginx:1.27]}")
	assert.Contains(t, p.failBuild(2, "--locked"), "spraycan lock")
	p.Run("lock")
	require.NotEqual(t, digest, p.addImage("nginx:1.27", "linux/amd64", "linux/arm64"))
	p.build("prod.tar", "--cache", "cold")
	assert.Equal(t, 1, p.lock().Sequence)

	p.spec("nodes: [{arch: amd64}, {arch: arm64}]\nextra: {images: [nginx:1.27], files: [https://example.org/a]}")
	assert.Contains(t, p.failBuild(2, "--locked"), "https://example.org/a is needed")
	p.Run("lock")
	assert.Equal(t, 2, p.lock().Sequence)
	assert.Equal(t, digest, p.locked("nginx:1.27").Digest, "a new platform comes from the pinned index")

	p.up.AddFile("https://example.org/a", []byte("b"))
	assert.Contains(t, p.failBuild(3, "--cache", "colder"), upstream.Checksum([]byte("b")))

	p.spec("nodes: [{arch: amd64}, {arch: arm64}]\nextra: {images: [nginx:1.27]}")
	assert.Contains(t, p.failBuild(2, "--locked"), "https://example.org/a is in the lock, and no longer needed")
}

func TestADamagedCacheHeals(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.build("before.tar", "--cache", "c")
	for i, part := range p.locked("registry.k8s.io/pause:3.10").Blobs() {
		name := blobIn("c", part.Digest)
		p.Write(name, strings.Repeat("x", int(part.Size)-i%2))
	}
	assert.Contains(t, p.build("after.tar", "--cache", "c").Stderr, "was damaged")
	assert.Equal(t, p.sum("before.tar"), p.sum("after.tar"))
}

func TestTheInstallerMustRunOnTheSite(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	foreign := map[bool]string{true: "amd64", false: "arm64"}[strings.Contains(p.Run("version").Stdout, "arm64")]
	p.spec("site: {arch: " + foreign + "}")
	assert.Contains(t, p.failBuild(2), "spraycan-linux-"+foreign)
	assert.Contains(t, p.failBuild(2, "--installer", p.Binary), "it was built for")
	assert.Contains(t, p.failBuild(2, "--installer", p.Write("script", "#!/bin/sh\n")), "cannot be the installer")
	assert.Contains(t, p.failBuild(2, "--installer", os.Args[0]), "not spraycan")
}

func TestAnEditedLockCannotOverruleAChecksum(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	right, other := p.up.AddFile("https://example.org/a", []byte("a")), p.up.AddFile("https://example.org/b", []byte("b"))
	// A sha256 is compared with the lock at once, and another checksum only with the download.
	for checksum, code := range map[string]int{right: 2, fmt.Sprintf("sha512:%x", sha512.Sum512([]byte("a"))): 1} {
		p.spec("extra: {files: [{url: 'https://example.org/a', checksum: '" + checksum + "'}, 'https://example.org/b']}")
		require.NoError(t, os.RemoveAll(p.Path("spraycan.lock")))
		p.Run("lock")
		p.Write("spraycan.lock", strings.Replace(p.Read("spraycan.lock"), `"digest": "`+right, `"digest": "`+other, 1))
		assert.Contains(t, p.failBuild(code, "--locked"), "https://example.org/a")
	}
}
