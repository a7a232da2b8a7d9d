package controller

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/test/bundletest"
	"github.com/spraycan/spraycan/test/need"
)

func installSite(t *testing.T, name string) *site.Site {
	b := bundletest.New(t, bundletest.Spec{})
	options := site.InstallOptions{Pub: b.Pub, Addresses: []string{"127.0.0.1:1"}}
	installed, err := site.Install(t.Context(), filepath.Join(t.TempDir(), name), b.Reader(), options)
	require.NoError(t, err)
	return installed
}

func TestRootHasItsOwnToolsWhereOperatorsShareTheirs(t *testing.T) {
	need.Root(t)
	installed := installSite(t, "site")
	for mode, want := range map[os.FileMode]string{0o755: "tools", 0o775: "tools-root"} {
		require.NoError(t, os.Chmod(installed.ToolsDir(), mode))
		dir, err := Dir(installed)
		require.NoError(t, err)
		assert.Equal(t, filepath.Join(installed.Dir(), want), dir)
	}
}

func TestAVirtualenvWorksInASiteWithAColon(t *testing.T) {
	installed := installSite(t, "a:b")
	s := newSystemSite(t)
	t.Setenv("TMPDIR", t.TempDir())
	var err error
	s.dir, err = Dir(installed)
	require.NoError(t, err)
	tools, err := s.prepare()
	require.NoError(t, err)
	requireWorks(t, tools)
	assert.NotContains(t, tools.Bin, ":")
}
