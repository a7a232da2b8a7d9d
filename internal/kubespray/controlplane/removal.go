package controlplane

import (
	"slices"

	"github.com/spraycan/spraycan/internal/kubespray"
)

// CheckRemovable fails for a host that kubespray cannot remove, by the inventory alone.
func CheckRemovable(layout kubespray.Layout, node string) error {
	for _, group := range [][]string{layout.ControlPlanes, layout.Etcd} {
		switch {
		case len(group) == 0 || group[0] != node:
		case len(group) == 1:
			return refuse("the cluster cannot do without %s, its only host of the control plane or of etcd; "+
				"add another first, or remove the whole cluster with `spraycan reset`", node)
		default:
			return refuse("kubespray works through %s, as it is first in the inventory, and so cannot remove it\n"+
				"put it last in %s, and run this again", node, bothGroups)
		}
	}
	return nil
}

// CheckRemoval fails if a node cannot be removed now, or only at the cost of etcd's quorum.
func (s *State) CheckRemoval(node string, unreachable bool) error {
	first := s.ControlPlanes[0]
	if !s.hosts[first].answers {
		return refuse("kubespray works through %s, which does not answer: %s\n"+
			"put a host that works first in %s", first, s.hosts[first].complaint, bothGroups)
	}
	if !hasJoined(s.hosts[first]) {
		return refuse("kubespray works through %s, which runs no API server; put a host that does first in %s",
			first, bothGroups)
	}
	if !s.hosts[node].answers && !unreachable {
		return refuse("%s does not answer: %s\n"+
			"if the machine is gone for good, pass --unreachable", node, s.hosts[node].complaint)
	}
	if !slices.Contains(s.Etcd, node) {
		return nil
	}
	if !isHealthy(s.hosts[s.Etcd[0]]) {
		return refuse("etcd is not healthy on %s, through which kubespray works; put a healthy member first in %s, "+
			"or run `spraycan recover` if the quorum is lost", s.Etcd[0], bothGroups)
	}
	others := without(s.Etcd, []string{node})
	healthy := s.those(others, isHealthy)
	if s.RemovalNeedsMember && len(healthy) > 0 && len(s.membersNotOn(healthy)) == 0 {
		return refuse("%s is no member of etcd any more, and this release of kubespray fails on that\n"+
			"list it only in the group kube_node, and run this again", node)
	}
	remaining := max(len(others), len(s.hosts[s.Etcd[0]].view.Members)-1)
	if len(healthy) <= remaining/2 {
		return refuse("etcd would lose its quorum: of the %d members that would remain, only %s is healthy\n"+
			"mend or remove the others first", remaining, list(healthy))
	}
	return nil
}

// noPeer matches no member, for a node that an earlier run has taken out of etcd.
const noPeer = "none"

// PeerURL returns the URL of a lost node's etcd member, which is the dead one that no other host has.
// It returns "" if that is not certain.
func (s *State) PeerURL(node string) string {
	others := without(s.Etcd, []string{node})
	if len(others) == len(s.Etcd) || len(s.those(others, isHealthy)) < len(others) {
		return ""
	}
	strangers := s.membersNotOn(others)
	if len(strangers) == 0 {
		return noPeer
	}
	if len(strangers) > 1 || len(strangers[0].PeerURLs) == 0 || s.hosts[others[0]].view.isAlive(strangers[0]) {
		return ""
	}
	return strangers[0].PeerURLs[0]
}

// membersNotOn returns the members of etcd that run on none of some healthy hosts.
func (s *State) membersNotOn(healthy []string) []member {
	return slices.DeleteFunc(slices.Clone(s.hosts[healthy[0]].view.Members), func(m member) bool {
		return slices.ContainsFunc(healthy, func(name string) bool { return s.hosts[name].status.Header.Member == m.ID })
	})
}
