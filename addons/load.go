package addons

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/yamlfile"
	"github.com/spraycan/spraycan/manifests"
)

const (
	maxFileSize = 4 << 20
	placeholder = "${version}"
)

var (
	// Names become those of objects and releases, and Helm allows the latter 53 characters.
	namePattern    = regexp.MustCompile(`^[a-z0-9]+([.-][a-z0-9]+)*$`)
	versionPattern = regexp.MustCompile(`^\w[\w.+-]*$`)
	numbered       = regexp.MustCompile(`^([vV]?)(\d+\..*)$`)
)

type loader struct {
	yamlfile.StrictParser
	dir fs.FS
	// named are the paths that addon.yaml names, each for a purpose of its own.
	named []string
	// kustomizes is set if the addon has kustomizations, whose bases it need not name.
	kustomizes bool
}

// Load reads the addon in dir, which messages call where. A version other than "" replaces the
// file's own. The error lists every problem, each with its line.
func Load(dir fs.FS, where, version string) (*Addon, error) {
	l := &loader{StrictParser: yamlfile.StrictParser{File: path.Join(where, File), Noun: "addon", Special: shortForms}, dir: dir}
	data, err := l.read(File)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist; an addon is a directory with that file", l.File)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", l.File, err)
	}
	root, err := l.Parse(data, reflect.TypeFor[Addon]())
	if err != nil {
		return nil, err
	}
	var written, addon Addon
	if err := root.Decode(&written); err != nil {
		return nil, fmt.Errorf("%s: %w", l.File, err)
	}
	version = l.fillVersion(root, written.Version, version)
	if err := root.Decode(&addon); err != nil {
		return nil, fmt.Errorf("%s: %w", l.File, err)
	}
	addon.Version = version
	addon.DefaultVersion = written.Version
	if l.check(&addon); l.Err() != nil {
		return nil, l.Err()
	}
	return &addon, nil
}

func (l *loader) read(name string) ([]byte, error) {
	file, err := l.dir.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return text.Read(file, maxFileSize)
}

func shortForms(node *yaml.Node, t reflect.Type, _ string) bool {
	if t == reflect.TypeFor[manifests.File]() && node.Kind == yaml.ScalarNode {
		yamlfile.BecomeValueOf("url", node)
		return true
	}
	return t == reflect.TypeFor[manifests.Vars]() && node.Kind != yaml.SequenceNode
}

// fillVersion puts the version in its places, with or without a "v" as the file has it.
func (l *loader) fillVersion(root *yaml.Node, own, chosen string) string {
	version := cmp.Or(chosen, own)
	if spelling := numbered.FindStringSubmatch(own); spelling != nil {
		version = numbered.ReplaceAllString(version, spelling[1]+"${2}")
	}
	switch used := substitute(root, version); {
	case version != "" && !versionPattern.MatchString(version):
		l.Reportf("version", "%q is not a version", version)
	case used && version == "":
		l.Reportf("", "%s is used, so the addon needs a version", placeholder)
	case !used && version != own:
		l.Reportf("version", "the spec asks for version %s, but nothing here uses %s", version, placeholder)
	}
	return version
}

func substitute(node *yaml.Node, version string) (used bool) {
	used = strings.Contains(node.Value, placeholder)
	node.Value = strings.ReplaceAll(node.Value, placeholder, version)
	for _, child := range node.Content {
		used = substitute(child, version) || used
	}
	return used
}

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
		l.checkDownload(item("files", i), &a.Files[i])
	}
	if a.Playbook != "" {
		l.checkPath("playbook", &a.Playbook)
	}
	for key, commands := range map[string][]string{"hooks.pre": a.Hooks.Pre, "hooks.post": a.Hooks.Post, "hooks.uninstall": a.Hooks.Uninstall, "check": a.Check} {
		for i := range commands {
			l.checkCommand(item(key, i), &commands[i])
		}
	}
}

func item(list string, i int) string { return fmt.Sprintf("%s[%d]", list, i) }

func (l *loader) checkName(at, name string) {
	if name == "" {
		l.Reportf(at, "%s is required", at)
	} else if !namePattern.MatchString(name) || len(name) > 53 {
		l.Reportf(at, "%s %q must be at most 53 lower-case letters and digits, with single . or - between them", at, name)
	}
}

// checkPath gives a path its one spelling, and returns what is there, if anything.
func (l *loader) checkPath(at string, name *string) fs.FileInfo {
	if *name = path.Clean(*name); !fs.ValidPath(*name) {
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

func (l *loader) checkDownload(at string, file *manifests.File) {
	l.Report(at, manifests.CheckURL(file.URL))
	if file.Checksum != "" {
		var err error
		file.Checksum, err = manifests.NormalizeChecksum(file.Checksum)
		l.Report(at+".checksum", err)
	}
}

// checkManifests returns the entries with each directory replaced by its manifests.
func (l *loader) checkManifests(key string, entries []manifests.File) (all []manifests.File) {
	for i, entry := range entries {
		at := item(key, i)
		if strings.Contains(entry.URL, "://") || entry.Checksum != "" || entry.URL == "" {
			l.checkDownload(at, &entry)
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
		chart, at := &charts[i], item("charts", i)
		if err := chart.Normalize(); err != nil {
			l.Report(at, err)
			continue
		}
		chart.Release, chart.Namespace = cmp.Or(chart.Release, chart.Name), cmp.Or(chart.Namespace, "default")
		l.checkName(at+".release", chart.Release)
		l.checkName(at+".namespace", chart.Namespace)
		if slices.ContainsFunc(charts[:i], func(c Chart) bool { return c.Release == chart.Release && c.Namespace == chart.Namespace }) {
			l.Reportf(at, "two charts are both the release %s; give one another `release`", chart.Release)
		}
		if chart.ValuesFile != "" && l.checkPath(at+".values", &chart.ValuesFile) != nil {
			data, err := l.read(chart.ValuesFile)
			if err = cmp.Or(err, yamlfile.Mapping(data)); err != nil {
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
		check(item("images", i), image)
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

// checkCommand makes sure of a command that is only a script's name, and spells it for a shell.
func (l *loader) checkCommand(at string, command *string) {
	if scriptName.MatchString(*command) && l.checkPath(at, command) != nil {
		*command = "./" + *command
	}
}
