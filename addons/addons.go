// Package addons reads addon.yaml, which says what to install on a cluster once it is up, and holds
// the built-in catalog in that same format.
//
// [Load] reads a directory, be it a user's or an entry of [Catalog], and [Order] sorts addons by
// what they require. Nothing here uses the network. docs/reference/addons.md describes the format.
package addons

import (
	"embed"
	"io/fs"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/manifests"
)

// File is the name of an addon's description, at the top of its directory.
const File = "addon.yaml"

//go:embed catalog
var catalog embed.FS

// Catalog has a directory for each built-in addon.
func Catalog() fs.FS {
	entries, _ := fs.Sub(catalog, "catalog") // the name is valid
	return entries
}

// Addon is an addon.yaml, checked, and with its version filled in. Paths are relative to its directory.
type Addon struct {
	Name        string `yaml:"name" json:"name"`
	Version     string `yaml:"version" json:"version,omitempty"`
	Description string `yaml:"description" json:"description,omitempty"`
	// Retired says that, and why, upstream has stopped.
	Retired string `yaml:"retired" json:"retired,omitempty"`

	Requires   []string    `yaml:"requires" json:"requires,omitempty"`
	Kubernetes Range       `yaml:"kubernetes" json:"kubernetes,omitempty"`
	Assert     []Assertion `yaml:"assert" json:"-"`

	// Manifests have a path in place of the URL where they are files of the directory.
	Manifests []manifests.File `yaml:"manifests" json:"manifests,omitempty"`
	Kustomize []string         `yaml:"kustomize" json:"-"`
	// Examples are manifests whose images are carried, and which are not applied.
	Examples []manifests.File `yaml:"examples" json:"-"`
	Charts   []Chart          `yaml:"charts" json:"charts,omitempty"`

	Images []manifests.Image `yaml:"images" json:"images,omitempty"`
	Ignore []string          `yaml:"ignore" json:"-"`
	// ImageValues are the charts' values, such as "global.hub", on which the names under Images depend.
	ImageValues []string `yaml:"imageValues" json:"-"`
	// Replace maps an image of the manifests and charts to the one to run instead.
	Replace map[string]string `yaml:"replace" json:"replace,omitempty"`
	// Unpublished are images that no registry has.
	Unpublished []string         `yaml:"unpublished" json:"-"`
	Files       []manifests.File `yaml:"files" json:"-"`
	// LocalFiles, which a plan sets, are the refs of the Files that come from the builder's disk.
	LocalFiles []string `yaml:"-" json:"localFiles,omitempty"`
	// Packages are for all nodes, and Nodes has those for some.
	Packages []manifests.Package `yaml:"packages" json:"packages,omitempty"`
	Nodes    []Nodes             `yaml:"nodes" json:"nodes,omitempty"`

	Playbook string `yaml:"playbook" json:"playbook,omitempty"`
	Hooks    Hooks  `yaml:"hooks" json:"hooks"`
	// Check are shell commands that all succeed once the addon works.
	Check []string `yaml:"check" json:"check,omitempty"`

	// DefaultVersion is the version that the file was written for.
	DefaultVersion string `yaml:"-" json:"-"`
}

// Assertion is a condition, as for Ansible's when, that an inventory has to meet.
type Assertion struct {
	That string `yaml:"that"`
	// Otherwise says what to do when it does not.
	Otherwise string `yaml:"otherwise"`
}

// Hooks are shell commands, run in the addon's directory.
type Hooks struct {
	Pre       []string `yaml:"pre" json:"pre,omitempty"`
	Post      []string `yaml:"post" json:"post,omitempty"`
	Uninstall []string `yaml:"uninstall" json:"uninstall,omitempty"`
}

// Chart is a chart and where it is installed. After [Load], Values holds the text of any ValuesFile.
type Chart struct {
	manifests.Chart `yaml:",inline"`
	Release         string `yaml:"release" json:"release"`
	Namespace       string `yaml:"namespace" json:"namespace"`
}

// UnmarshalYAML reads the whole entry, where the embedded chart's method would read only its part.
func (c *Chart) UnmarshalYAML(node *yaml.Node) error {
	var place struct{ Release, Namespace string }
	if err := node.Decode(&place); err != nil {
		return err
	}
	c.Release = place.Release
	c.Namespace = place.Namespace
	return node.Decode(&c.Chart)
}
