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
	queue, seen := []state{{0, from, nil}}, map[Stop]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		here := queue[0]
		for next := min(here.release+1, len(releases)-1); next >= here.release; next-- {
			newestFirst := slices.SortedFunc(slices.Values(releases[next].KubeVersions), func(a, b string) int { return Compare(b, a) })
			for _, version := range newestFirst {
				stop := Stop{releases[next].Tag, version}
				distance, known := Distance(here.kubernetes, version)
				if seen[stop] || !known || distance > 1 || Compare(version, here.kubernetes) < 0 || Compare(version, to) > 0 {
					continue
				}
				way := append(slices.Clone(here.way), stop)
				if next == len(releases)-1 && Compare(version, to) == 0 {
					return way
				}
				seen[stop], queue = true, append(queue, state{next, version, way})
			}
		}
	}
	return nil
}
