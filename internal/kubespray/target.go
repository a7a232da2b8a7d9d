package kubespray

import (
	"path"
	"slices"

	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/manifests"
)

// Target is one host as one kind of machine. Its scope holds the variables that the
// download role sees, with the defaults of every container engine beneath them:
// Value evaluates one, and Definition returns it as written, with its source.
type Target struct {
	*ansible.Scope
	Groups []string
	// Node is the spec's entry, with the host's own architecture if it states one.
	Node manifests.Node

	cluster *Cluster
	machine *machine
}

// Targets returns a host of [Cluster.Hosts] as each machine that it may be.
func (c *Cluster) Targets(host string) []*Target {
	var targets []*Target
	for _, m := range c.machines[host] {
		targets = append(targets, c.target(host, m))
	}
	return targets
}

func (c *Cluster) target(host string, m *machine) *Target {
	scope := c.play.Scope(host, ansible.Context{
		Defaults: []ansible.Vars{c.tree.defaults}, Facts: m.facts, Vars: []ansible.Vars{c.tree.vars},
	})
	t := &Target{Scope: scope, Groups: c.play.Groups(host), Node: m.node, cluster: c, machine: m}
	if set := t.setFacts(); len(set) > 0 {
		t.Scope = scope.With(nil, []ansible.Vars{ansible.Facts(set)})
	}
	return t
}

// setFacts returns what older trees compute in tasks before they download.
func (t *Target) setFacts() map[string]jinja.Value {
	tree := t.cluster.tree
	set := map[string]jinja.Value{}
	if tree.definition("host_architecture") == nil {
		set["host_architecture"] = t.Node.Arch
	}
	if tree.IsOld() && t.Definition("ansible_os_family") == nil {
		set["ansible_os_family"] = "" // Their downloads only ask whether it is CoreOS, which a spec cannot name.
	}
	// The switch went when the role of defaults took an underscore. It first meant etcd's binary, then its image.
	const kubeadmEtcd = "etcd_kubeadm_enabled"
	if t.Definition(kubeadmEtcd) != nil && tree.has("roles/kubespray-defaults/defaults") {
		forced := "kubeadm"
		if tree.definition(kubeadmEtcd) != nil {
			forced = "host"
		}
		if on, err := t.Holds(kubeadmEtcd); err != nil {
			set["etcd_deployment_type"] = "{{ " + kubeadmEtcd + " }}" // Fails in the same way, once it is read.
		} else if on {
			set["etcd_deployment_type"] = forced
		}
	}
	return set
}

func (t *Target) in(group string) bool { return slices.Contains(t.Groups, group) }

// Text returns a variable's value as Ansible prints it.
func (t *Target) Text(name string) (string, error) {
	value, err := t.Value(name)
	return jinja.Str(value), err
}

// InRole returns the target as the tasks of roles such as "network_plugin/cilium" see it:
// with their defaults, their vars and their vars file for the machine's OS. The last role
// wins, and one that the tree lacks adds nothing.
func (t *Target) InRole(roles ...string) (*Target, error) {
	var allDefaults, allVars []ansible.Vars
	for _, role := range roles {
		defaults, vars, err := t.cluster.tree.role(role)
		if err != nil {
			return nil, err
		}
		included, err := t.osVars(role)
		if err != nil {
			return nil, err
		}
		allDefaults = append(allDefaults, defaults)
		allVars = append(allVars, vars, included)
	}
	inner := *t
	inner.Scope = t.With(allDefaults, allVars)
	return &inner, nil
}

// osVars returns the first of a role's vars files that fits the machine, as its include_vars would.
func (t *Target) osVars(role string) (ansible.Vars, error) {
	fact := t.machine.fact
	name := fact("distribution")
	family := fact("os_family")
	version := "-" + fact("distribution_version")
	major := "-" + fact("distribution_major_version")
	release := "-" + fact("distribution_release")
	arch := "-" + t.Node.Arch
	candidates := []string{name + version, name + release + arch, name + release, name + major, name + arch, name}
	if role == dockerRole { // Only this role falls back to its family's file for the same version.
		candidates = append(candidates, family+major, family+arch)
	}
	tree := t.cluster.tree
	for _, candidate := range append(candidates, family+"-"+fact("architecture"), family, "defaults") {
		vars, err := tree.load(path.Join("roles", role, "vars", candidate+".yml"), tree.dir.Load)
		if vars != nil || err != nil {
			return vars, err
		}
	}
	return ansible.Vars{}, nil
}
