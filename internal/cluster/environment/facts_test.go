package environment

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/site"
)

func TestFactsAreFoundAndRenewedInOldAndNewCaches(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "site.json"), []byte(`{"kind": "spraycan-site", "format": 1, "addresses": ["127.0.0.1:8443"]}`), 0o644))
	s, err := site.Open(dir)
	require.NoError(t, err)
	for name, prefix := range map[string]string{"old": "", "new": "s1_"} {
		e := &Environment{Name: name, site: s}
		require.NoError(t, os.MkdirAll(e.FactsDir(), 0o755))
		for _, host := range []string{"kept", "replaced"} {
			require.NoError(t, os.WriteFile(filepath.Join(e.FactsDir(), prefix+host), []byte(`{"ansible_default_ipv4": {}}`), 0o644))
		}
		stale := func(host string) bool { return host == "replaced" }
		require.ErrorIs(t, e.RenewFacts(stale, func() error { return os.ErrClosed }), os.ErrClosed)
		assert.True(t, e.HasFacts("replaced"), "%s: a failed run gives them back", name)
		require.NoError(t, e.RenewFacts(stale, func() error { return nil }))
		assert.False(t, e.HasFacts("replaced"), name)
		assert.True(t, e.HasFacts("kept"), name)
	}
}
