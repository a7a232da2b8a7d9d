package check

import (
	"bytes"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray/coverage"
	"github.com/spraycan/spraycan/test/bundletest"
)

func TestAnExcerptLeavesNothingBehind(t *testing.T) {
	b := bundletest.New(t, bundletest.Spec{})
	data, err := os.ReadFile(b.Path)
	require.NoError(t, err)
	key, err := bundle.LoadPublicKey(b.Pub)
	require.NoError(t, err)
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)

	for _, key := range []*bundle.PublicKey{nil, &key} {
		excerpt, err := ReadExcerpt(bytes.NewReader(data), key, Stores{})
		require.NoError(t, err)
		assert.Equal(t, key != nil, excerpt.verified != nil, "only the helm of a verified bundle may run")
		_, err = excerpt.Check(nil, nil)
		require.ErrorIs(t, err, fault.Missing)
		assert.ErrorContains(t, err, "has no kubespray")
		require.NoError(t, excerpt.Close())
	}
	_, err = ReadExcerpt(bytes.NewReader(data[:len(data)/2]), &key, Stores{})
	require.Error(t, err)

	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestTheTextClaimsNoMoreThanWasChecked(t *testing.T) {
	gaps := gap.List{{ID: "os-packages"}}
	for want, report := range map[string]*coverage.Report{
		"prod/1 holds all that this inventory needs": {ID: "prod/1"},
		"its spec waives os-packages":                {ID: "prod/1", Waived: gaps},
		"the warnings say what could not":            {ID: "prod/1", Tolerated: gaps},
	} {
		assert.Contains(t, AsText(report), want)
		assert.NoError(t, Failure(report))
	}
	assert.ErrorIs(t, Failure(&coverage.Report{ID: "prod/1", Gaps: gaps}), fault.Missing)
}
