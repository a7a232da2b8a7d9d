package helm

import (
	"errors"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/yamlfile"
	"github.com/spraycan/spraycan/manifests"
)

// MergeValues lays one set of values over another, as helm does: mappings merge, and all else is replaced.
func MergeValues(base, top *jinja.Dict) *jinja.Dict {
	merged := base.Clone()
	for key, value := range top.All() {
		old, _ := merged.Get(key)
		below, belowIsDict := old.(*jinja.Dict)
		if above, ok := value.(*jinja.Dict); ok && belowIsDict {
			value = MergeValues(below, above)
		}
		merged.Set(key, value)
	}
	return merged
}

// MergeFiles is [MergeValues] for two values files. Scalars stay as they are written, since helm reads YAML 1.1.
func MergeFiles(base, top manifests.Vars) (manifests.Vars, error) {
	if top == "" {
		return base, nil
	}
	baseRoot, baseErr := ParseFile(base)
	topRoot, topErr := ParseFile(top)
	if err := errors.Join(baseErr, topErr); err != nil {
		return "", err
	}
	written := writtenMappings{}
	below, belowIsDict := written.value(baseRoot).(*jinja.Dict)
	above, aboveIsDict := written.value(topRoot).(*jinja.Dict)
	root := topRoot
	if belowIsDict && aboveIsDict {
		root = written.node(MergeValues(below, above))
	}
	merged, err := yaml.Marshal(root)
	return manifests.Vars(merged), err
}

// ParseFile returns the root of a values file, without aliases. An empty file is an empty mapping.
func ParseFile(values manifests.Vars) (*yaml.Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(values), &document); err != nil {
		return nil, err
	}
	if len(document.Content) == 0 || document.Content[0].Tag == "!!null" {
		return &yaml.Node{Kind: yaml.MappingNode}, nil
	}
	return yamlfile.Expand(document.Content[0])
}

// writtenMappings has the node of each dict that was read, so that one which no merge touches stays as it is.
type writtenMappings map[*jinja.Dict]*yaml.Node

// value turns a mapping into a dict, and leaves any other node as it is.
func (w writtenMappings) value(node *yaml.Node) jinja.Value {
	var entries map[string]yaml.Node
	if node.Kind != yaml.MappingNode || node.Decode(&entries) != nil {
		return node
	}
	dict := jinja.NewDict()
	for key, entry := range entries {
		dict.Set(key, w.value(&entry))
	}
	w[dict] = node
	return dict
}

// node is the reverse of value. A merged mapping has its keys sorted.
func (w writtenMappings) node(value jinja.Value) *yaml.Node {
	dict, isDict := value.(*jinja.Dict)
	if !isDict {
		return value.(*yaml.Node)
	}
	if w[dict] != nil {
		return w[dict]
	}
	entries := map[string]*yaml.Node{}
	for key, entry := range dict.All() {
		entries[jinja.Str(key)] = w.node(entry)
	}
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		keyNode := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}
		mapping.Content = append(mapping.Content, keyNode, entries[key])
	}
	return mapping
}
