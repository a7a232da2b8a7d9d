package manifests

import (
	"fmt"
	"maps"
	"slices"
)

// Installation is all that some hosts of one kind have installed between them.
type Installation struct {
	// Streams are the same on all these hosts, as they decide which packages dnf sees.
	Streams map[string]string
	// Packages are sorted, and may have several versions of one name.
	Packages []InstalledPackage
}

// Installations returns what the surveys found on the hosts of nodes[node], whatever their names and order.
func Installations(surveys []*Survey, nodes []Node, node int) []Installation {
	streams := map[string]map[string]string{}
	packages := map[string][]InstalledPackage{}
	for _, survey := range surveys {
		keyOfHost := map[string]string{}
		for _, host := range survey.Hosts {
			if host.NodeIn(nodes) == node {
				key := fmt.Sprint(host.Streams) // A map prints in the order of its keys.
				keyOfHost[host.Name] = key
				streams[key] = host.Streams
			}
		}
		for _, group := range survey.Packages {
			added := map[string]bool{}
			for _, host := range group.Hosts {
				key, isOfNode := keyOfHost[host]
				if isOfNode && !added[key] {
					added[key] = true
					packages[key] = append(packages[key], group.Installed...)
				}
			}
		}
	}
	var installations []Installation
	for _, key := range slices.Sorted(maps.Keys(packages)) {
		slices.SortFunc(packages[key], InstalledPackage.Compare)
		installations = append(installations, Installation{streams[key], slices.Compact(packages[key])})
	}
	return installations
}
