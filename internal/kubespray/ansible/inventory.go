package ansible

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/secret/vault"
)

const (
	maxHosts  = 100_000
	maxGroups = 10_000
	// maxHostEntry is the longest name that a file in host_vars can have.
	maxHostEntry = 255
	// maxEntries counts each host in each group, and each variable beside it, with ranges expanded.
	maxEntries = 2_000_000
)

var (
	errTooManyHosts   = fmt.Errorf("the inventory has more than the limit of %d hosts", maxHosts)
	errTooManyGroups  = fmt.Errorf("the inventory has more than the limit of %d groups", maxGroups)
	errTooManyEntries = fmt.Errorf("the inventory is past the limit of %d entries, "+
		"counting each host and variable of a range", maxEntries)
	errTooManyMembers = fmt.Errorf("the inventory is past the limit of %d entries, counting each host in each group "+
		"above it; nest the groups less deeply", maxEntries)
)

// Inventory holds hosts and groups, with the variables written beside them.
type Inventory struct {
	// Sources are the paths to pass to Ansible, each with its own -i.
	Sources  []string
	Warnings []string

	keys *vault.Keyring
	// roots are the directories of the paths that were given.
	roots []string
	// encrypted names the sources that are vaults, and were not read.
	encrypted []string
	omissions []omission

	hosts      map[string]*host
	groups     map[string]*group
	groupOrder []*group
	entries    int
}

type host struct {
	name    string
	vars    Vars
	parents []*group
}

type group struct {
	name string
	// index is the place in groupOrder.
	index    int
	vars     Vars
	priority int
	hosts    []*host
	children []*group
	parents  []*group
}

func newInventory() *Inventory {
	inv := &Inventory{hosts: map[string]*host{}, groups: map[string]*group{}}
	all := inv.group("all")
	ungrouped := inv.group("ungrouped")
	all.children = []*group{ungrouped}
	ungrouped.parents = []*group{all}
	return inv
}

// group returns the named group, which it makes if need be.
func (inv *Inventory) group(name string) *group {
	g := inv.groups[name]
	if g == nil {
		g = &group{name: name, index: len(inv.groupOrder), vars: Vars{}, priority: 1}
		inv.groups[name] = g
		inv.groupOrder = append(inv.groupOrder, g)
	}
	return g
}

// Add puts hosts into a group, making both if need be, as add_host and group_by do.
func (inv *Inventory) Add(groupName string, hostNames ...string) {
	for _, name := range hostNames {
		inv.add(inv.group(groupName), name)
	}
	inv.reconcile()
}

func (inv *Inventory) add(g *group, name string) *host {
	h := inv.hosts[name]
	if h == nil {
		h = &host{name: name, vars: Vars{}}
		inv.hosts[name] = h
	}
	if !slices.Contains(h.parents, g) {
		h.parents = append(h.parents, g)
		g.hosts = append(g.hosts, h)
	}
	return h
}

func (g *group) addChild(child *group) error {
	if slices.Contains(child.parents, g) {
		return nil
	}
	if child.name == "all" || child.contains(g) {
		return fmt.Errorf("the group %s cannot be a child of %s, which it contains", child.name, g.name)
	}
	g.children = append(g.children, child)
	child.parents = append(child.parents, g)
	return nil
}

// contains reports whether other is the group itself, or below it.
func (g *group) contains(other *group) bool {
	if len(g.children) == 0 || len(other.parents) == 0 {
		return g == other
	}
	return slices.Contains(reachable([]*group{other}, parentsOf), g)
}

// set defines a variable inline. Only here does ansible_group_priority count; in group_vars it is too late.
func (g *group) set(v *Variable) error {
	if v.Name != "ansible_group_priority" {
		g.vars[v.Name] = v
		return nil
	}
	priority, err := strconv.Atoi(jinja.Str(v.Value))
	if err != nil {
		return fmt.Errorf("%s: ansible_group_priority must be a whole number", v.Position())
	}
	g.priority = priority
	return nil
}

// reconcile hangs orphan groups under "all", and keeps in "ungrouped" the hosts of no other group.
func (inv *Inventory) reconcile() {
	all := inv.groups["all"]
	ungrouped := inv.groups["ungrouped"]
	for _, g := range inv.groupOrder {
		if g != all && len(g.parents) == 0 {
			all.children = append(all.children, g)
			g.parents = []*group{all}
		}
	}
	for _, h := range all.hosts {
		inv.add(ungrouped, h.name)
	}
	ungrouped.hosts = slices.DeleteFunc(ungrouped.hosts, func(h *host) bool {
		grouped := slices.ContainsFunc(h.parents, func(g *group) bool { return g != all && g != ungrouped })
		if grouped {
			h.parents = slices.DeleteFunc(h.parents, func(g *group) bool { return g == ungrouped })
		}
		return grouped
	})
}

func parentsOf(g *group) []*group  { return g.parents }
func childrenOf(g *group) []*group { return g.children }

// reachable returns the given groups and all that next leads to, breadth first.
func reachable(start []*group, next func(*group) []*group) []*group {
	var found []*group
	var seen []bool // A map would take most of the time in a deep inventory.
	visit := func(groups []*group) {
		for _, g := range groups {
			if g.index >= len(seen) {
				seen = append(seen, make([]bool, g.index+1)...)
			}
			if !seen[g.index] {
				seen[g.index] = true
				found = append(found, g)
			}
		}
	}
	visit(start)
	for i := 0; i < len(found); i++ {
		visit(next(found[i]))
	}
	return found
}

// Members returns the hosts of a group and of its descendants, in Ansible's order.
func (inv *Inventory) Members(groupName string) []string {
	if inv.groups[groupName] == nil {
		return nil
	}
	var names []string
	seen := map[*host]bool{}
	for _, g := range reachable([]*group{inv.groups[groupName]}, childrenOf) {
		for _, h := range g.hosts {
			if !seen[h] {
				seen[h] = true
				names = append(names, h.name)
			}
		}
	}
	return names
}

// ranks orders the groups by precedence, lowest first: by depth, then priority, then name.
func (inv *Inventory) ranks() map[*group]int {
	depths := map[*group]int{}
	var depth func(*group) int
	depth = func(g *group) int {
		if _, known := depths[g]; !known {
			for _, parent := range g.parents {
				depths[g] = max(depths[g], depth(parent)+1)
			}
		}
		return depths[g]
	}
	sorted := slices.SortedFunc(maps.Values(inv.groups), func(a, b *group) int {
		return cmp.Or(depth(a)-depth(b), cmp.Compare(a.priority, b.priority), cmp.Compare(a.name, b.name))
	})
	ranks := make(map[*group]int, len(sorted))
	for rank, g := range sorted {
		ranks[g] = rank
	}
	return ranks
}
