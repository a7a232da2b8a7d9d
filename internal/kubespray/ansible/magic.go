package ansible

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

// playMagic returns the magic variables that are the same for every host.
func playMagic(inv *Inventory, selected []string, playbook Dir) map[string]jinja.Value {
	groups := jinja.NewDict()
	members := map[*group]jinja.Value{}
	for _, g := range inv.groupOrder {
		groups.Set(g.name, inv.memberList(g, members))
	}
	hosts := jinja.Strings(selected)
	return map[string]jinja.Value{
		"groups":                    groups,
		"ansible_play_hosts":        hosts,
		"ansible_play_hosts_all":    hosts,
		"ansible_play_batch":        hosts,
		"play_hosts":                hosts,
		"ansible_inventory_sources": jinja.Strings(inv.Sources),
		"playbook_dir":              playbook.Name,
		"ansible_check_mode":        false,
		"ansible_diff_mode":         false,
		"omit":                      "__omit_place_holder__",
	}
}

// memberList returns a group's hosts. A group that only holds another shares its list.
func (inv *Inventory) memberList(g *group, known map[*group]jinja.Value) jinja.Value {
	switch {
	case known[g] != nil:
	case len(g.hosts) == 0 && len(g.children) == 1:
		known[g] = inv.memberList(g.children[0], known)
	default:
		known[g] = jinja.Strings(inv.Members(g.name))
	}
	return known[g]
}

// magic returns a variable that Ansible itself defines.
func (s *Scope) magic(name string) (jinja.Value, bool) {
	switch name {
	case "inventory_hostname":
		s.noteIdentity()
		return s.host.name, true
	case "inventory_hostname_short":
		s.noteIdentity()
		if _, err := netip.ParseAddr(s.host.name); err == nil {
			return s.host.name, true
		}
		short, _, _ := strings.Cut(s.host.name, ".")
		return short, true
	case "group_names":
		return jinja.Strings(s.host.groups), true
	case "hostvars":
		return hostVars{s}, true
	case "vars":
		return scopeVars{s}, true
	case "ansible_facts":
		return gatheredFacts{s}, true
	}
	value, ok := s.play.magic[name]
	return value, ok
}

// hostVars is the variable hostvars, which sees no role's variables.
type hostVars struct{ from *Scope }

func (h hostVars) Keys() []string { return h.from.play.all }

func (h hostVars) Lookup(name string) (jinja.Value, bool, error) {
	s := h.from
	if s.play.hosts[name] == nil {
		return nil, false, nil
	}
	if s.others[name] == nil {
		other := s.play.Scope(name, Context{Facts: s.context.Facts})
		other.others = s.others
		other.depth = s.depth
		s.others[name] = other
	}
	return scopeVars{s.others[name]}, true, nil
}

// scopeVars is all of a host's variables as one dict.
type scopeVars struct{ *Scope }

func (v scopeVars) Keys() []string {
	v.noteIdentity()
	names := []string{"inventory_hostname", "inventory_hostname_short", "group_names", "groups"}
	for _, layer := range v.layers {
		names = slices.AppendSeq(names, maps.Keys(layer))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// gatheredFacts is the variable ansible_facts: the facts without their prefix.
type gatheredFacts struct{ scope *Scope }

func (f gatheredFacts) Keys() []string {
	var keys []string
	for _, name := range slices.Sorted(maps.Keys(f.scope.context.Facts)) {
		keys = append(keys, strings.TrimPrefix(name, "ansible_"))
	}
	return keys
}

func (f gatheredFacts) Lookup(key string) (jinja.Value, bool, error) {
	if f.scope.context.Facts["ansible_"+key] == nil {
		return nil, false, nil
	}
	return f.scope.Lookup("ansible_" + key)
}
