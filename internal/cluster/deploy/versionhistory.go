package deploy

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/versions"
)

// sighting is a version that some part of a cluster has, or may have.
type sighting struct {
	version string
	// source ends the sentence "this is the version of ...".
	source string
	// kubernetes are the versions that came with a version of kubespray.
	kubernetes []string
	// assumed marks what only the pin says.
	assumed bool
}

func compareSightings(a, b sighting) int { return versions.Compare(a.version, b.version) }

func oldest(all []sighting) sighting { return slices.MinFunc(all, compareSightings) }

func newest(all []sighting) sighting { return slices.MaxFunc(all, compareSightings) }

// clusterState is what is known of a cluster's versions.
type clusterState struct {
	kubernetes, kubespray []sighting
	// isLive is set if the cluster has just answered.
	isLive   bool
	wasReset bool
	// prunedBundle is that of the last run, if nothing else is known of that run's versions.
	prunedBundle string
}

// reach adds the versions that a run went to.
func (c *clusterState) reach(v *environment.Versions, source string) {
	c.prunedBundle = ""
	for _, version := range v.Kubernetes {
		c.kubernetes = append(c.kubernetes, sighting{version: version, source: source})
	}
	c.kubespray = append(c.kubespray, sighting{version: v.Kubespray, source: source, kubernetes: v.Kubernetes})
}

// assume adds the versions of the pin, where the cluster has told none.
func (c *clusterState) assume(v *environment.Versions, source string) {
	observed := c.kubernetes
	for _, version := range v.Kubernetes {
		c.kubernetes = append(c.kubernetes, sighting{version: version, source: source})
	}
	c.kubespray = append(c.kubespray, sighting{v.Kubespray, source, v.Kubernetes, true})
	if len(observed) > 0 {
		c.observe(observed)
	}
}

// observe takes the cluster's word for Kubernetes. A cluster does not know its kubespray, but its
// Kubernetes shows that a pin was wrong, or that every node has left an earlier release.
func (c *clusterState) observe(live []sighting) {
	c.kubernetes = live
	c.prunedBundle = ""
	least := oldest(live).version
	c.kubespray = slices.DeleteFunc(c.kubespray, func(s sighting) bool {
		return s.assumed && !slices.ContainsFunc(s.kubernetes, func(version string) bool {
			distance, _ := versions.Distance(version, least)
			return distance == 0
		})
	})
	current := slices.DeleteFunc(slices.Clone(c.kubespray), func(s sighting) bool {
		return !slices.ContainsFunc(s.kubernetes, func(version string) bool {
			return versions.Compare(version, least) >= 0
		})
	})
	if len(current) > 0 {
		c.kubespray = current
	}
}

// replayHistory returns the versions that the environment's runs may have left on the nodes.
func (r *run) replayHistory() *clusterState {
	state := &clusterState{}
	for i, entry := range r.env.Runs {
		action := Action(entry.Action)
		if action.playbook() == "" {
			continue
		}
		if entry.Effect == "" {
			entry = r.completeOldRun(entry)
		}
		name := fmt.Sprintf("run %d in the history (%s with %s, %s)", i+1, action, entry.Bundle, entry.Result())
		if entry.Assumed != nil {
			state.assume(entry.Assumed, "the bundle that was pinned before "+name)
		}
		if len(entry.Found) > 0 {
			var found []sighting
			for _, version := range entry.Found {
				found = append(found, sighting{version: version, source: "the cluster before " + name})
			}
			state.observe(found)
		}
		if entry.Effect == environment.CompleteEffect && action != Scale {
			state = &clusterState{wasReset: action == Reset}
		}
		switch {
		case action == Reset || entry.Effect == environment.NoEffect:
		case entry.Target == nil:
			state.prunedBundle = entry.Bundle
		default:
			state.reach(entry.Target, name)
		}
	}
	return state
}

// completeOldRun gives a run of spraycan v0.1 its effect, and its target if the bundle is still installed.
func (r *run) completeOldRun(entry environment.Run) environment.Run {
	entry.Effect = r.effectOfOldRun(entry)
	if bundle, err := r.env.Site().Find(entry.Bundle); err == nil {
		entry.Target = r.versionsOf(bundle.Lock)
	}
	return entry
}

// These are in the logs of spraycan v0.1, whose history does not say how far a run came.
const (
	oldLogBegan    = "==> giving the nodes the site's CA"
	oldLogPinStays = " stays pinned to "
	oldLogPinMoved = " is now pinned to "
)

func (r *run) effectOfOldRun(entry environment.Run) environment.Effect {
	succeeded := !entry.Ended.IsZero() && entry.Status == 0
	if succeeded && !entry.Partial {
		return environment.CompleteEffect
	}
	isPinned := slices.Contains(r.env.Pins(), entry.Bundle)
	has, err := textsIn(r.env.Path("logs", entry.Log), oldLogBegan, oldLogPinStays, oldLogPinMoved)
	switch {
	case has[oldLogPinMoved]:
		return environment.CompleteEffect
	case err != nil && (isPinned || succeeded):
		return environment.PartialEffect
	case !has[oldLogBegan]:
		return environment.NoEffect
	case succeeded && Action(entry.Action) == Upgrade && !isPinned && !has[oldLogPinStays]:
		return environment.NoEffect // It was a --check.
	}
	return environment.PartialEffect
}

// textsIn reports which of some texts a file holds.
func textsIn(path string, texts ...string) (map[string]bool, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	has := map[string]bool{}
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		for _, text := range texts {
			has[text] = has[text] || strings.Contains(lines.Text(), text)
		}
	}
	return has, lines.Err()
}
