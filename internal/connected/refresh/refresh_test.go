package refresh

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/connected/build"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/projecttest"
)

func lockedOnOlder(t *testing.T) *projecttest.Fixture {
	f := projecttest.New(t, "vars:\n  kube_version: "+mini.Older+" # as approved")
	_, err := build.Lock(t.Context(), f.Open())
	require.NoError(t, err)
	return f
}

func specAndLock(f *projecttest.Fixture) string {
	return f.Read(manifests.SpecFile) + f.Read(manifests.LockFile)
}

var toNewer = []string{"kube_version=" + mini.Newer}

func TestARefreshWritesTheSpecAndTheLock(t *testing.T) {
	f := lockedOnOlder(t)
	changed, err := Run(t.Context(), f.Open(), Changes{Vars: toNewer})
	require.NoError(t, err)
	assert.Equal(t, "prod/2", changed.To)
	assert.Contains(t, f.Read(manifests.SpecFile), mini.Newer+" # as approved")
	assert.Equal(t, []string{mini.Newer}, f.Open().Earlier.KubeVersions())
}

func TestADryRunOrAFailureWritesNeither(t *testing.T) {
	f := lockedOnOlder(t)
	before := specAndLock(f)
	route, err := Steps(t.Context(), f.Open(), Changes{Vars: toNewer, DryRun: true}, build.Target{})
	require.NoError(t, err)
	require.Len(t, route.Steps, 1)
	assert.Equal(t, mini.Newer, route.Steps[0].Kubernetes)

	_, err = Run(t.Context(), f.Open(), Changes{Vars: []string{"kube_version=1.2.3"}})
	require.ErrorContains(t, err, untouched)
	assert.Equal(t, before, specAndLock(f))
}

func TestALockThatWasWrittenMeanwhileIsKept(t *testing.T) {
	f := lockedOnOlder(t)
	slow := f.Open()
	_, err := Run(t.Context(), f.Open(), Changes{Vars: toNewer})
	require.NoError(t, err)
	before := specAndLock(f)

	_, err = Run(t.Context(), slow, Changes{Vars: []string{"a=1"}})
	require.ErrorContains(t, err, "changed meanwhile")
	assert.Equal(t, before, specAndLock(f))
}
