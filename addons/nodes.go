package addons

import (
	"fmt"
	"strings"

	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/manifests"
)

// Nodes are the packages for some kinds of node. In a bundle there is one entry for each node of the spec.
type Nodes struct {
	// OS is a system such as "rocky-9", a distribution such as "rocky", or a family: "apt" or "rpm".
	// If it or Arch is empty, any will do.
	OS       string              `yaml:"os" json:"os,omitempty"`
	Arch     string              `yaml:"arch" json:"arch,omitempty"`
	Packages []manifests.Package `yaml:"packages" json:"packages,omitempty"`
}

// Match reports whether the entry is for a node of the spec. "rocky-9" is also for rocky-9.4.
func (n Nodes) Match(node manifests.Node) bool {
	system := node.System()
	switch n.OS {
	case "", node.OS, system.Name, system.Name + "-" + system.Major(), string(system.Packaging):
		return node.OS != "" && (n.Arch == "" || n.Arch == node.Arch)
	}
	return false
}

func (l *loader) checkNodes(a *Addon) {
	l.checkPackages("packages", a.Packages)
	for i := range a.Nodes {
		nodes := &a.Nodes[i]
		at := item("nodes", i)
		var err error
		nodes.OS, err = normalizeSystems(nodes.OS)
		l.Report(at+".os", err)
		if nodes.Arch != "" {
			nodes.Arch, err = platform.NormalizeArch(nodes.Arch)
			l.Report(at+".arch", err)
		}
		l.checkPackages(at+".packages", nodes.Packages)
	}
}

func (l *loader) checkPackages(list string, packages []manifests.Package) {
	for i, entry := range packages {
		l.Report(item(list, i), entry.Check())
	}
}

// normalizeSystems gives the OS of [Nodes] its one spelling.
func normalizeSystems(os string) (string, error) {
	word := strings.ToLower(strings.TrimSpace(os))
	if word == "" || platform.Packaging(word) == platform.Apt || platform.Packaging(word) == platform.RPM {
		return word, nil
	}
	for _, distribution := range platform.Distributions() {
		for _, name := range append([]string{distribution.Name}, distribution.Aliases...) {
			if word == name {
				return distribution.Name, nil
			}
		}
	}
	system, err := platform.NormalizeOS(os)
	if err != nil {
		return "", fmt.Errorf("%w; an addon may also name a distribution alone, or the family %s or %s",
			err, platform.Apt, platform.RPM)
	}
	return system, nil
}
