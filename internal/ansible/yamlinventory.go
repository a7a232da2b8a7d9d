package ansible

import (
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

var errDynamic = errors.New("this is a dynamic inventory, which spraycan does not run; " +
	"save it with `ansible-inventory --list --yaml --export` and use that file")

// yamlParser reads a YAML or JSON inventory.
type yamlParser struct {
	*document
	inv *Inventory
}

func (inv *Inventory) parseYAML(file, content string) error {
	p := yamlParser{&document{file: file, source: FromInventory}, inv}
	root, err := p.parse(content)
	if err != nil {
		return err
	}
	groups, err := p.entries(root, 0)
	if err != nil {
		return err
	}
	for _, g := range groups {
		if g.key.Value == "_meta" || g.key.Value == "plugin" && g.value.Kind == yaml.ScalarNode && !isNull(g.value) {
			return fmt.Errorf("%s: %w", file, errDynamic)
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
func (p yamlParser) entries(node *yaml.Node, depth int) ([]pair, error) {
	pairs, err := p.pairs(node, depth)
	var entries []pair
	index := make(map[string]int, len(pairs))
	for _, entry := range pairs {
		entry.value = unalias(entry.value)
		if at, repeated := index[entry.key.Value]; repeated {
			entries[at] = entry
			continue
		}
		index[entry.key.Value] = len(entries)
		entries = append(entries, entry)
	}
	return entries, err
}

func (p yamlParser) parseGroup(definition pair, depth int) error {
	name := definition.key.Value
	if definition.value.Kind != yaml.MappingNode && !isNull(definition.value) {
		p.warnf(definition.key, "%s is not a group, so Ansible skips it", name)
		return nil
	}
	g := p.inv.group(name)
	if len(p.inv.groups) > maxGroups {
		return p.errorf(definition.key, "%v", errTooManyGroups)
	}
	sections, err := p.entries(definition.value, depth)
	if err != nil {
		return err
	}
	for _, section := range sections {
		if !slices.Contains([]string{"hosts", "children", "vars"}, section.key.Value) {
			p.warnf(section.key, "Ansible skips %s in the group %s; only hosts, children and vars count", section.key.Value, name)
		} else if err := p.parseSection(g, section, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (p yamlParser) parseSection(g *group, section pair, depth int) error {
	node := section.value
	if node.Kind == yaml.SequenceNode {
		return p.errorf(node, `%s of the group %s is a list, and Ansible needs a mapping; write "name:" for "- name"`, section.key.Value, g.name)
	}
	if node.Kind == yaml.ScalarNode && !isNull(node) { // "hosts: a" is short for "hosts: {a: }".
		node = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{node, {Kind: yaml.ScalarNode}}}
	}
	if section.key.Value == "vars" {
		return p.setVars(g, node)
	}
	entries, err := p.entries(node, depth)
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

func (p yamlParser) parseHost(g *group, entry pair) error {
	vars, err := p.vars(entry.value)
	if err != nil {
		return err
	}
	return p.inv.addHosts(g, entry.key.Value, vars, p.file, entry.key.Line)
}

func (p yamlParser) parseChild(parent *group, entry pair, depth int) error {
	if err := p.parseGroup(entry, depth); err != nil {
		return err
	}
	if err := parent.addChild(p.inv.group(entry.key.Value)); err != nil {
		return p.errorf(entry.key, "%v", err)
	}
	return nil
}
