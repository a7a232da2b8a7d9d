package main

import "go.yaml.in/yaml/v3"

// merge returns two YAML mappings as one. Lists are joined, and more's other values win.
func (l *lab) merge(base, more string) string {
	var into, from yaml.Node
	l.must(yaml.Unmarshal([]byte(base), &into))
	l.must(yaml.Unmarshal([]byte(more), &from))
	if len(from.Content) == 0 {
		return base
	}
	mergeNode(into.Content[0], from.Content[0])
	merged, err := yaml.Marshal(&into)
	l.must(err)
	return string(merged)
}

func mergeNode(into, from *yaml.Node) {
	switch {
	case into.Kind != from.Kind || into.Kind == yaml.ScalarNode:
		*into = *from
	case into.Kind == yaml.SequenceNode:
		into.Content = append(into.Content, from.Content...)
	default:
		for i := 0; i < len(from.Content); i += 2 {
			mergeKey(into, from.Content[i], from.Content[i+1])
		}
	}
}

func mergeKey(mapping, key, value *yaml.Node) {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key.Value {
			mergeNode(mapping.Content[i+1], value)
			return
		}
	}
	mapping.Content = append(mapping.Content, key, value)
}
