package ansible

import (
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/yamlfile"
)

var errDynamic = errors.New("this is a dynamic inventory, which spraycan does not run; " +
	"save it with `ansible-inventory --list --yaml --export` and use that file")

// yamlParser reads a YAML or JSON inventory.
type yamlParser struct {
	*document
	inv *Inventory
}

func (inv *Inventory) parseYAML(f *file) error {
	root, err := f.parse()
	if err != nil {
		return err
	}
	return inv.parseGroups(f, root)
}

func (inv *Inventory) parseGroups(f *file, root *yaml.Node) error {
	p := yamlParser{&document{file: f, source: FromInventory}, inv}
	groups, err := p.entries(root, "", 0)
	if err != nil {
		return err
	}
	for _, g := range groups {
		if g.key.Value == "_meta" || g.key.Value == "plugin" && !p.isEmpty(g.value) {
			return fmt.Errorf("%s: %w", f.name, errDynamic)
		}
	}
	for _, g := range groups {
		if err := p.parseGroup(g, 0); err != nil {
			return err
		}
	}
	inv.Warnings = append(inv.Warnings, p.warnings...)
	return nil
}

// entries returns a mapping's entries with one for each key: a repeated group replaces the earlier one.
// The path leads to the mapping, for the ID of a gap.
func (p yamlParser) entries(node *yaml.Node, path string, depth int) ([]pair, error) {
	warnings := p.warnings
	pairs, err := p.pairs(node, depth)
	p.warnings = warnings // Here a repeated key is either harmless or an omission.
	var entries []pair
	index := make(map[string]int, len(pairs))
	for _, entry := range pairs {
		entry.value = unalias(entry.value)
		if at, repeated := index[entry.key.Value]; repeated {
			if lost := entries[at]; !isNull(lost.value) && slices.Contains(unalias(node).Content, lost.key) {
				p.omit(entry.key, path, "merge the two",
					"%s is also on line %d, and Ansible drops all that is under that one",
					entry.key.Value, lost.key.Line)
			}
			entries[at] = entry
			continue
		}
		index[entry.key.Value] = len(entries)
		entries = append(entries, entry)
	}
	return entries, err
}

// omit notes a key under which Ansible passes over what is written.
func (p yamlParser) omit(key *yaml.Node, path, fix, format string, args ...any) {
	if len(p.inv.omissions) < maxWarnings {
		p.inv.omissions = append(p.inv.omissions, omission{
			file: p.file.name, key: path + key.Value, what: p.errorf(key, format, args...).Error(), fix: fix,
		})
	}
}

func (p yamlParser) parseGroup(definition pair, depth int) error {
	name := definition.key.Value
	if err := p.checkName(definition.key, "group"); err != nil {
		return err
	}
	if definition.value.Kind != yaml.MappingNode && !isNull(definition.value) {
		p.omit(definition.key, "", "put hosts under a group's hosts, and variables under its vars or in group_vars",
			"%s is not a group, so Ansible skips it", name)
		return nil
	}
	g := p.inv.group(name)
	if len(p.inv.groups) > maxGroups {
		return p.errorf(definition.key, "%v", errTooManyGroups)
	}
	sections, err := p.entries(definition.value, name+".", depth)
	if err != nil {
		return err
	}
	for _, section := range sections {
		if !slices.Contains([]string{"hosts", "children", "vars"}, section.key.Value) {
			p.omit(section.key, name+".", "put it under hosts, children or vars, as only those count",
				"Ansible skips %s in the group %s", section.key.Value, name)
		} else if err := p.parseSection(g, section, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (p yamlParser) parseSection(g *group, section pair, depth int) error {
	node := section.value
	if node.Kind == yaml.SequenceNode {
		return p.errorf(node, `%s of the group %s is a list, and Ansible needs a mapping; write "name:" for "- name"`,
			section.key.Value, g.name)
	}
	if node.Kind == yaml.ScalarNode && !isNull(node) { // "hosts: a" is short for "hosts: {a: }".
		if err := p.checkName(node, "host, group or variable"); err != nil {
			return err
		}
		node = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{node, {Kind: yaml.ScalarNode}}}
	}
	if section.key.Value == "vars" {
		return p.setVars(g, node)
	}
	entries, err := p.entries(node, g.name+"."+section.key.Value+".", depth)
	for _, entry := range entries {
		if section.key.Value == "hosts" {
			err = p.parseHost(g, entry)
		} else {
			err = p.parseChild(g, entry, depth+1)
		}
		if err != nil {
			break
		}
	}
	return err
}

func (p yamlParser) setVars(g *group, node *yaml.Node) error {
	vars, err := p.vars(node)
	for _, v := range vars {
		err = errors.Join(err, g.set(v))
	}
	return err
}

// checkName refuses a name such as 01 or no, which YAML makes a number or a bool.
func (p yamlParser) checkName(key *yaml.Node, kind string) error {
	value, err := p.scalar(key)
	name, _ := jinja.AsString(value)
	if err == nil && (name == "" || key.Style == 0 && yamlfile.TypeOf(name) == yamlfile.Timestamp) {
		return p.errorf(key, "Ansible needs text as the name of a %s; put the name in quotes", kind)
	}
	return err
}

func (p yamlParser) parseHost(g *group, entry pair) error {
	if err := p.checkName(entry.key, "host"); err != nil {
		return err
	}
	vars, err := p.vars(entry.value)
	if err != nil {
		return err
	}
	return p.inv.addHosts(g, entry.key.Value, vars, p.file.name, entry.key.Line)
}

func (p yamlParser) parseChild(parent *group, entry pair, depth int) error {
	if err := p.parseGroup(entry, depth); err != nil {
		return err
	}
	if p.inv.groups[entry.key.Value] == nil {
		return p.errorf(entry.key, `the child %s of the group %s is not a group; `+
			`write "%[1]s:" with its hosts below it`,
			entry.key.Value, parent.name)
	}
	if err := parent.addChild(p.inv.group(entry.key.Value)); err != nil {
		return p.errorf(entry.key, "%v", err)
	}
	return nil
}
