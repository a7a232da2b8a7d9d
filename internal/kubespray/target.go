package kubespray

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/sorted"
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
	tree, set := t.cluster.tree, map[string]jinja.Value{}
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
		allDefaults, allVars = append(allDefaults, defaults), append(allVars, vars, included)
	}
	inner := *t
	inner.Scope = t.With(allDefaults, allVars)
	return &inner, nil
}

// osVars returns the first of a role's vars files that fits the machine, as its include_vars would.
func (t *Target) osVars(role string) (ansible.Vars, error) {
	fact := func(name string) string {
		if v := t.machine.facts["ansible_"+name]; v != nil {
			return strings.ToLower(jinja.Str(v.Value))
		}
		return ""
	}
	name, family, major := fact("distribution"), fact("os_family"), "-"+fact("distribution_major_version")
	release, arch := "-"+fact("distribution_release"), "-"+t.Node.Arch
	candidates := []string{name + "-" + fact("distribution_version"), name + release + arch, name + release, name + major, name + arch, name}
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

// Shared is the result of one evaluation, with all the hosts that it stands for.
type Shared[T any] struct {
	Value T
	Hosts []string
	Node  manifests.Node

	reads *ansible.Reads
	err   error
}

// maxCandidates limits the earlier results that a host is compared with, for inventories whose hosts all differ.
const maxCandidates = 100

// Each evaluates something for every host, as every machine that it may be. A host shares
// an earlier result when it has the same groups and agrees on all that was read for that,
// so evaluate must depend on nothing but its target. The error lists every distinct failure.
func Each[T any](c *Cluster, evaluate func(*Target) (T, error)) ([]*Shared[T], error) {
	var results []*Shared[T]
	byMachine := map[*machine][]*Shared[T]{}
	for _, host := range c.play.Hosts {
		for _, m := range c.machines[host] {
			recent := byMachine[m][max(0, len(byMachine[m])-maxCandidates):]
			if at := slices.IndexFunc(recent, func(s *Shared[T]) bool { return s.reads.HoldFor(host) }); at >= 0 {
				recent[at].Hosts = append(recent[at].Hosts, host)
				continue
			}
			target := c.target(host, m)
			result := &Shared[T]{Hosts: []string{host}, Node: m.node, reads: target.Reads()}
			result.Value, result.err = evaluate(target)
			byMachine[m], results = append(byMachine[m], result), append(results, result)
		}
	}
	if err := joinFailures(results); err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	return results, nil
}

// joinFailures reports each failure once, with the hosts that it stops.
func joinFailures[T any](results []*Shared[T]) error {
	var failures []error
	hosts := map[string][]string{}
	for _, result := range results {
		if result.err == nil {
			continue
		}
		message := result.err.Error()
		if hosts[message] == nil {
			failures = append(failures, result.err)
		}
		hosts[message] = append(hosts[message], result.Hosts...)
	}
	for i, err := range failures {
		names := sorted.Set(hosts[err.Error()])
		who := "host " + names[0]
		if len(names) > 1 {
			who += fmt.Sprintf(" and %d more", len(names)-1)
		}
		failures[i] = fmt.Errorf("%s: %w", who, err)
	}
	return errors.Join(failures...)
}
