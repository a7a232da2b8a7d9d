package kubespray

import (
	"fmt"
	"slices"

	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/manifests"
)

// HostKind is hosts that have the same roles, may be the same machines, and need the same artifacts.
type HostKind struct {
	// Hosts begin with the first control plane host, if it is among them.
	Hosts []string
	// Nodes are the machines that each of them may be.
	Nodes []manifests.Node
	// Roles are kubespray's own groups.
	Roles []string
}

// HostKinds sorts the hosts into kinds. The first has the first control plane host.
func (c *Cluster) HostKinds() ([]HostKind, error) {
	wants, err := Each(c, describeWants)
	if err != nil {
		return nil, err
	}
	keys := map[string][]string{}
	for _, shared := range wants {
		for _, host := range shared.Hosts {
			key := fmt.Sprint(shared.Node.Platform(), shared.Value.artifacts, host == shared.Value.delegate)
			keys[host] = append(keys[host], key)
		}
	}
	isFirst := func(host string) bool { return host == c.firstControlPlane }
	others := slices.DeleteFunc(slices.Clone(c.play.Hosts), isFirst)
	var kinds []HostKind
	places := map[string]int{}
	for _, host := range append([]string{c.firstControlPlane}, others...) {
		roles := c.rolesOf(host)
		key := fmt.Sprint(roles, slices.Sorted(slices.Values(keys[host])))
		if at, known := places[key]; known {
			kinds[at].Hosts = append(kinds[at].Hosts, host)
			continue
		}
		kind := HostKind{Hosts: []string{host}, Roles: roles}
		for _, m := range c.machines[host] {
			kind.Nodes = append(kind.Nodes, m.node)
		}
		places[key] = len(kinds)
		kinds = append(kinds, kind)
	}
	return kinds, nil
}

// wants is what the plan has for one target.
type wants struct{ artifacts, delegate string }

func describeWants(t *Target) (wants, error) {
	plan, err := planHost(t)
	if err != nil {
		return wants{}, err
	}
	packages, err := hostPackages(t)
	var names []string
	for _, need := range plan.needs {
		names = append(names, need.Ref)
	}
	for _, p := range packages.Packages {
		names = append(names, p.Name+"="+p.Version)
	}
	slices.Sort(names)
	return wants{artifacts: fmt.Sprint(names), delegate: plan.delegate}, err
}

func (c *Cluster) rolesOf(host string) []string {
	groups := c.tree.groups
	roles := []string{groups.controlPlane, etcdGroup, groups.node, groups.routeReflector}
	return slices.DeleteFunc(roles, func(role string) bool { return !slices.Contains(c.play.Groups(host), role) })
}

// Complete adds to some hosts what they lack to be a working cluster: a control plane, a node, and an odd
// number of etcd members. It takes them from the candidates, and prefers those that have the fewest other roles.
func (c *Cluster) Complete(hosts, candidates []string) []string {
	hosts = slices.Clone(hosts)
	groups := c.tree.groups
	members := etcdGroup
	runsEtcd := func(host string) bool { return slices.Contains(c.play.Groups(host), etcdGroup) }
	if !slices.ContainsFunc(candidates, runsEtcd) {
		members = groups.controlPlane // kubeadm runs etcd there.
	}
	for _, role := range []string{groups.controlPlane, groups.node, members} {
		lacksRole := func(host string) bool { return !slices.Contains(c.play.Groups(host), role) }
		count := len(slices.DeleteFunc(slices.Clone(hosts), lacksRole))
		if count%2 == 1 || count > 0 && role != members {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(candidates), func(host string) bool {
			return lacksRole(host) || slices.Contains(hosts, host)
		})
		if len(others) > 0 {
			byRoles := func(a, b string) int { return len(c.rolesOf(a)) - len(c.rolesOf(b)) }
			hosts = append(hosts, slices.MinFunc(others, byRoles))
		}
	}
	return hosts
}

// Stated returns every value that the inventory and the extra variables give any host, evaluated where that is
// possible, by variable. It tells what the user's own network has, and which texts are secrets.
func (c *Cluster) Stated() map[string][]jinja.Value {
	stated := map[string][]jinja.Value{}
	seen := map[*ansible.Variable]bool{}
	for _, host := range c.play.All() {
		scope := c.play.Scope(host, ansible.Context{})
		for name, v := range c.play.Stated(host) {
			if seen[v] {
				continue
			}
			seen[v] = true
			value, err := scope.Value(name)
			if err != nil {
				value = v.Value
			}
			stated[name] = append(stated[name], value)
		}
	}
	return stated
}

// AllHosts returns the inventory's hosts, also those that kubespray does not deploy to.
func (c *Cluster) AllHosts() []string { return c.play.All() }
