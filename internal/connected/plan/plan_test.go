package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/projecttest"
)

func TestAPlanFollowsTheSpecAndDownloadsNothing(t *testing.T) {
	f := projecttest.New(t, "vars: {kube_version: "+mini.Older+"}\n"+
		"exclude: [{ref: 'registry.k8s.io/pause:*', reason: preloaded}]")
	f.Upstream.TakeRequests()
	planned, err := New(t.Context(), f.Open())
	require.NoError(t, err)

	has := func(ref string) bool { return slices.ContainsFunc(planned.Artifacts, hasRef(ref)) }
	assert.True(t, has(mini.KubeURL("kubelet", mini.Older, "amd64")))
	assert.False(t, has(mini.KubeURL("kubelet", mini.Newer, "amd64")))
	assert.False(t, has("registry.k8s.io/pause:3.10"))
	require.Len(t, planned.LeftOut, 1)
	assert.Equal(t, "excluded: preloaded", planned.LeftOut[0].Reason)
	assert.Equal(t, []string{mini.Older}, planned.KubeVersions)
	assert.Empty(t, planned.Gaps)
	assert.Empty(t, f.Upstream.TakeRequests())
}

func TestASecretInVarsIsAGapAndIsNotPrinted(t *testing.T) {
	f := projecttest.New(t, "vars: {db_password: hunter2hunter2}")
	planned, err := New(t.Context(), f.Open())
	require.NoError(t, err)
	var table strings.Builder
	require.NoError(t, planned.WriteTable(&table))
	assert.Len(t, planned.Gaps, 1)
	assert.Contains(t, table.String(), "lock and build stop at this gap")
	assert.NotContains(t, table.String(), "hunter2")
}

func TestMergeJoinsPlatformsAndRefusesTwoChecksums(t *testing.T) {
	need := func(platform, checksum string) manifests.Need {
		return manifests.Need{Kind: manifests.KindFile, Ref: "a", Platforms: []string{platform}, Checksum: checksum}
	}
	merged, err := merge([]manifests.Need{need("y", ""), need("x", "sha256:1")})
	require.NoError(t, err)
	require.Len(t, merged, 1)
	assert.Equal(t, []string{"x", "y"}, merged[0].Platforms)
	assert.Equal(t, "sha256:1", merged[0].Checksum)

	_, err = merge([]manifests.Need{need("x", "sha256:1"), need("x", "sha256:2")})
	assert.ErrorContains(t, err, "two checksums")
}
