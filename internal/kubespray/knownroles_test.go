package kubespray

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

func TestTheDownloadRolesDigestSeesAllButTemplates(t *testing.T) {
	const main = "roles/download/tasks/main.yml"
	digestWith := func(path string) string {
		tree := fstest.MapFS{main: {Data: []byte("- ping:")}}
		tree[path] = &fstest.MapFile{Data: []byte("changed")}
		digest, err := downloadRoleDigest(tree)
		require.NoError(t, err)
		require.False(t, CanPrefetch(tree))
		return digest
	}
	plain := digestWith("cluster.yml")
	require.Equal(t, plain, digestWith("roles/download/templates/a.j2"))
	require.NotEqual(t, plain, digestWith(main))
	require.NotEqual(t, plain, digestWith("roles/download/defaults/main.yml"))
	require.False(t, CanPrefetch(os.DirFS(t.TempDir())))
}

func TestWholeReleasesArePrefetchedFromV229(t *testing.T) {
	for version, want := range map[string]bool{"v2.28.1": false, "v2.29.1": true, "v2.30.0": true, "v2.31.0": true} {
		require.Equal(t, want, CanPrefetch(os.DirFS(wholeTree(t, version))), version)
	}
}
