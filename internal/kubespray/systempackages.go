package kubespray

import (
	"errors"
	"slices"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/manifests"
)

const preinstallRole = "kubernetes/preinstall"

func (t *Target) inPackageRoles() (*Target, error) {
	return t.InRole(preinstallRole, "bootstrap_os", "system_packages")
}

// listsPackages reports whether the tree installs OS packages at all.
func (t *Target) listsPackages() bool {
	role, err := t.inPackageRoles()
	return err != nil || slices.ContainsFunc([]string{"pkgs", "required_pkgs", "common_required_pkgs"},
		func(name string) bool { return role.Definition(name) != nil })
}

func hasOS(node manifests.Node) bool { return node.OS != "" }

// systemPackages evaluates the tree's main list, in whichever of its three formats it has.
func (t *Target) systemPackages() ([]Package, error) {
	role, err := t.inPackageRoles()
	if err != nil {
		return nil, err
	}
	if role.Definition("pkgs") == nil {
		return role.requiredPackages()
	}
	table, err := role.Value("pkgs")
	if err != nil {
		return nil, err
	}
	var names []string
	for _, name := range keysOf(table) {
		entry := fields{dict: table}
		conditions, isList := jinja.AsList(entry.get(name))
		if isList && !slices.ContainsFunc(conditions, isFalse) || !isList && t.passesFilter(entry.get(name)) {
			names = append(names, name)
		}
	}
	return requests(names, "pkgs"), nil
}

func isFalse(value jinja.Value) bool { return !jinja.Truthy(value) }

// passesFilter applies an entry of the form {enabled, groups, os: {families, distributions}}.
func (t *Target) passesFilter(filter jinja.Value) bool {
	entry := fields{dict: filter}
	// The tree's JMESPath query takes null for on, and 0 too.
	if enabled := entry.get("enabled"); enabled != nil && isFalse(enabled) && jinja.Str(enabled) != "0" {
		return false
	}
	if groups := entry.get("groups"); groups != nil && !slices.ContainsFunc(texts(groups), t.in) {
		return false
	}
	lists := func(fact string, keys ...string) bool {
		value, err := t.Text(fact)
		return err == nil && slices.Contains(texts(entry.get(keys...)), value)
	}
	if entry.get("os") == nil || lists("ansible_os_family", "os", "families") {
		return true
	}
	name, _ := t.Text("ansible_distribution") // A target with an OS has it.
	distribution := entry.get("os", "distributions", name)
	return distribution != nil && isFalse(distribution) ||
		lists("ansible_distribution_major_version", "os", "distributions", name, "major_versions") ||
		lists("ansible_distribution_version", "os", "distributions", name, "versions") ||
		lists("ansible_distribution_release", "os", "distributions", name, "releases")
}

// requiredPackages reads the oldest format: a common list, a vars file for each distribution, and additions in tasks.
func (t *Target) requiredPackages() ([]Package, error) {
	if t.Definition("common_required_pkgs") == nil && t.Definition("required_pkgs") == nil {
		return nil, errors.New("this kubespray defines neither pkgs nor required_pkgs, " +
			"so its OS packages are unknown; leave os out of the spec's nodes")
	}
	names, err := t.Render("{{ required_pkgs | default([]) + common_required_pkgs | default([]) }}")
	if err != nil {
		return nil, err
	}
	packages := requests(texts(names), "required_pkgs")
	if t.Node.Packaging() == platform.Apt {
		packages = append(packages, Package{Name: "dbus", Why: "bootstrap"})
	}
	ipvs, err := t.Holds("kube_proxy_mode == 'ipvs'")
	if ipvs {
		packages = append(packages, requests([]string{"ipvsadm", "ipset"}, "kube_proxy_mode is ipvs")...)
	}
	return packages, err
}
