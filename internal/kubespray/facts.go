package kubespray

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/manifests"
)

// facts holds what Ansible would gather from a machine, by name without "ansible_".
type facts map[string]string

func factNames() []string {
	return []string{
		"architecture", "system", "os_family", "distribution", "distribution_version",
		"distribution_major_version", "distribution_release", "pkg_mgr", "service_mgr",
	}
}

func nodeFacts(node manifests.Node) facts {
	f := facts{"architecture": machineOf(node.Arch), "system": "Linux"}
	if node.OS == "" {
		return f
	}
	system := node.System()
	f["distribution"] = system.AnsibleName
	f["distribution_version"] = system.Version
	f["distribution_major_version"] = system.Major()
	f["os_family"] = system.Packaging.Manager().AnsibleFamily
	f["pkg_mgr"] = system.Packaging.Manager().AnsibleName
	f["service_mgr"] = "systemd"
	if release := releaseName(node); release != "" {
		f["distribution_release"] = release
	}
	return f
}

// releaseName returns a release's code name. A newer one than we know goes by the suite of its repository.
func releaseName(node manifests.Node) string {
	codename := node.System().Release().Codename
	switch {
	case codename != "":
		return codename
	case node.Packaging() == platform.RPM:
		return "NA"
	case len(node.Repos) > 0 && len(node.Repos[0].Suites) > 0:
		suite, _, _ := strings.Cut(node.Repos[0].Suites[0], "-")
		return suite
	}
	return ""
}

// machineOf turns Go's name of an architecture into uname's, and archOf turns it back.
func machineOf(arch string) string { return platform.Machine(cmp.Or(arch, platform.DefaultArch)) }

func archOf(machine string) string {
	if machine == "armv7l" { // kubespray knows it, though a spec cannot name it
		return "arm"
	}
	return platform.Arch(machine)
}

// statedFacts returns the facts that the inventory sets for a host, in either spelling.
func statedFacts(scope *ansible.Scope) (facts, error) {
	stated := facts{}
	var nested jinja.Value
	if v := scope.Definition("ansible_facts"); v != nil {
		nested = v.Value
	}
	for _, name := range factNames() {
		raw, _ := item(nested, name) // A definition holds nothing that can fail.
		if v := scope.Definition("ansible_" + name); v != nil {
			raw = v.Value
		}
		if raw == nil {
			continue
		}
		value, err := scope.Render(raw)
		if err != nil {
			return nil, fmt.Errorf("ansible_%s: %w", name, err)
		}
		stated[name] = jinja.Str(value)
	}
	// A host that sets kubespray's own variable for its architecture means the same.
	for _, name := range []string{"image_arch", "host_architecture"} {
		v := scope.Definition(name)
		if v != nil && stated["architecture"] == "" && !jinja.IsTemplate(jinja.Str(v.Value)) {
			stated["architecture"] = jinja.Str(v.Value)
		}
	}
	if architecture := stated["architecture"]; architecture != "" { // People write amd64 for x86_64.
		stated["architecture"] = machineOf(architecture)
	}
	if version := stated["distribution_version"]; version != "" && stated["distribution_major_version"] == "" {
		stated["distribution_major_version"], _, _ = strings.Cut(version, ".")
	}
	return stated, nil
}

// match reports whether a node with these facts can be the machine that a host states.
func (f facts) match(stated facts, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		return f[name] != "" && stated[name] != "" && f[name] != stated[name]
	})
}

// machine is a node of the spec, or what a host states instead.
type machine struct {
	node manifests.Node
	// listed is false where the host's own facts match no node of the spec.
	listed bool
	facts  ansible.Vars
}

// machinesFor returns the machines that a host with the stated facts may be.
func machinesFor(nodes []manifests.Node, stated facts) []*machine {
	var exact, sameOS []*machine
	for _, node := range nodes {
		f := nodeFacts(node)
		if !f.match(stated, "os_family", "distribution", "distribution_major_version", "distribution_release") {
			continue
		}
		if f.match(stated, "architecture") {
			exact = append(exact, newMachine(node, true, f, stated))
		} else {
			sameOS = append(sameOS, newMachine(node, false, f, stated))
		}
	}
	if len(exact) > 0 {
		return exact
	}
	if len(sameOS) > 0 {
		return sameOS
	}
	var unlisted []*machine
	for _, node := range nodes {
		bare := manifests.Node{Arch: node.Arch}
		unlisted = append(unlisted, newMachine(bare, false, nodeFacts(bare), stated))
	}
	return unlisted
}

func newMachine(node manifests.Node, listed bool, f, stated facts) *machine {
	maps.Copy(f, stated)
	node.Arch = archOf(f["architecture"])
	values := map[string]jinja.Value{}
	for name, value := range f {
		values["ansible_"+name] = value
	}
	return &machine{node: node, listed: listed, facts: ansible.Facts(values)}
}

// fact returns the first of the named facts that the machine has, in lower case, or "".
func (m *machine) fact(names ...string) string {
	for _, name := range names {
		if v := m.facts["ansible_"+name]; v != nil {
			return strings.ToLower(jinja.Str(v.Value))
		}
	}
	return ""
}
