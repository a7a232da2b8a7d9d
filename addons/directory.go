package addons

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/spraycan/spraycan/manifests"
)

// maxNesting also ends a link that leads to a directory above itself.
const maxNesting = 32

func namedPaths(a *Addon) []string {
	paths := append([]string{a.Playbook}, a.Kustomize...)
	for _, entry := range slices.Concat(a.Manifests, a.Examples) {
		paths = append(paths, entry.URL)
	}
	for _, chart := range a.Charts {
		paths = append(paths, chart.ValuesFile)
	}
	for i := range paths {
		paths[i] = path.Clean(paths[i])
	}
	return paths
}

// manifestsIn returns the manifests of a directory and of those below it, in the order of their names.
func (l *loader) manifestsIn(at, dir string) []manifests.File {
	found, err := l.walk(dir, 0)
	l.Report(at, err)
	if err == nil && len(found) == 0 {
		l.Reportf(at, "%s holds no .yaml, .yml or .json file", dir)
	}
	return found
}

func (l *loader) walk(dir string, depth int) (found []manifests.File, err error) {
	if depth > maxNesting {
		return nil, fmt.Errorf("%s is more than %d directories deep; is there a link to a directory above it?",
			dir, maxNesting)
	}
	entries, err := fs.ReadDir(l.dir, dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if name == File || entry.Name()[0] == '.' {
			continue
		}
		info, err := fs.Stat(l.dir, name)
		if err != nil {
			return nil, err
		}
		switch {
		case info.IsDir() && !l.hasOtherPurpose(name):
			below, err := l.walk(name, depth+1)
			if err != nil {
				return nil, err
			}
			found = append(found, below...)
		case info.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name)):
		case depth == 0 || l.isManifest(name):
			found = append(found, manifests.File{URL: name})
		}
	}
	return found, nil
}

// hasOtherPurpose reports whether a subdirectory is not for manifests: addon.yaml names it itself, or it
// is a chart, an Ansible role or the base of a kustomization.
func (l *loader) hasOtherPurpose(dir string) bool {
	holds := func(patterns ...string) bool {
		sub, _ := fs.Sub(l.dir, dir) // The name is valid.
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := fs.Glob(sub, pattern) // So is the pattern.
			return len(matches) > 0
		})
	}
	return slices.Contains(l.named, dir) || holds("Chart.yaml", "tasks/main.y*ml") ||
		l.kustomizes && holds("[kK]ustomization*")
}

// isManifest tells a manifest in a subdirectory from the settings and values that may lie beside it.
// A file that cannot be read counts, so that its reader reports it.
func (l *loader) isManifest(name string) bool {
	if slices.Contains(l.named, name) {
		return false
	}
	data, err := l.read(name)
	return err != nil || bytes.Contains(data, []byte("apiVersion"))
}
