package refresh

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/test/need"
)

func TestTheRouteThroughRealReleasesSpellsVersionsAsEachDoes(t *testing.T) {
	t.Parallel()
	fixtures, dir := need.Shared(t, "kubespray/fixtures"), t.TempDir()
	var releases []versions.Release
	for _, tag := range []string{"v2.26.1", "v2.27.1", "v2.28.1", "v2.29.1", "v2.30.0", "v2.31.0"} {
		spec := filepath.Join(dir, tag+".yaml")
		require.NoError(t, os.WriteFile(spec, fmt.Appendf(nil, "name: a\nkubespray: {source: %q}\n", filepath.Join(fixtures, tag)), 0o644))
		b, err := project.Open(project.Options{SpecFile: spec, CacheDir: dir})
		require.NoError(t, err)
		kubeVersions, err := refresher{b}.supportedBy(t.Context(), tag)
		require.NoError(t, err)
		releases = append(releases, versions.Release{Tag: tag, KubeVersions: kubeVersions})
	}
	assert.Equal(t, "[{v2.27.1 v1.31.9} {v2.28.1 1.32.8} {v2.29.1 1.33.7} {v2.30.0 1.34.3} {v2.31.0 1.35.4}]", fmt.Sprint(versions.Route(releases, "1.30.4", "1.35.4")))
	assert.Nil(t, versions.Route(releases, "1.25.0", "1.35.4"), "none of them supports 1.26")
}
