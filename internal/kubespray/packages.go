package kubespray

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/manifests"
)

// NodePackages is what the hosts that may be one node of the spec ask its package manager for.
type NodePackages struct {
	Node manifests.Node
	// Packages are sorted, and do not include dependencies.
	Packages []Package
	// Repositories are those that kubespray adds to the distribution's own.
	Repositories []Repository
}

// Package is a request to apt or dnf.
type Package struct {
	Name string
	// Version is an exact pin with any epoch, such as "5:28.3.3-1~debian.12~bookworm", or empty.
	Version string
	Why     string
	// Precaution is set on what kubespray's lists do not name, but Ansible or a task uses and a
	// minimal system may lack. Where the repositories lack it too, that is worth only a warning.
	Precaution bool
}

// Repository is an upstream apt or rpm repository.
type Repository struct {
	// URL has $basearch filled in.
	URL string
	// KeyURL is where its signing key is; empty if the inventory turned signatures off.
	KeyURL string
	// Fingerprints, Suite and Components are for apt only.
	Fingerprints []string
	Suite        string
	Components   []string
}

// Packages returns the OS packages of each node that has an OS, in the spec's order.
// A node that no host can be has none.
func (c *Cluster) Packages() ([]NodePackages, error) {
	hosts, err := Each(c, hostPackages)
	if err != nil {
		return nil, err
	}
	var all []NodePackages
	for _, node := range c.nodes {
		if node.OS == "" {
			continue
		}
		merged := NodePackages{Node: node}
		for _, host := range hosts {
			if host.Node.Platform() == node.Platform() {
				merged.add(host.Value)
			}
		}
		all = append(all, merged)
	}
	return all, nil
}

func (n *NodePackages) add(other NodePackages) {
	for _, p := range other.Packages {
		at, known := slices.BinarySearchFunc(n.Packages, p, func(a, b Package) int {
			return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Version, b.Version))
		})
		if !known {
			n.Packages = slices.Insert(n.Packages, at, p)
		} else if n.Packages[at].Precaution && !p.Precaution {
			n.Packages[at] = p
		}
	}
	for _, repo := range other.Repositories {
		same := func(r Repository) bool { return r.URL == repo.URL && r.Suite == repo.Suite }
		if !slices.ContainsFunc(n.Repositories, same) {
			n.Repositories = append(n.Repositories, repo)
		}
	}
}

func hostPackages(t *Target) (NodePackages, error) {
	if t.Node.OS == "" || !t.machine.listed {
		return NodePackages{}, nil
	}
	packages, err := t.systemPackages()
	if err != nil {
		return NodePackages{}, err
	}
	features, err := t.featurePackages()
	if err != nil {
		return NodePackages{}, err
	}
	docker, err := t.dockerPackages()
	docker.Packages = slices.Concat(packages, features, docker.Packages, basePackages(t.Node.Packaging()))
	return docker, err
}

// basePackages returns what bootstrapping and Ansible's own modules need. Ping is always among
// them: whether kubespray asks for it depends on a fact that an earlier run may have cached.
func basePackages(packaging platform.Packaging) []Package {
	const modules, facts, ping = "Ansible's modules", "Ansible's network facts", "kubespray's check of access_ip"
	if packaging == platform.Apt {
		return []Package{
			{Name: "python3-minimal", Why: "bootstrap"},
			{Name: "iputils-ping", Why: ping},
			{Name: "python3", Why: modules, Precaution: true},
			{Name: "python3-apt", Why: modules, Precaution: true},
			{Name: "ca-certificates", Why: modules, Precaution: true},
			{Name: "iproute2", Why: facts, Precaution: true},
		}
	}
	return []Package{
		{Name: "iputils", Why: ping},
		{Name: "python3", Why: modules, Precaution: true},
		{Name: "python3-dnf", Why: modules, Precaution: true},
		{Name: "python3-libselinux", Why: modules, Precaution: true},
		{Name: "ca-certificates", Why: modules, Precaution: true},
		{Name: "iproute", Why: facts, Precaution: true},
	}
}

// feature is a task outside the main list that installs packages.
type feature struct {
	roles []string
	// when is a condition and packages a template, both evaluated in those roles.
	when, packages, why string
}

func features() []feature {
	bootstrap := []string{"bootstrap-os", "bootstrap_os"}
	preinstall := []string{preinstallRole}
	helm := []string{"kubernetes-apps/helm"}
	calico := []string{"network_plugin/calico_defaults", "network_plugin/calico"}
	const ntp, pyYAML = "ntp_enabled | default(false)", "{{ pyyaml_package | default([]) }}"
	return []feature{
		{bootstrap, "ansible_os_family == 'RedHat' and epel_enabled | default(false) | bool",
			"epel-release", "epel_enabled"},
		{bootstrap, "rbd_provisioner_enabled | default(false) and 'rbd_provisioner' in downloads",
			"ceph-common", "rbd_provisioner_enabled"},
		{preinstall, ntp, "{{ ntp_package | default([]) }}", "ntp_enabled"},
		{preinstall, ntp + " and ntp_timezone | default('')", "tzdata", "ntp_timezone"},
		{helm, "helm_enabled | default(false)", pyYAML, "helm_enabled"},
		{helm, approvesCSRs, pyYAML, "kubelet_csr_approver_enabled"},
		{helm, "kube_network_plugin is defined and " + installsChart, pyYAML, "custom_cni_chart_release_name"},
		{calico, "calico_wireguard_enabled | default(false) and kube_network_plugin == 'calico'",
			"{{ calico_wireguard_packages }}", "calico_wireguard_enabled"},
	}
}

func (t *Target) featurePackages() ([]Package, error) {
	var packages []Package
	for _, f := range features() {
		role, err := t.InRole(f.roles...)
		if err != nil {
			return nil, err
		}
		on, err := role.Holds(f.when)
		if err != nil {
			return nil, err
		}
		if !on {
			continue
		}
		names, err := role.Render(f.packages)
		if err != nil {
			return nil, err
		}
		packages = append(packages, requests(texts(names), f.why)...)
	}
	return packages, nil
}

// requests reads names as a package task gives them, where apt's may be name=version.
func requests(names []string, why string) []Package {
	packages := make([]Package, len(names))
	for i, request := range names {
		name, version, _ := strings.Cut(strings.TrimSpace(request), "=")
		packages[i] = Package{Name: name, Version: version, Why: why}
	}
	return packages
}
