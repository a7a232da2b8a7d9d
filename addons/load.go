package addons

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/yamlfile"
	"github.com/spraycan/spraycan/manifests"
)

const (
	maxFileSize = 4 << 20
	placeholder = "${version}"
)

var (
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
	parser := yamlfile.StrictParser{File: path.Join(where, File), Noun: "addon", Special: shortForms}
	l := &loader{StrictParser: parser, dir: dir}
	data, err := l.read(File)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist; an addon is a directory with that file", l.File)
	}
	if err != nil {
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
	l.check(&addon)
	if err := l.Err(); err != nil {
		return nil, err
	}
	return &addon, nil
}

// ImageValues reads that key of a packed addon, whose [SettledFile] lacks it.
func ImageValues(dir fs.FS) ([]string, error) {
	l := &loader{StrictParser: yamlfile.StrictParser{File: File, Noun: "addon", Special: shortForms}, dir: dir}
	data, err := l.read(File)
	if err != nil {
		return nil, err
	}
	root, err := l.Parse(data, reflect.TypeFor[Addon]())
	if err != nil {
		return nil, err
	}
	var addon Addon
	err = root.Decode(&addon)
	return addon.ImageValues, err
}

func (l *loader) read(name string) ([]byte, error) {
	file, err := l.dir.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return text.Read(file, maxFileSize)
}

// shortForms lets a file, an image or a package be written as one word, and a chart's values as a path or a mapping.
func shortForms(node *yaml.Node, t reflect.Type, _ string) bool {
	switch isWord := node.Kind == yaml.ScalarNode; {
	case isWord && t == reflect.TypeFor[manifests.File]():
		yamlfile.BecomeValueOf("url", node)
	case isWord && t == reflect.TypeFor[manifests.Image]():
		manifests.ExpandImage(node)
	case isWord && t == reflect.TypeFor[manifests.Package]():
		manifests.ExpandPackage(node)
	default:
		return t == reflect.TypeFor[manifests.Vars]() && node.Kind != yaml.SequenceNode
	}
	return true
}

// fillVersion puts the version in its places, with or without a "v" as the file has it.
func (l *loader) fillVersion(root *yaml.Node, own, chosen string) string {
	version := cmp.Or(chosen, own)
	if spelling := numbered.FindStringSubmatch(own); spelling != nil {
		version = numbered.ReplaceAllString(version, spelling[1]+"${2}")
	}
	used := substitute(root, version)
	switch {
	case version != "" && !versionPattern.MatchString(version):
		l.Reportf("version", "%q is not a version", version)
	case used && version == "":
		l.Reportf("", "%s is used, so the addon needs a version", placeholder)
	case !used && version != own:
		l.Reportf("version", "the spec asks for version %s, but nothing here uses %s", version, placeholder)
	}
	return version
}

// substitute replaces the placeholder in every value, and reports whether there was one.
func substitute(node *yaml.Node, version string) (used bool) {
	used = strings.Contains(node.Value, placeholder)
	node.Value = strings.ReplaceAll(node.Value, placeholder, version)
	for _, child := range node.Content {
		used = substitute(child, version) || used
	}
	return used
}
