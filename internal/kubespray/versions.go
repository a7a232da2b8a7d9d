package kubespray

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

// checksumLookup matches the way that trees look up a checksum: table[image_arch][version].
var checksumLookup = regexp.MustCompile(`^\{\{\s*(\w+(?:\[\w+\]|\.\w+)?)\[(\w+)\]\s*\}\}$`)

// explain replaces a failure by its cause, where that is a version or an OS that the tree cannot serve.
func (t *Target) explain(err error) error {
	failed, ok := errors.AsType[*ansible.Error](err)
	_, unsupported := errors.AsType[*jinja.UnsupportedError](err)
	if unsupported || errors.Is(err, ansible.ErrVaulted) {
		return err
	}
	// With checksums of its own, an inventory may use a version that the tables lack.
	if own := t.Definition("kubeadm_binary_checksum"); own == nil || own.Source == ansible.FromRole {
		if cause := t.unsupportedKubeVersion(); cause != nil {
			return cause
		}
	}
	if !ok {
		return err
	}
	if match := checksumLookup.FindStringSubmatch(jinja.Str(failed.Variable.Value)); match != nil {
		table, tableErr := t.Render("{{ " + match[1] + " | default({}) }}")
		cause := t.unsupportedVersion(t.sourceVariable(match[2]), builtVersions(table))
		if tableErr == nil && cause != nil {
			return cause
		}
	}
	if undefined, ok := errors.AsType[*jinja.UndefinedError](err); ok && strings.HasPrefix(undefined.Name, "ansible_") {
		return fmt.Errorf("%w; a plan has only the facts that the os and arch of the spec's nodes give, "+
			"so set it in the inventory", err)
	}
	return err
}

// sourceVariable follows "{{ other }}" to the variable that holds the value.
func (t *Target) sourceVariable(name string) string {
	v := t.Definition(name)
	if v == nil {
		return name
	}
	written := jinja.Str(v.Value)
	other := strings.Trim(written, "{} ")
	if jinja.IsTemplate(written) && other != name && t.Definition(other) != nil {
		return other
	}
	return name
}

// builtVersions returns the versions of a checksum table, without those whose checksum is 0.
func builtVersions(table jinja.Value) []jinja.Value {
	dict, _ := table.(*jinja.Dict)
	var versions []jinja.Value
	for version, checksum := range dict.All() {
		if jinja.Truthy(checksum) {
			versions = append(versions, version)
		}
	}
	return versions
}

// kubeVersions returns the versions of Kubernetes that the tree can install on the target.
func (t *Target) kubeVersions() []jinja.Value {
	table, _ := t.Render("{{ kubeadm_checksums[image_arch] | default(kubeadm_checksums['amd64'])" +
		" | default(kubeadm_checksums) }}")
	return slices.DeleteFunc(builtVersions(table), func(version jinja.Value) bool {
		// This fails in a tree with no minimum, where no version is too old.
		tooOld, _ := t.Holds(jinja.Repr(version) + " is version(kube_version_min_required, '<')")
		return tooOld
	})
}

func (t *Target) unsupportedKubeVersion() error {
	if versions := t.kubeVersions(); len(versions) > 0 {
		return t.unsupportedVersion("kube_version", versions)
	}
	return nil
}

// checkMinimumVersion fails where kubespray's own check does, though its tables may reach further back.
func (t *Target) checkMinimumVersion() error {
	tooOld, _ := t.Holds("kube_version is version(kube_version_min_required, '<')" +
		" and not ignore_assert_errors | default(false)")
	if !tooOld {
		return nil
	}
	return t.unsupportedKubeVersion()
}

// unsupportedVersion says why a variable's value is not among the versions, and returns nil if it is.
func (t *Target) unsupportedVersion(name string, versions []jinja.Value) error {
	value, _, _ := t.Lookup(name)
	if value == nil || slices.ContainsFunc(versions, func(v jinja.Value) bool { return jinja.Equal(v, value) }) {
		return nil
	}
	version := jinja.Str(value)
	known := texts(versions)
	var cause string
	switch {
	case slices.Contains(known, version):
		cause = fmt.Sprintf("Ansible reads it as a %s, and this kubespray's table has another type; "+
			"add or remove the quotes", jinja.TypeName(value))
	case slices.Contains(known, strings.TrimPrefix(version, "v")):
		cause = `this kubespray spells versions without a "v", and Ansible would fail on it; write ` + version[1:]
	case slices.Contains(known, "v"+version):
		cause = `this kubespray spells versions with a "v", and Ansible would fail on it; write v` + version
	case len(known) == 0:
		cause = "this kubespray has no checksum of any version for " + t.Node.Arch
	default:
		cause = fmt.Sprintf("this kubespray does not support it on %s; it supports %s",
			t.Node.Arch, strings.Join(known, ", "))
	}
	return fmt.Errorf("%s: %s is %s: %s", t.Definition(name).Position(), name, version, cause)
}
