package plan

import (
	"fmt"
	"strings"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/manifests"
)

// imageValueGaps has a gap for each of the spec's values that changes an image which no manifest names.
func imageValueGaps(a *addons.Addon, values manifests.Vars) (gaps gap.List) {
	for _, name := range a.ImageValues {
		if !helm.Sets(values, name) {
			continue
		}
		gaps.Add(gap.Gap{
			ID: "addon-values:" + a.Name + ":" + name,
			What: fmt.Sprintf("the values of addon %s set %s, so it may run another image than %s, which is planned",
				a.Name, name, strings.Join(imageNames(a.Images), ", ")),
			Fix: "remove that value; or add the image that it runs under extra.images, and accept this gap",
		})
	}
	return gaps
}
