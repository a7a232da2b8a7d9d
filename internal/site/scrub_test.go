package site

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/test/bundletest"
)

func TestVerifyTellsDamageFromLoss(t *testing.T) {
	t.Parallel()
	b := release(t, 1, "one")
	s := install(t, t.TempDir(), b)
	verify := func() error {
		_, _, err := s.verify(t.Context())
		return err
	}
	for _, path := range []string{s.Store().Path(b.Manifest.Blobs()[0].Digest), s.Store().Path(s.state.Bundles[0].Manifest.Digest), s.Binary()} {
		require.NoError(t, os.WriteFile(path, []byte("!"), 0o644))
		assert.Equal(t, 3, fault.ExitCode(verify()), path)
		assert.ErrorContains(t, verify(), path)
		require.NoError(t, os.Remove(path))
		assert.Equal(t, 4, fault.ExitCode(verify()), path)
		s = install(t, s.dir, b)
		assert.Empty(t, s.Marked())
		assert.NoError(t, verify())
	}
}

func TestAMarkLastsUntilItsBlobIsKnownToBeWhole(t *testing.T) {
	t.Parallel()
	base, _ := baseAndDelta(t)
	s, kept := install(t, t.TempDir(), base), store.Describe([]byte("kept"))
	path := spoil(t, s, "kept")
	_, _, err := s.verify(t.Context())
	require.ErrorIs(t, err, fault.Mismatch)
	install(t, s.dir, bundletest.New(t, bundletest.Spec{Name: "other", Files: map[string]string{keptURL: "another"}}))
	assert.Equal(t, []string{kept.Digest}, s.Marked(), "another bundle repairs nothing")

	require.NoError(t, os.WriteFile(path, []byte("kept"), 0o644))
	_, _, err = s.verify(t.Context())
	require.NoError(t, err)
	assert.Empty(t, s.Marked(), "restored from a backup")
}

func TestAReadThatIsInterruptedMarksNothing(t *testing.T) {
	t.Parallel()
	base, _ := baseAndDelta(t)
	s := install(t, t.TempDir(), base)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := s.check(ctx, store.Describe([]byte("kept")))
	require.ErrorIs(t, err, context.Canceled)
	assert.Empty(t, s.Marked())
	_, _, err = s.verify(ctx)
	assert.ErrorIs(t, err, context.Canceled)
}
