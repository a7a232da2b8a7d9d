package addons

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/yamlfile"
	"github.com/spraycan/spraycan/manifests"
)

// TravelsApart returns a test for the files of an addon's directory that are artifacts of their own: its
// archives, charts, files and packages. It passes over mistakes in addon.yaml, which [Load] reports.
func TravelsApart(dir fs.FS, version string) func(name string) bool {
	l := &loader{StrictParser: yamlfile.StrictParser{Special: shortForms}, dir: dir}
	var a Addon
	data, _ := l.read(File)
	if root, _ := l.Parse(data, reflect.TypeFor[Addon]()); root != nil {
		_ = root.Decode(&a)
		l.fillVersion(root, a.Version, version)
		_ = root.Decode(&a)
	}
	apart := a.localPaths()
	named := namedPaths(&a)
	return func(name string) bool {
		return slices.ContainsFunc(apart, func(top string) bool {
			top = path.Clean(top)
			// A chart's directory may hold the addon's values, which then travel both ways.
			isNamed := func(other string) bool {
				return isWithin(other, top) && (isWithin(name, other) || isWithin(other, name))
			}
			return isWithin(name, top) && !slices.ContainsFunc(named, isNamed)
		})
	}
}

func isWithin(name, dir string) bool { return strings.HasPrefix(name+"/", dir+"/") }

func (a *Addon) localPaths() (paths []string) {
	for _, image := range a.Images {
		paths = append(paths, image.Archive)
	}
	for _, file := range a.Files {
		paths = append(paths, file.Path)
	}
	for _, chart := range a.Charts {
		paths = append(paths, chart.Path)
	}
	for _, entry := range a.AllPackages() {
		paths = append(paths, entry.Path)
	}
	return paths
}

// AllPackages returns the packages for all nodes, and then those for each kind.
func (a *Addon) AllPackages() []manifests.Package {
	all := slices.Clone(a.Packages)
	for _, nodes := range a.Nodes {
		all = append(all, nodes.Packages...)
	}
	return all
}

// NameReleases gives the charts that came by their paths their default releases, once they have names.
func (a *Addon) NameReleases() error {
	var problems []error
	for i := range a.Charts {
		chart := &a.Charts[i]
		chart.Release = cmp.Or(chart.Release, chart.Name)
		if err := checkName("release", chart.Release); err != nil {
			problems = append(problems, fmt.Errorf("chart %s: %w; give it a `release`", chart.Name, err))
		}
		problems = append(problems, checkDistinct(a.Charts[:i], *chart))
	}
	return errors.Join(problems...)
}

func checkDistinct(earlier []Chart, chart Chart) error {
	isSameRelease := func(c Chart) bool { return c.Release == chart.Release && c.Namespace == chart.Namespace }
	if slices.ContainsFunc(earlier, isSameRelease) {
		return fmt.Errorf("two charts are both the release %s; give one another `release`", chart.Release)
	}
	return nil
}
