package controlplane

import (
	"net/netip"
	"slices"
)

// Without a load balancer, kubeadm's settings and kubeconfigs name the API server that was first at the
// start. No host can join once that is gone, and kubespray leaves it to the user to change them.

// FindEndpoint returns the step that asks which API server the cluster names. It changes nothing in the cluster.
func (s *State) FindEndpoint() Step {
	return Step{Purpose: "asking which API server the cluster names", Playbook: "endpoint.yml", Hosts: s.ControlPlanes[:1]}
}

// MoveEndpoint takes the answers to [State.FindEndpoint]. If they name no host that stays, it returns the step
// that puts the first control plane host in that place, on those of some nodes that need it.
func (s *State) MoveEndpoint(answers map[string]Answer, nodes []string, leaving ...string) (Step, bool) {
	first := s.ControlPlanes[0]
	named := answers[first].results()["endpoint"]
	_, err := netip.ParseAddrPort(named)
	isNamed := func(name string) bool { return s.hosts[name].endpoint == named }
	if s.HasBalancer || err != nil || slices.ContainsFunc(without(s.ControlPlanes, leaving), isNamed) {
		return Step{}, false
	}
	return Step{
		Purpose:  "pointing the cluster at the API server of " + first + ", in place of " + named,
		Playbook: "move.yml",
		Hosts:    without(nodes, leaving),
		Vars:     Vars{OldEndpoint: named, NewEndpoint: s.hosts[first].endpoint},
	}, true
}
