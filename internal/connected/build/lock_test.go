package build

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/projecttest"
)

func TestTheSequenceGrowsOnlyWhenThePinsChange(t *testing.T) {
	f := projecttest.New(t, "")
	sequence := func() int {
		lock, err := Lock(t.Context(), f.Open())
		require.NoError(t, err)
		return lock.Sequence
	}
	assert.Equal(t, 1, sequence())
	assert.Equal(t, 1, sequence())
	f.WriteSpec("vars: {kube_version: " + mini.Older + "}")
	assert.Equal(t, 2, sequence())
}

func TestAFailedLockLeavesTheFile(t *testing.T) {
	f := projecttest.New(t, "")
	_, err := Lock(t.Context(), f.Open())
	require.NoError(t, err)
	before := f.Read(manifests.LockFile)

	f.WriteSpec("extra: {files: [https://dl.k8s.io/absent]}")
	_, err = Lock(t.Context(), f.Open())
	require.ErrorContains(t, err, "https://dl.k8s.io/absent")
	assert.Equal(t, before, f.Read(manifests.LockFile))
}

func TestCheckLockSeesAChangeOfTheInventoryOrOfKubespray(t *testing.T) {
	f := projecttest.New(t, "")
	changes := func() map[string]string {
		check, err := CheckLock(t.Context(), f.Open())
		require.NoError(t, err)
		assert.Equal(t, len(check.Differences) == 0, check.Current)
		byName := map[string]string{}
		for _, difference := range check.Differences {
			byName[difference.Name] = difference.Change
		}
		return byName
	}
	_, err := Lock(t.Context(), f.Open())
	require.NoError(t, err)
	f.Upstream.TakeRequests()
	assert.Empty(t, changes())

	require.NoError(t, os.WriteFile(f.Path("kubespray/roles/new.yml"), []byte("[]"), 0o644))
	assert.Equal(t, map[string]string{"kubespray": "changed"}, changes())

	inventory := mini.Inventory + "[all:vars]\nkube_version=" + mini.Older
	require.NoError(t, os.WriteFile(f.Path("hosts.ini"), []byte(inventory), 0o644))
	assert.Subset(t, changes(), map[string]string{
		mini.KubeURL("kubelet", mini.Older, "amd64"): "added",
		mini.KubeURL("kubelet", mini.Newer, "amd64"): "removed",
	})
	assert.Empty(t, f.Upstream.TakeRequests())
}

func TestCheckLockDoesNotTakeAFailureForADifference(t *testing.T) {
	f := projecttest.New(t, "")
	_, err := Lock(t.Context(), f.Open())
	require.NoError(t, err)
	require.NoError(t, os.Remove(f.Path("hosts.ini")))
	_, err = CheckLock(t.Context(), f.Open())
	assert.ErrorContains(t, err, "hosts.ini")
}
