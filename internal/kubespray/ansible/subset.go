package ansible

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

// Subset returns an inventory file with only the given hosts. It has every group, and the variables that the
// sources write beside hosts and groups. Those of group_vars and host_vars are in [Inventory.Directories].
func (inv *Inventory) Subset(hosts []string) ([]byte, error) {
	file := jinja.NewDict()
	for _, g := range inv.groupOrder {
		members := jinja.NewDict()
		for _, h := range g.hosts {
			if slices.Contains(hosts, h.name) {
				members.Set(h.name, h.vars.dict())
			}
		}
		children := jinja.NewDict()
		for _, child := range g.children {
			children.Set(child.name, nil)
		}
		vars := g.vars.dict()
		if g.priority != 1 {
			vars.Set("ansible_group_priority", int64(g.priority))
		}
		file.Set(g.name, jinja.NewDict("hosts", members, "children", children, "vars", vars))
	}
	return Marshal(file)
}

func (vars Vars) dict() *jinja.Dict {
	dict := jinja.NewDict()
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		dict.Set(name, vars[name].Value)
	}
	return dict
}

// Directories returns where Ansible looks for group_vars and host_vars. The last one wins.
func (inv *Inventory) Directories() []string {
	var dirs []string
	for _, source := range inv.Sources {
		if info, err := os.Stat(source); err == nil && !info.IsDir() {
			source = filepath.Dir(source)
		}
		dirs = append(dirs, filepath.Clean(source))
	}
	return slices.Compact(dirs)
}

// Stated returns what the inventory and the extra variables define for a host, which need not be in the play.
func (p *Play) Stated(host string) Vars {
	vars := maps.Clone(p.hosts[host].inherited)
	maps.Copy(vars, p.hosts[host].own)
	maps.Copy(vars, p.extra)
	return vars
}

// All returns every host of the inventory.
func (p *Play) All() []string { return p.all }
