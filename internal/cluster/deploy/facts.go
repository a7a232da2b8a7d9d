package deploy

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
)

// withinLimit returns a test of whether a host is within the --limit. None is within a limit that
// cannot be read, such as @FILE.
func (r *run) withinLimit() func(host string) bool {
	limits := r.args.limits()
	if len(limits) == 0 {
		return func(string) bool { return true }
	}
	var hosts []string
	if inventory, err := ansible.LoadInventory(r.vault, r.sources...); err == nil {
		hosts, _ = inventory.Match(limits[len(limits)-1]) // Ansible takes the last, and reports a bad one.
	}
	return func(host string) bool { return slices.Contains(hosts, host) }
}

// gathersFactsOf returns a test of whether the run is sure to gather a host's facts.
func (r *run) gathersFactsOf() func(host string) bool {
	if r.args.skipTasks() || r.args.changeNothing() {
		return func(string) bool { return false }
	}
	return r.withinLimit()
}

// factPlays gather what kubespray has to know of the hosts outside a --limit, if the cache lacks it,
// as it does for a cluster that is older than its environment.
func (r *run) factPlays() []play {
	playbook := filepath.Join(r.tree(), kubespray.FactsPlaybook)
	if !r.Playbook.NeedsFacts || !exists(playbook) {
		return nil
	}
	var unknown []string
	for _, host := range r.cluster.Hosts() {
		if !r.env.HasFacts(host.Name) {
			unknown = append(unknown, host.Name)
		}
	}
	if len(slices.DeleteFunc(slices.Clone(unknown), r.withinLimit())) == 0 {
		return nil
	}
	// The bootstrap role would change those hosts.
	args := append(r.args.forAnyPlaybook(), "--skip-tags="+kubespray.BootstrapTags)
	args = append(args, "--limit="+strings.Join(unknown, ","))
	return []play{{purpose: "gathering the facts that --limit needs", playbook: playbook, args: args, optional: true}}
}
