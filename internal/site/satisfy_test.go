package site

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/site/misses"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/bundletest"
)

func TestARedactedMissEndsWithALaterBundleThatHasItsFile(t *testing.T) {
	b := bundletest.New(t, bundletest.Spec{Files: map[string]string{toolURL + "?id=5": "five"}})
	bundles, err := install(t, t.TempDir(), b).Bundles()
	require.NoError(t, err)
	miss := misses.Miss{Kind: manifests.KindFile, Ref: toolURL + "?id=6", Last: time.Now()}.Redacted()
	assert.False(t, bundles.Satisfy(miss))
	miss.Last = miss.Last.Add(-time.Hour)
	assert.True(t, bundles.Satisfy(miss))
}
