package kubespray

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/manifests"
)

// Input describes one cluster.
type Input struct {
	// Inventories are files and directories, read together as with several -i.
	Inventories []string
	// Vault decrypts what they hold.
	Vault *vault.Keyring
	// Vars are Ansible's extra variables.
	Vars manifests.Vars
	// Nodes are the kinds of machine that a host may be. None stands for amd64 with no OS.
	Nodes []manifests.Node
	// Policy says which mirrors are replaced.
	Policy manifests.Policy
}

// Cluster is an inventory as a tree's playbooks see it.
type Cluster struct {
	tree      *Tree
	inventory *ansible.Inventory
	play      *ansible.Play
	nodes     []manifests.Node
	sources   []string
	// machines holds what each host may be. Hosts that state the same facts share theirs.
	machines          map[string][]*machine
	firstControlPlane string
	assumed           bool
	warnings          []string
	gaps              gap.List
	// replaces are the spec's old mirrors, and replaced the variables that point at them.
	replaces []string
	replaced map[string]bool
}

// Host is a host that kubespray deploys to.
type Host struct {
	Name string
	// Groups are sorted, and include those that the playbooks derive.
	Groups []string
}

// Cluster reads an inventory. One with no hosts is given a control plane host and a worker.
func (t *Tree) Cluster(in Input) (*Cluster, error) {
	c, err := t.cluster(in)
	return c, fault.Usage.Wrap(err)
}

func (t *Tree) cluster(in Input) (*Cluster, error) {
	extra, warnings, err := ansible.ParseVars("vars", string(in.Vars), ansible.FromExtraVars)
	if err != nil {
		return nil, err
	}
	inv, err := ansible.LoadInventory(in.Vault, in.Inventories...)
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		tree: t, inventory: inv, nodes: in.Nodes, sources: inv.Sources, warnings: warnings,
		replaces: in.Policy.Replaces, replaced: map[string]bool{},
	}
	if len(c.nodes) == 0 {
		c.nodes = []manifests.Node{{Arch: "amd64"}}
	}
	if len(inv.Members("all")) == 0 {
		c.assumeHosts(inv, in.Inventories)
	}
	if err := c.deriveGroups(inv); err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(in.Inventories, ", "), err)
	}
	pattern := t.groups.cluster + ":" + etcdGroup + ":" + t.groups.routeReflector
	c.play, err = ansible.NewPlay(inv, pattern, t.playbookDir(), extra)
	if err != nil {
		return nil, err
	}
	c.warnings = append(c.warnings, c.play.Warnings...)
	c.gaps.Add(c.play.Gaps...)
	if err := c.play.DespiteVaults(c.assignMachines); err != nil {
		return nil, err
	}
	if err := c.passOverMirrors(in.Policy); err != nil {
		return nil, err
	}
	if err := c.noteOverruledVersions(inv, pattern, extra); err != nil {
		return nil, err
	}
	c.gaps.Add(c.UnreadVaults()...)
	return c, nil
}

func (c *Cluster) assumeHosts(inv *ansible.Inventory, paths []string) {
	groups := c.tree.groups
	inv.Add(groups.controlPlane, "control-plane")
	inv.Add(etcdGroup, "control-plane")
	inv.Add(groups.node, "worker")
	if !c.tree.derivesCluster {
		inv.Add(groups.cluster, "control-plane", "worker")
	}
	c.assumed = true
	if len(paths) == 0 {
		c.warnings = append(c.warnings,
			"there is no inventory, so the plan is for one control plane host and one worker")
		return
	}
	c.gaps.Add(gap.Gap{
		ID: "no-hosts:" + filepath.Base(paths[0]),
		What: strings.Join(paths, ", ") + " has no hosts, " +
			"so the plan is for one assumed control plane host and one worker",
		Fix: "name the file or directory that lists the cluster's machines",
	})
}

// deriveGroups does what the playbooks do first: it maps old names to new, and may fill the cluster's group.
func (c *Cluster) deriveGroups(inv *ansible.Inventory) error {
	groups := c.tree.groups
	old := hyphenatedGroups()
	copyHosts := func(to, from string) {
		if hosts := inv.Members(from); len(hosts) > 0 && to != from {
			inv.Add(to, hosts...)
		}
	}
	copyHosts(groups.controlPlane, old.controlPlane)
	copyHosts(groups.node, old.node)
	copyHosts(groups.routeReflector, old.routeReflector)
	copyHosts(groups.cluster, old.cluster)
	if c.tree.derivesCluster {
		for _, part := range []string{groups.controlPlane, groups.node, groups.routeReflector} {
			copyHosts(groups.cluster, part)
		}
	}
	controlPlane := inv.Members(groups.controlPlane)
	if len(controlPlane) == 0 {
		return fmt.Errorf("no host is in the group %s, which kubespray needs; check the names of the groups",
			groups.controlPlane)
	}
	c.firstControlPlane = controlPlane[0]
	if !slices.Contains(inv.Members(groups.cluster), c.firstControlPlane) {
		return fmt.Errorf("%s is not in the group %s, which this kubespray does not derive; "+
			"give that group the children %s and %s",
			c.firstControlPlane, groups.cluster, groups.controlPlane, groups.node)
	}
	return nil
}

func (c *Cluster) assignMachines() error {
	c.machines = map[string][]*machine{}
	byFacts := map[string][]*machine{}
	for _, host := range c.play.Hosts {
		stated, err := statedFacts(c.play.Scope(host, ansible.Context{}))
		if err != nil {
			return fmt.Errorf("host %s: %w", host, err)
		}
		key := fmt.Sprint(stated)
		if byFacts[key] == nil {
			byFacts[key] = machinesFor(c.nodes, stated)
		}
		c.machines[host] = byFacts[key]
	}
	return nil
}

// Hosts returns the hosts of the cluster and of etcd, in the playbooks' order.
func (c *Cluster) Hosts() []Host {
	hosts := make([]Host, len(c.play.Hosts))
	for i, name := range c.play.Hosts {
		hosts[i] = Host{Name: name, Groups: c.play.Groups(name)}
	}
	return hosts
}

// HostsAreAssumed reports whether the inventory has no hosts, so that [Cluster.Hosts] are made up.
func (c *Cluster) HostsAreAssumed() bool { return c.assumed }

// Sources returns the paths to pass to Ansible, each with its own -i. A directory's
// .ini files are among them, as kubespray's ansible.cfg ignores those.
func (c *Cluster) Sources() []string { return c.sources }

// Tree returns the kubespray that the inventory was read for.
func (c *Cluster) Tree() *Tree { return c.tree }

// InstallsCluster reports whether the tree has the roles that install Kubernetes, and not only downloads.
func (c *Cluster) InstallsCluster() bool { return c.tree.has("roles/kubernetes") }

// Warnings returns the advice on the inventory. A [Plan] has it too, with that for the build.
func (c *Cluster) Warnings() []string { return c.warnings }
