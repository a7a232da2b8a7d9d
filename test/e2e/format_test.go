package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/harness"
)

// The files in testdata/format1 were written by v0.1.0, and are never made again. A script stands in
// for the bundle's binary, and the site's CA serves nothing else.
func withFormat1(t *testing.T) *harness.User {
	u := harness.New(t)
	require.NoError(t, os.CopyFS(u.Dir, os.DirFS("testdata/format1")))
	u.Pub = u.Path("spraycan.pub")
	return u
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
