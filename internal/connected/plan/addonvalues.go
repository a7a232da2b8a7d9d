package plan

import (
	"errors"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/yamlfile"
	"github.com/spraycan/spraycan/manifests"
)

// mergeValues lays one values file over another, as helm does with two.
func mergeValues(base, over manifests.Vars) (manifests.Vars, error) {
	if over == "" {
		return base, nil
	}
	lower, lowerErr := parseValues(base)
	upper, upperErr := parseValues(over)
	if err := errors.Join(lowerErr, upperErr); err != nil {
		return "", err
	}
	merged, err := yaml.Marshal(mergeNodes(lower, upper))
	return manifests.Vars(merged), err
}

func parseValues(values manifests.Vars) (*yaml.Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(values), &document); err != nil || len(document.Content) == 0 || document.Content[0].Tag == "!!null" {
		return &yaml.Node{Kind: yaml.MappingNode}, err
	}
	return yamlfile.Expand(document.Content[0])
}

// mergeNodes keeps scalars as they are written, since helm reads YAML 1.1.
func mergeNodes(base, over *yaml.Node) *yaml.Node {
	var lower, upper map[string]yaml.Node
	if base.Decode(&lower) != nil || over.Decode(&upper) != nil || lower == nil || upper == nil {
		return over
	}
	for key, value := range upper {
		if under, ok := lower[key]; ok {
			value = *mergeNodes(&under, &value)
		}
		lower[key] = value
	}
	merged := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range slices.Sorted(maps.Keys(lower)) {
		merged.Content = append(merged.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}, new(lower[key]))
	}
	return merged
}
