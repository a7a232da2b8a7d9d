package overrides

import (
	"slices"
	"strings"
)

// MovedIn describes a cluster that spraycan did not deploy. Its nodes may reach registries that no
// inventory names, so the overrides close none that is in use, and leave alone all that the bundle lacks.
type MovedIn struct {
	// Registries are those of its workloads. None means that the cluster has not answered, and stands for all.
	Registries []string `json:"registries,omitempty"`
}

// keeps reports whether nodes must go on reaching the registry of a name.
func (g *generator) keeps(name string) bool {
	if g.MovedIn == nil {
		return false
	}
	inUse := g.MovedIn.Registries
	return len(inUse) == 0 || slices.Contains(inUse, strings.TrimSuffix(registryOf(name), httpsPort))
}
