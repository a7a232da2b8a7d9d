package site

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/test/bundletest"
)

func TestTheBinaryIsPatchedOnlyForASiteThatCanApplyThat(t *testing.T) {
	t.Parallel()
	program := bundletest.Noise(1, 20_000)
	for version, name := range map[string]string{"v0.3.0": "spraycan", "v0.4.0": "spraycan.patch"} {
		base := bundletest.New(t, bundletest.Spec{Spraycan: version, Installer: program})
		next := bundletest.Spec{Sequence: 2, Since: base, Spraycan: "v9.0.0", Installer: program + "9"}
		delta := bundletest.New(t, next)
		assert.Equal(t, name, delta.Manifest.Entries[0].Name)
		dir := t.TempDir()
		holdings, _ := install(t, dir, base).quickHoldings()
		assert.Equal(t, delta.Manifest.Entries[0].IsPatch(), holdings.CanPatchInstaller())
		for range 2 {
			assert.True(t, fileMatches(install(t, dir, delta).Binary(), store.Describe([]byte(program+"9"))))
		}
	}
}

func TestAPatchOnAnotherBinaryLeavesTheServiceItsOwn(t *testing.T) {
	t.Parallel()
	program := bundletest.Noise(1, 20_000)
	base := bundletest.New(t, bundletest.Spec{Installer: program})
	delta := bundletest.New(t, bundletest.Spec{Sequence: 2, Since: base, Spraycan: "v9.0.0", Installer: program + "9"})
	dir := t.TempDir()
	_, err := Install(t.Context(), dir, delta.Reader(), optionsFor(base))
	assert.ErrorContains(t, err, "the spraycan binary is not in it")

	install(t, dir, bundletest.New(t, bundletest.Spec{Installer: "another build"}))
	var log bytes.Buffer
	s, err := Install(t.Context(), dir, delta.Reader(), InstallOptions{Log: ui.NewLog(&log)})
	require.NoError(t, err)
	assert.True(t, fileMatches(s.Binary(), store.Describe([]byte("another build"))))
	assert.Contains(t, log.String(), "brings spraycan v9.0.0 as a patch on a binary that the site lacks")
}

func TestAPatchUsesTheRepairedCopyOfABlobInItsOwnDelta(t *testing.T) {
	t.Parallel()
	large := bundletest.Noise(1, 1<<20+1)
	base := bundletest.New(t, bundletest.Spec{})
	files := map[string]string{"https://example.org/large": large, "https://example.org/small": large[1:]}
	delta := bundletest.New(t, bundletest.Spec{Sequence: 2, Since: base, Files: files})
	require.True(t, delta.Manifest.Entries[1].IsPatch())
	dir := t.TempDir()
	install(t, dir, base)
	s := install(t, dir, delta)
	whole := served(t, s)
	spoil(t, s, large)
	spoil(t, s, large[1:])
	assert.Equal(t, whole, served(t, install(t, dir, delta)))
}

func TestAPatchNeedsRoomToUnpackItsSources(t *testing.T) {
	t.Parallel()
	base, delta := baseAndDelta(t)
	delta.Manifest.Entries[0].Sources[0].Unpacked = 1 << 59
	s := install(t, t.TempDir(), base)
	_, err := s.stage(t.Context(), &bundle.Reader{Manifest: delta.Manifest}, InstallOptions{})
	assert.ErrorContains(t, err, "needs 1.0 EiB")
}
