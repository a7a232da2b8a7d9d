package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fileio"
)

func TestAnOldBundleGivesAnOldSiteTheRunningSpraycan(t *testing.T) {
	t.Parallel()
	u := withFormat1(t)
	require.NoError(t, fileio.ExtractTar(strings.NewReader(u.Read("site.tar.gz")), u.Dir))
	assert.Contains(t, u.Run("status").Stderr, "the service has spraycan v0.1.0")

	assert.Contains(t, u.Run("install", "bundle.tar", "--no-start", "--json").Stdout, `"newBinary": true`)
	assert.Contains(t, u.Expect(0, u.Path("site/bin/spraycan"), "status", "--verify").Stdout, "prod/1")
	assert.NotContains(t, u.Run("status").Stderr, "v0.1.0")

	require.NoError(t, os.Remove(u.Path("site/bin/spraycan")))
	status := u.Run("status", "--json")
	assert.Regexp(t, `(?s)"healthy": false.*"warnings".*bin/spraycan`, status.Stdout)
	assert.Contains(t, status.Stderr, "bin/spraycan")
}
