// Package projecttest gives the tests of the connected side a spec for the miniature kubespray.
package projecttest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/upstream"
)

// Fixture is a directory with a spec, and the simulated upstream that it names.
type Fixture struct {
	Dir      string
	Upstream *upstream.Server
	t        *testing.T
}

// New writes the miniature tree, an inventory, and a spec for both with some more lines.
func New(t *testing.T, lines string) *Fixture {
	f := &Fixture{Dir: t.TempDir(), Upstream: upstream.Start(), t: t}
	t.Cleanup(f.Upstream.Close)
	require.NoError(t, mini.Write(f.Path("kubespray"), f.Upstream))
	require.NoError(t, os.WriteFile(f.Path("hosts.ini"), []byte(mini.Inventory), 0o644))
	f.WriteSpec(lines)
	return f
}

// Path returns the path of a file beside the spec.
func (f *Fixture) Path(name string) string { return filepath.Join(f.Dir, name) }

// WriteSpec replaces the lines that were given to [New].
func (f *Fixture) WriteSpec(lines string) {
	const head = `name: prod
kubespray: {source: kubespray}
inventories: [hosts.ini]
controller: false
`
	spec := head + lines + "\n" + f.Upstream.Spec()
	require.NoError(f.t, os.WriteFile(f.Path(manifests.SpecFile), []byte(spec), 0o644))
}

// Open reads the spec and the lock as they are now.
func (f *Fixture) Open() *project.Project {
	proj, err := project.Open(project.Options{SpecFile: f.Path(manifests.SpecFile), CacheDir: f.Path("cache")})
	require.NoError(f.t, err)
	return proj
}

// Read returns the text of a file beside the spec.
func (f *Fixture) Read(name string) string {
	data, err := os.ReadFile(f.Path(name))
	require.NoError(f.t, err)
	return string(data)
}
