package kubespray

import (
	"io/fs"
	"strings"

	"go.yaml.in/yaml/v3"
)

// KubeVersionVariable is the variable that picks the version of Kubernetes.
const KubeVersionVariable = "kube_version"

// FactsPlaybook only gathers facts. Older trees lack it.
const FactsPlaybook = "playbooks/facts.yml"

// BootstrapTags select the role that first prepares a node's OS, in each spelling that it has had.
const BootstrapTags = "bootstrap_os,bootstrap-os"

// The groups that an inventory needs, as releases since v2.16 spell them.
const (
	ClusterGroup      = "k8s_cluster"
	ControlPlaneGroup = "kube_control_plane"
	NodeGroup         = "kube_node"
)

// FirstTarget returns the first control plane host, whose variables stand for the cluster's.
func (c *Cluster) FirstTarget() *Target { return c.Targets(c.firstControlPlane)[0] }

// KubeVersion returns the version of Kubernetes, as the tree spells it.
func (t *Target) KubeVersion() (string, error) { return t.Text(KubeVersionVariable) }

// Runtime returns the container manager, and its version if it is containerd. Each is "" if it cannot be read.
func (t *Target) Runtime() (name, version string) {
	name, err := t.Text("container_manager")
	if err != nil {
		return "", ""
	}
	version, err = t.Text("containerd_version")
	if err != nil || name != "containerd" {
		return name, ""
	}
	return name, strings.TrimPrefix(version, "v")
}

// HelmVersion returns the version of the helm that kubespray installs.
func (t *Target) HelmVersion() (string, error) { return t.Text("helm_version") }

// UpgradesControlPlane reports whether the user has asked that installing also upgrades a control plane.
func (t *Target) UpgradesControlPlane() bool {
	asked, _ := t.Holds("upgrade_cluster_setup | default(false) | bool") // One that cannot be read is off.
	return asked
}

// OutputVars returns the YAML for -e that has kubespray write the kubeconfig and the cluster's credentials
// into the given directories, in place of the inventory's.
func (t *Target) OutputVars(kubeconfigDir, credentialsDir string) ([]byte, error) {
	literal := func(s string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!unsafe", Value: s} }
	vars := map[string]*yaml.Node{
		"kubeconfig_localhost": {Kind: yaml.ScalarNode, Value: "true"},
		"artifacts_dir":        literal(kubeconfigDir),
	}
	// A place of the user's own choice may hold the keys of a running cluster.
	if v := t.Definition("credentials_dir"); v == nil || v.Value == "{{ inventory_dir }}/credentials" {
		vars["credentials_dir"] = literal(credentialsDir)
	}
	return yaml.Marshal(vars)
}

// StatedVersion returns the version that a tree gives itself, or "" for one that gives none.
func StatedVersion(source fs.FS) string {
	var collection struct{ Version string }
	data, err := fs.ReadFile(source, "galaxy.yml")
	if err != nil || yaml.Unmarshal(data, &collection) != nil || collection.Version == "" {
		return ""
	}
	return "v" + collection.Version
}
