package plan

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/manifests"
)

// imageValueGaps has a gap for each of the spec's values that changes an image which no manifest names.
func imageValueGaps(a *addons.Addon, values manifests.Vars) (gaps gap.List) {
	root, err := helm.ParseFile(values)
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
