package addons

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/yamlfile"
	"github.com/spraycan/spraycan/manifests"
)

// maxNameLength is Helm's limit for a release. An addon's names become those of objects and releases.
const maxNameLength = 53

var namePattern = regexp.MustCompile(`^[a-z0-9]+([.-][a-z0-9]+)*$`)

// check reports what is wrong with an addon, and fills in its defaults.
func (l *loader) check(a *Addon) {
	l.checkName("name", a.Name)
	for i, name := range a.Requires {
		l.checkName(item("requires", i), name)
	}
	_, err := a.Kubernetes.parse()
	l.Report("kubernetes", err)
	for i, assertion := range a.Assert {
		if assertion.That == "" {
			l.Reportf(item("assert", i), "an entry of assert needs a condition under `that`")
		}
	}
	l.named = namedPaths(a)
	l.kustomizes = len(a.Kustomize) > 0
	a.Manifests = l.checkManifests("manifests", a.Manifests)
	a.Examples = l.checkManifests("examples", a.Examples)
	for i := range a.Kustomize {
		l.checkPath(item("kustomize", i), &a.Kustomize[i])
	}
	l.checkCharts(a.Charts)
	l.checkImages(a)
	for i := range a.Files {
		l.Report(item("files", i), a.Files[i].Normalize())
	}
	l.checkNodes(a)
	if a.Playbook != "" {
		l.checkPath("playbook", &a.Playbook)
	}
	l.checkCommands("hooks.pre", a.Hooks.Pre)
	l.checkCommands("hooks.post", a.Hooks.Post)
	l.checkCommands("hooks.uninstall", a.Hooks.Uninstall)
	l.checkCommands("check", a.Check)
}

func item(list string, i int) string { return fmt.Sprintf("%s[%d]", list, i) }

func (l *loader) checkName(at, name string) { l.Report(at, checkName(at, name)) }

func checkName(key, name string) error {
	if name == "" {
		return fmt.Errorf("%s is required", key)
	}
	if !namePattern.MatchString(name) || len(name) > maxNameLength {
		return fmt.Errorf("%s %q must be at most %d lower-case letters and digits, with single . or - between them",
			key, name, maxNameLength)
	}
	return nil
}

// checkPath gives a path its one spelling, and returns what is there, if anything.
func (l *loader) checkPath(at string, name *string) fs.FileInfo {
	*name = path.Clean(*name)
	if !fs.ValidPath(*name) {
		l.Reportf(at, "%s is outside the addon's directory, and only that travels; move it there", *name)
		return nil
	}
	info, err := fs.Stat(l.dir, *name)
	if err != nil {
		siblings, _ := fs.Glob(l.dir, path.Join(path.Dir(*name), "*")) // They only serve the hint.
		l.Reportf(at, "%s is not in the addon's directory%s", *name, text.DidYouMean(*name, siblings))
		return nil
	}
	return info
}

// checkManifests returns the entries with each directory replaced by its manifests.
func (l *loader) checkManifests(key string, entries []manifests.File) (all []manifests.File) {
	for i, entry := range entries {
		at := item(key, i)
		if entry.Path != "" {
			l.Reportf(at, "write a manifest of the addon's directory as its path alone: %s", entry.Path)
		} else if strings.Contains(entry.URL, "://") || entry.Checksum != "" || entry.URL == "" {
			l.Report(at, cmp.Or(manifests.CheckURL(entry.URL), entry.Normalize()))
		} else if info := l.checkPath(at, &entry.URL); info != nil && info.IsDir() {
			all = append(all, l.manifestsIn(at, entry.URL)...)
			continue
		}
		all = append(all, entry)
	}
	return all
}

func (l *loader) checkCharts(charts []Chart) {
	for i := range charts {
		chart := &charts[i]
		at := item("charts", i)
		if err := chart.Normalize(); err != nil {
			l.Report(at, err)
			continue
		}
		chart.Release = cmp.Or(chart.Release, chart.Name)
		chart.Namespace = cmp.Or(chart.Namespace, "default")
		if chart.Release != "" { // Else it is left to NameReleases.
			l.checkName(at+".release", chart.Release)
			l.Report(at, checkDistinct(charts[:i], *chart))
		}
		l.checkName(at+".namespace", chart.Namespace)
		if chart.ValuesFile != "" && l.checkPath(at+".values", &chart.ValuesFile) != nil {
			data, err := l.read(chart.ValuesFile)
			if err := cmp.Or(err, yamlfile.Mapping(data)); err != nil {
				l.Reportf(at+".values", "%s is not a mapping of values: %w", chart.ValuesFile, err)
			}
			chart.Values = manifests.Vars(data)
		}
	}
}

func (l *loader) checkImages(a *Addon) {
	check := func(at, image string) {
		_, err := layout.ParseImage(image)
		l.Report(at, err)
	}
	for i, image := range a.Images {
		l.Report(item("images", i), image.Check())
	}
	for i, image := range a.Unpublished {
		check(item("unpublished", i), image)
	}
	for from, to := range a.Replace {
		check("replace."+from, from)
		check("replace."+from, to)
	}
}

var scriptName = regexp.MustCompile(`^\./[\w./-]+$|^\w[\w./-]*\.(sh|bash|py)$`)

// checkCommands checks that a command that is only a script's name has its file, and spells it for a shell.
func (l *loader) checkCommands(key string, commands []string) {
	for i := range commands {
		if scriptName.MatchString(commands[i]) && l.checkPath(item(key, i), &commands[i]) != nil {
			commands[i] = "./" + commands[i]
		}
	}
}
