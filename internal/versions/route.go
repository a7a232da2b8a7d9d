package versions

import "slices"

// Release is a kubespray release, with the versions of Kubernetes that it supports.
type Release struct {
	Tag          string
	KubeVersions []string
}

// Stop is the state of a cluster after one upgrade.
type Stop struct{ Kubespray, Kubernetes string }

// Route returns the fewest upgrades that take a cluster from one version of Kubernetes on the first
// of releases to another on the last, or nil if there are none. Releases are one minor version apart.
// Where there is a choice, the earlier stops go as far as they can.
func Route(releases []Release, from, to string) []Stop {
	type state struct {
		release    int
		kubernetes string
		way        []Stop
	}
	queue := []state{{kubernetes: from}}
	seen := map[Stop]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		here := queue[0]
		for next := min(here.release+1, len(releases)-1); next >= here.release; next-- {
			for _, version := range newestFirst(releases[next].KubeVersions) {
				stop := Stop{releases[next].Tag, version}
				if seen[stop] || !isOneUpgrade(here.kubernetes, version) || Compare(version, to) > 0 {
					continue
				}
				way := append(slices.Clone(here.way), stop)
				if next == len(releases)-1 && Compare(version, to) == 0 {
					return way
				}
				seen[stop] = true
				queue = append(queue, state{next, version, way})
			}
		}
	}
	return nil
}

func newestFirst(versions []string) []string {
	return slices.SortedFunc(slices.Values(versions), func(a, b string) int { return Compare(b, a) })
}

// isOneUpgrade reports whether a cluster can go from one version to the other without going back or skipping.
func isOneUpgrade(from, to string) bool {
	distance, known := Distance(from, to)
	return known && distance <= 1 && Compare(to, from) >= 0
}
