package deploy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
)

// withinLimit returns a test of whether a host is within the --limit. None is within a limit that
// cannot be read, such as @FILE.
func (r *run) withinLimit() func(host string) bool {
	if len(r.args.limits()) == 0 {
		return func(string) bool { return true }
	}
	hosts, _ := r.limitedHosts() // Ansible reports a bad limit.
	return func(host string) bool { return slices.Contains(hosts, host) }
}

// limitedHosts returns the inventory's hosts that are within the --limit. It fails if there are none.
func (r *run) limitedHosts() ([]string, error) {
	inventory, err := ansible.LoadInventory(r.vault, r.sources...)
	if err != nil {
		return nil, err
	}
	if r.cluster != nil {
		addDerivedGroups(inventory, r.cluster.Hosts())
	}
	limit := "all"
	if limits := r.args.limits(); len(limits) > 0 {
		limit = limits[len(limits)-1] // Ansible takes the last.
	}
	hosts, err := inventory.Match(limit)
	if err == nil && len(hosts) == 0 {
		err = fmt.Errorf("--limit %s matches no host of %s; name hosts or groups, and no @FILE", limit, r.env.Name)
	}
	return hosts, fault.Usage.Wrap(err)
}

// gathersFactsOf returns a test of whether the run is sure to gather a host's facts.
func (r *run) gathersFactsOf() func(host string) bool {
	if !r.Playbook.RenewsFacts || r.args.skipTasks() || r.args.changeNothing() {
		return func(string) bool { return false }
	}
	return r.withinLimit()
}

// factPlays gather the facts that kubespray's playbook reads, and does not gather in time.
func (r *run) factPlays() []play {
	playbook := filepath.Join(r.tree(), kubespray.FactsPlaybook)
	if !r.Playbook.NeedsFacts || !exists(playbook) {
		return nil
	}
	plays := r.factsOutsideLimit(playbook)
	if r.Playbook.Members == kubespray.ReplacesHosts {
		plays = append(plays, play{purpose: "gathering facts", playbook: playbook, args: r.args.forAnyPlaybook()})
	}
	return plays
}

// factsOutsideLimit gathers what kubespray has to know of the hosts outside a --limit, if the cache
// lacks it, as it does for a cluster that is older than its environment.
func (r *run) factsOutsideLimit(playbook string) []play {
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

// addDerivedGroups puts hosts into the groups that the playbooks fill, which a --limit may name.
func addDerivedGroups(inventory *ansible.Inventory, hosts []kubespray.Host) {
	members := map[string][]string{}
	for _, host := range hosts {
		for _, group := range host.Groups {
			members[group] = append(members[group], host.Name)
		}
	}
	for group, names := range members {
		listed := inventory.Members(group)
		inventory.Add(group, slices.DeleteFunc(names, func(name string) bool { return slices.Contains(listed, name) })...)
	}
}
