package site

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/test/bundletest"
)

func TestTheServiceGetsTheRunningSpraycanIfThatIsTheNewest(t *testing.T) {
	dir := t.TempDir()
	old := bundletest.New(t, bundletest.Spec{Spraycan: "v0.1.0"})
	s := install(t, dir, old)
	require.Len(t, s.Status(time.Time{}).Warnings, 1)
	assert.Contains(t, s.Status(time.Time{}).Warnings[0], "the service has spraycan v0.1.0")

	running := []byte("the running spraycan")
	options := InstallOptions{Executable: filepath.Join(t.TempDir(), "spraycan")}
	require.NoError(t, os.WriteFile(options.Executable, running, 0o700))
	expect := func(b *bundletest.Bundle, want []byte) {
		t.Helper()
		s, err := Install(t.Context(), dir, b.Reader(), options)
		require.NoError(t, err)
		assert.True(t, fileMatches(s.Binary(), store.Describe(want)))
		status, err := s.Inspect(t.Context(), InspectOptions{Verify: true})
		require.NoError(t, err)
		assert.NoError(t, status.Failure)
		assert.Empty(t, status.Warnings)
		assert.Equal(t, store.Describe(want).Digest, status.Holdings.Installer)
	}
	delta := bundletest.New(t, bundletest.Spec{Spraycan: "v0.1.0", Sequence: 2, Since: old})
	expect(delta, running)
	expect(old, running)
	require.NoError(t, os.Remove(s.Binary()))
	expect(old, running)
	newer := bundletest.New(t, bundletest.Spec{Spraycan: "v99.0.0", Sequence: 3, Installer: "newer"})
	expect(newer, []byte("newer"))
	expect(old, []byte("newer"))
}

func TestABundleThatV010InstalledStaysUntrackedThroughARepair(t *testing.T) {
	dir := t.TempDir()
	first := release(t, 1, "one")
	s := install(t, dir, first)
	s.state.Bundles[0].Tracked = false
	require.NoError(t, s.save())
	install(t, dir, first)
	listed := install(t, dir, release(t, 2, "two")).List()
	assert.True(t, listed[0].Untracked)
	assert.False(t, listed[1].Untracked)
}

func TestStraysAreFoundInEveryDirectoryOfTheSite(t *testing.T) {
	dir := t.TempDir()
	s := install(t, dir, release(t, 1, "one"))
	require.NoError(t, s.AddAccount(secret.Login{User: "nodes", Password: "long enough"}, true))
	require.NoError(t, s.mark(store.Describe(nil).Digest))
	var want []string
	for _, name := range []string{
		"bin/mytool", "blobs/sha256/notes", "blobs/x.tar", "environments/notes", "misses/notes", "prod.tar",
		"reserve/mine", "tls/corp.key", "trust/README", "trust/next.pub",
	} {
		want = append(want, s.path(name))
		require.NoError(t, os.WriteFile(s.path(name), []byte("mine"), 0o600))
	}
	strays, err := s.Strays()
	require.NoError(t, err)
	assert.Equal(t, want, strays)
}

func TestAnUnhealthyStatusHasItsCauseAmongTheWarnings(t *testing.T) {
	s := install(t, t.TempDir(), release(t, 1, "one"))
	require.NoError(t, os.Remove(s.Binary()))
	status, err := s.Inspect(t.Context(), InspectOptions{Holdings: true})
	require.NoError(t, err)
	assert.False(t, status.Healthy)
	require.Len(t, status.Warnings, 1)
	assert.Contains(t, status.Warnings[0], s.Binary())
}
