package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/gap"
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
	err := yaml.Unmarshal([]byte(values), &document)
	if err != nil || len(document.Content) == 0 || document.Content[0].Tag == "!!null" {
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
		name := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}
		merged.Content = append(merged.Content, name, new(lower[key]))
	}
	return merged
}

// imageValueGaps has a gap for each of the spec's values that changes an image which no manifest names.
func imageValueGaps(a *addons.Addon, values manifests.Vars) (gaps gap.List) {
	root, err := parseValues(values)
	if err != nil {
		return nil // Merging the values reports it.
	}
	for _, name := range a.ImageValues {
		if !setsValue(root, strings.Split(name, ".")) {
			continue
		}
		gaps.Add(gap.Gap{
			ID: "addon-values:" + a.Name + ":" + name,
			What: fmt.Sprintf("the values of addon %s set %s, so it may run another image than %s, which is planned",
				a.Name, name, strings.Join(a.Images, ", ")),
			Fix: "remove that value; or add the image that it runs under extra.images, and accept this gap",
		})
	}
	return gaps
}

func setsValue(node *yaml.Node, keys []string) bool {
	if len(keys) == 0 {
		return true
	}
	var children map[string]yaml.Node
	if node.Decode(&children) != nil {
		return false
	}
	child, ok := children[keys[0]]
	return ok && setsValue(&child, keys[1:])
}
