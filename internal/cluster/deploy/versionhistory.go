package deploy

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/versions"
)

// knownVersion is a version that some part of a cluster has, or may have.
type knownVersion struct {
	version string
	// source ends the sentence "this is the version of ...".
	source string
	// kubernetes are the versions that came with a version of kubespray.
	kubernetes []string
	// assumed marks what only the pin says.
	assumed bool
}

func compareKnown(a, b knownVersion) int { return versions.Compare(a.version, b.version) }

func oldest(all []knownVersion) knownVersion { return slices.MinFunc(all, compareKnown) }

func newest(all []knownVersion) knownVersion { return slices.MaxFunc(all, compareKnown) }

// clusterState is what is known of a cluster's versions.
type clusterState struct {
	kubernetes, kubespray []knownVersion
	// isLive is set if the cluster has just answered.
	isLive   bool
	wasReset bool
	// prunedBundle is that of the last run, if nothing else is known of that run's versions.
	prunedBundle string
}

// reach adds the versions that a run went to.
func (c *clusterState) reach(v *environment.Versions, source string) {
	c.prunedBundle = ""
	c.kubernetes = append(c.kubernetes, withSource(v.Kubernetes, source)...)
	c.kubespray = append(c.kubespray, knownVersion{version: v.Kubespray, source: source, kubernetes: v.Kubernetes})
}

func withSource(all []string, source string) (known []knownVersion) {
	for _, version := range all {
		known = append(known, knownVersion{version: version, source: source})
	}
	return known
}

// assume adds the versions of the pin, where the cluster has told none.
func (c *clusterState) assume(v *environment.Versions, source string) {
	observed := c.kubernetes
	c.kubernetes = append(c.kubernetes, withSource(v.Kubernetes, source)...)
	pinned := knownVersion{version: v.Kubespray, source: source, kubernetes: v.Kubernetes, assumed: true}
	c.kubespray = append(c.kubespray, pinned)
	if len(observed) > 0 {
		c.observe(observed)
	}
}

// observe takes the cluster's word for Kubernetes. A cluster does not know its kubespray, but its
// Kubernetes shows that a pin was wrong, or that every node has left an earlier release.
func (c *clusterState) observe(live []knownVersion) {
	c.kubernetes = live
	c.prunedBundle = ""
	least := oldest(live).version
	c.kubespray = slices.DeleteFunc(c.kubespray, func(s knownVersion) bool {
		return s.assumed && !slices.ContainsFunc(s.kubernetes, func(version string) bool {
			return minorsBetween(version, least) == 0
		})
	})
	current := slices.DeleteFunc(slices.Clone(c.kubespray), func(s knownVersion) bool {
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
		playbook, isPlaybook := kubespray.PlaybookOf(entry.Action)
		if !isPlaybook {
			continue
		}
		if entry.Effect == "" {
			entry = r.completeOldRun(playbook, entry)
		}
		name := fmt.Sprintf("run %d in the history (%s with %s, %s)", i+1, entry.Action, entry.Bundle, entry.Result())
		state.replay(playbook, entry, name)
	}
	return state
}

// replay adds what one run found, and what it did.
func (c *clusterState) replay(playbook kubespray.Playbook, entry environment.Run, name string) {
	if entry.Assumed != nil {
		c.assume(entry.Assumed, "the bundle that was pinned before "+name)
	}
	if len(entry.Found) > 0 {
		c.observe(withSource(entry.Found, "the cluster before "+name))
	}
	if entry.Effect == environment.CompleteEffect {
		c.dropReplaced(playbook, entry)
	}
	switch {
	case !playbook.Installs() || entry.Effect == environment.NoEffect:
	case entry.Target == nil:
		c.prunedBundle = entry.Bundle
	default:
		c.reach(entry.Target, name)
	}
}

// dropReplaced forgets the versions that a complete run has left on no node.
func (c *clusterState) dropReplaced(playbook kubespray.Playbook, entry environment.Run) {
	switch {
	case playbook.Change == kubespray.RemovesCluster:
		*c = clusterState{wasReset: true}
	case playbook.Change == kubespray.UpgradesCluster || entry.UpgradesControlPlane:
		*c = clusterState{}
	case playbook.Change == kubespray.InstallsAllNodes:
		*c = clusterState{kubernetes: oneMinorBehind(c.kubernetes, entry.Target)}
	}
}

// oneMinorBehind returns the versions that the control plane may still have after a deploy. So deploys
// never add up to a jump. A deploy from further away was forced, which says that the history was wrong.
func oneMinorBehind(known []knownVersion, target *environment.Versions) []knownVersion {
	if target == nil || len(target.Kubernetes) == 0 {
		return nil
	}
	return slices.DeleteFunc(known, func(k knownVersion) bool {
		return minorsBetween(k.version, target.Kubernetes[0]) != 1
	})
}

// completeOldRun gives a run of spraycan v0.1 its effect, and its target if the bundle is still installed.
func (r *run) completeOldRun(playbook kubespray.Playbook, entry environment.Run) environment.Run {
	entry.Effect = r.effectOfOldRun(playbook, entry)
	if bundle, err := r.env.Site().Find(entry.Bundle); err == nil && playbook.Installs() {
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

func (r *run) effectOfOldRun(playbook kubespray.Playbook, entry environment.Run) environment.Effect {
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
	case succeeded && playbook.MovesPin && !isPinned && !has[oldLogPinStays]:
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
