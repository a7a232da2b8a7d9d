package addon

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/manifests"
)

// packageNames returns all that an addon installs on any node.
func packageNames(a *addons.Addon) (names []string) {
	for _, entry := range a.AllPackages() {
		if !slices.Contains(names, entry.Name) {
			names = append(names, entry.Name)
		}
	}
	return names
}

// literal is text that Ansible does not take for a template.
func literal(s string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!unsafe", Style: yaml.DoubleQuotedStyle, Value: s}
}

func literalNames(packages []manifests.Package) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, entry := range packages {
		list.Content = append(list.Content, literal(entry.Name))
	}
	return list
}

// packageVariables are what packages.yml reads.
func packageVariables(a *addons.Addon) map[string]*yaml.Node {
	vars := map[string]*yaml.Node{"spraycan_addon_packages": literalNames(a.Packages)}
	if len(a.Nodes) > 0 {
		vars["spraycan_addon_nodes"] = packagesByKind(a.Nodes)
	}
	return vars
}

// packagesByKind maps a node's facts, such as "Debian-12/x86_64", to its packages. "other" stands for a node
// of the spec that has no os.
func packagesByKind(kinds []addons.Nodes) *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	seen := map[string]bool{}
	for _, kind := range kinds {
		key := "other"
		if system := platform.Lookup(kind.OS); kind.OS != "" {
			key = system.AnsibleName + "-" + system.Version + "/" + platform.Machine(kind.Arch)
		}
		if !seen[key] {
			seen[key] = true
			name := &yaml.Node{Kind: yaml.ScalarNode, Value: key}
			mapping.Content = append(mapping.Content, name, literalNames(kind.Packages))
		}
	}
	return mapping
}
