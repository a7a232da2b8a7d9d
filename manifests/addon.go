package manifests

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Addon is an entry of a spec's addons. It may be written as just its name, or as "name@version".
type Addon struct {
	// Name is an entry of the catalog, or a directory relative to the spec.
	Name    string `yaml:"name"`
	Version string `yaml:"version"`
	// Values is the text of a values file for the addon's charts.
	Values Vars `yaml:"values"`
	// ValuesFile is set instead when `values` names a file.
	ValuesFile string `yaml:"-"`
}

// IsDir reports whether Name is written as a path, as "./mine" and "addons/mine" are.
func (a Addon) IsDir() bool { return strings.Contains(a.Name, "/") || strings.HasPrefix(a.Name, ".") }

// UnmarshalYAML reads `values` as a mapping or as the name of a file.
func (a *Addon) UnmarshalYAML(node *yaml.Node) error {
	type fields Addon
	a.ValuesFile = valuesFile(node)
	return node.Decode((*fields)(a))
}

// LockedAddon is an addon of a bundle. Its Blob is its directory, as a plain tar.
type LockedAddon struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	Blob
}

func (p *parser) normalizeAddons(addons []Addon) {
	for i := range addons {
		addon := &addons[i]
		path := fmt.Sprintf("addons[%d]", i)
		if name, version, pinned := strings.Cut(addon.Name, "@"); pinned && !addon.IsDir() {
			if addon.Version != "" && addon.Version != version {
				p.Reportf(path, "addon %s has two versions, %s and %s", name, version, addon.Version)
			}
			addon.Name = name
			addon.Version = version
		}
		if addon.Name == "" {
			p.Reportf(path, "an entry of addons needs a name: one of the catalog, "+
				"or a directory such as ./addons/mine")
		} else if slices.ContainsFunc(addons[:i], func(other Addon) bool { return other.Name == addon.Name }) {
			p.Reportf(path, "addon %s is listed twice", addon.Name)
		}
	}
}
