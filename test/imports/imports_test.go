// Package imports holds the directions in which the packages may depend on each other.
package imports

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/spraycan/spraycan/"

// layer is a group of packages.
type layer struct {
	name string
	// packages include those below them.
	packages []string
	// uses are the other layers that it may import.
	uses []string
	// reaches are those that it may only depend on through another layer.
	reaches []string
}

var layers = []layer{
	{
		name: "base",
		packages: []string{
			"addons", "bundle", "manifests",
			"internal/bigjson", "internal/clients", "internal/fault", "internal/fileio", "internal/gap",
			"internal/imagescan", "internal/layout", "internal/platform", "internal/process",
			"internal/secret", "internal/signing", "internal/sorted", "internal/store", "internal/text",
			"internal/ui", "internal/versions", "internal/web", "internal/yamlfile",
		},
	},
	{name: "kubespray", packages: []string{"internal/kubespray", "internal/helm", "overrides"}, uses: []string{"base"}},
	{name: "inspect", packages: []string{"internal/inspect"}, uses: []string{"base", "kubespray"}},

	// The connected side.
	{name: "mirror", packages: []string{"mirror"}, uses: []string{"base", "kubespray"}},
	{
		name:     "connected",
		packages: []string{"internal/connected"},
		uses:     []string{"base", "kubespray", "inspect", "mirror"},
	},

	// Inside the air gap.
	{name: "registry", packages: []string{"registry"}, uses: []string{"base"}},
	{name: "site", packages: []string{"internal/site"}, uses: []string{"base", "kubespray", "inspect", "registry"}},
	{
		name:     "cluster",
		packages: []string{"internal/cluster"},
		uses:     []string{"base", "kubespray", "inspect", "site"},
		reaches:  []string{"registry"},
	},

	// A rehearsal plays the inside of the air gap on a connected host.
	{
		name:     "rehearsal",
		packages: []string{"internal/rehearsal"},
		uses:     []string{"base", "kubespray", "inspect", "site", "cluster"},
		reaches:  []string{"registry"},
	},

	{
		name:     "cmd",
		packages: []string{"cmd"},
		uses:     []string{"base", "kubespray", "inspect", "connected", "site", "cluster", "rehearsal"},
		reaches:  []string{"mirror", "registry"},
	},
	{name: "tools", packages: []string{"tools"}, uses: []string{"base"}},
	{
		name:     "test",
		packages: []string{"test"},
		uses:     []string{"base", "kubespray", "inspect", "connected", "registry", "site", "cluster", "rehearsal"},
		reaches:  []string{"mirror"},
	},
}

func layerOf(pkg string) (layer, bool) {
	for _, l := range layers {
		for _, root := range l.packages {
			if pkg == root || strings.HasPrefix(pkg, root+"/") {
				return l, true
			}
		}
	}
	return layer{}, false
}

// graph has the imports of each package of the module, without those of its tests.
type graph map[string][]string

// dependencies adds to found all that a package imports, directly or not.
func (g graph) dependencies(pkg string, found map[string]bool) map[string]bool {
	for _, imported := range g[pkg] {
		if !found[imported] {
			found[imported] = true
			g.dependencies(imported, found)
		}
	}
	return found
}

func (g graph) violations() (found []string) {
	for pkg, imports := range g {
		from, ok := layerOf(pkg)
		if !ok {
			found = append(found, pkg+" is in no layer")
			continue
		}
		for dependency := range g.dependencies(pkg, map[string]bool{}) {
			to, ok := layerOf(dependency)
			switch {
			case !ok || to.name == from.name || slices.Contains(from.uses, to.name):
			case slices.Contains(imports, dependency):
				found = append(found, pkg+" may not import "+dependency)
			case !slices.Contains(from.reaches, to.name):
				found = append(found, pkg+" may not depend on "+dependency)
			}
		}
	}
	slices.Sort(found)
	return found
}

// readGraph parses the files itself. That covers every platform and build tag, and lets
// `go test` see that a cached result is out of date.
func readGraph(t *testing.T) graph {
	g := graph{}
	root := os.DirFS("../..")
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() && (hidden || entry.Name() == "testdata") {
			return fs.SkipDir
		}
		if path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") {
			pkg := path.Dir(name)
			g[pkg] = append(g[pkg], importsOf(t, filepath.Join("../..", name))...)
		}
		return nil
	})
	require.NoError(t, err)
	return g
}

func importsOf(t *testing.T, file string) (imports []string) {
	parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
	require.NoError(t, err)
	for _, spec := range parsed.Imports {
		if pkg, isOurs := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); isOurs {
			imports = append(imports, pkg)
		}
	}
	return imports
}

func TestImportsFollowTheLayers(t *testing.T) {
	g := readGraph(t)
	require.Contains(t, g["internal/connected/project"], "mirror", "the imports were not read")
	assert.Empty(t, g.violations())
}

func TestABrokenRuleIsFound(t *testing.T) {
	for from, forbidden := range map[string][]string{
		"internal/connected/plan":  {"internal/site", "internal/cluster/env", "registry", "test/need"},
		"mirror":                   {"internal/site", "internal/cluster/env", "registry", "internal/connected/plan"},
		"internal/site/server":     {"internal/connected/plan", "mirror", "internal/cluster/env", "test/need"},
		"internal/cluster/env":     {"internal/connected/plan", "mirror", "test/need"},
		"internal/inspect/check":   {"internal/connected/plan", "mirror", "internal/site", "internal/cluster/env"},
		"internal/kubespray/jinja": {"internal/connected/plan", "mirror", "internal/site", "internal/cluster/env"},
		"internal/text":            {"internal/connected/plan", "internal/site", "internal/inspect", "overrides"},
		"cmd/spraycan":             {"mirror", "test/need"},
	} {
		for _, to := range forbidden {
			assert.Equal(t, []string{from + " may not import " + to}, graph{from: {to}}.violations())
		}
	}
	indirect := graph{"internal/connected/plan": {"internal/helm"}, "internal/helm": {"internal/site"}}
	assert.Contains(t, indirect.violations(), "internal/connected/plan may not depend on internal/site")
	assert.Equal(t, []string{"internal/new is in no layer"}, graph{"internal/new": nil}.violations())
}
