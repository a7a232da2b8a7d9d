package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

func TestAllPlatformsMakeAnIndexWholeAtItsPinnedDigest(t *testing.T) {
	t.Parallel()
	need.Tool(t, "skopeo")
	p := newProject(t)
	const image, lines = "example.org/app:1", "extra: {images: [example.org/app:1]}\n"
	digest := p.addImage(image, "linux/amd64", "linux/s390x", "windows/amd64", "unknown/unknown")
	p.spec(lines)
	p.Run("lock")
	sparse := p.locked(image)
	require.Len(t, sparse.Parts, 3)
	require.NotEqual(t, digest, p.addImage(image, "linux/amd64"))

	p.spec(lines + "images: {platforms: All}")
	assert.Contains(t, p.failBuild(2, "--locked"), image)
	p.build("whole.tar")
	assert.Equal(t, digest, p.locked(image).Digest)
	assert.Len(t, p.locked(image).Parts, 12)
	copied := p.Expect(0, "skopeo", "--insecure-policy", "copy", "--all", p.imageLayout("whole.tar"), "dir:copy")
	assert.Contains(t, copied.Stdout, "(4/4)")

	p.spec(lines + "images: {platforms: nodes}")
	p.Run("lock")
	assert.Equal(t, sparse, p.locked(image))
	assert.Equal(t, 3, p.lock().Sequence)

	p.spec(lines + "images: {platforms: arm64}")
	assert.Contains(t, p.Fail(2, "lock"), `images.platforms is all or nodes, not "arm64"`)
	p.spec("images: [nginx]")
	assert.Contains(t, p.Fail(2, "lock"), "go under extra.images")
}
