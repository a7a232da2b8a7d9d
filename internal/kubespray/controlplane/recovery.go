package controlplane

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray"
)

// Recovery is what has to be done around kubespray's playbook.
type Recovery struct {
	state *State
	vars  Vars
}

// PlanRecovery works out what is lost. It fails wherever a wrong guess could cost data.
func (s *State) PlanRecovery() (*Recovery, error) {
	for _, name := range s.Keepers() {
		if !s.hosts[name].answers {
			return nil, refuse("%s does not answer: %s\n"+
				"start it, or put the machine that replaces it into the inventory", name, s.hosts[name].complaint)
		}
	}
	if err := s.CheckGroups(); err != nil {
		return nil, err
	}
	withData := s.those(s.Etcd, hasEtcdData)
	survivors := without(withData, s.BrokenEtcd)
	if len(survivors) == 0 || !hasJoined(s.hosts[s.ControlPlanes[0]]) {
		return nil, refuse("no host of the inventory has the cluster's control plane, or none has the data of etcd, " +
			"so there is nothing to recover from; `spraycan etcd restore` brings the data back from a snapshot")
	}
	if survivors[0] != s.Etcd[0] {
		return nil, refuse("%s is first in the group %s, and %s has its data; put that first in %s",
			s.Etcd[0], kubespray.EtcdGroup, survivors[0], bothGroups)
	}
	r := &Recovery{state: s, vars: Vars{
		FirstMember: survivors[0],
		NewHosts:    without(s.ControlPlanes, s.those(s.ControlPlanes, hasJoined)),
	}}
	plan := r.planWithQuorum
	if len(s.those(s.Etcd, isHealthy)) == 0 {
		plan = r.planWithoutQuorum
	}
	staying, err := plan(survivors)
	if err != nil {
		return nil, err
	}
	r.vars.NewMembers = without(s.Etcd, staying)
	r.vars.SetAside = without(withData, staying)
	if s.KubeadmEtcd && len(r.vars.SetAside) > 0 {
		return nil, refuse("kubeadm's etcd joins only together with its host; install the OS of %s anew, "+
			"or take it out with `spraycan remove-node` first", list(r.vars.SetAside))
	}
	return r, nil
}

// planWithQuorum returns the members that stay.
func (r *Recovery) planWithQuorum(survivors []string) ([]string, error) {
	s := r.state
	healthy := s.those(s.Etcd, isHealthy)
	if listed := without(healthy, survivors); len(listed) > 0 {
		return nil, refuse("kubespray would delete the data of %s, a healthy member of etcd; take it out of the group %s",
			list(listed), kubespray.BrokenEtcdGroup)
	}
	if stopped := without(survivors, healthy); len(stopped) > 0 {
		return nil, refuse("%s has data of etcd, and is no healthy member\n"+
			"start etcd there; or, to have it join afresh, also list it in the group %s",
			list(stopped), kubespray.BrokenEtcdGroup)
	}
	first := s.hosts[healthy[0]]
	for _, name := range healthy {
		if s.hosts[name].status.Header.Cluster != first.status.Header.Cluster {
			return nil, refuse("%s and %s belong to two different clusters of etcd; "+
				"install the OS of the wrong one anew", healthy[0], name)
		}
	}
	for _, m := range s.membersNotOn(healthy) {
		if first.view.isAlive(m) {
			return nil, refuse("etcd has a healthy member at %s, which is no host of the group %s\n"+
				"put it back into the inventory; `spraycan remove-node` takes out a host that works",
				list(m.PeerURLs), kubespray.EtcdGroup)
		}
		for _, peer := range m.PeerURLs {
			r.vars.LostMembers = append(r.vars.LostMembers, hostOf(peer))
		}
	}
	return healthy, nil
}

// hostOf returns a URL's host without its port, and an IPv6 address in its brackets.
func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	return strings.TrimSuffix(parsed.Host, ":"+parsed.Port())
}

// planWithoutQuorum returns the one member that stays.
func (r *Recovery) planWithoutQuorum(survivors []string) ([]string, error) {
	s := r.state
	first := s.hosts[survivors[0]]
	if len(survivors) > max(len(s.Etcd), first.peers)/2 {
		return nil, refuse("etcd has no quorum, although enough hosts have its data: %s\n"+
			"start etcd there, and check their network and `spraycan certs`; "+
			"if the data of one is damaged, also list that host in the group %s", list(survivors), kubespray.BrokenEtcdGroup)
	}
	if s.KubeadmEtcd {
		return nil, refuse("etcd has lost its quorum, which neither kubespray nor this command can mend for kubeadm's etcd\n"+
			"add --force-new-cluster to its manifest on %s, take that out again once etcd runs, and run this again",
			survivors[0])
	}
	for _, name := range survivors {
		other := s.hosts[name].status
		if other != nil && first.status != nil && other.RaftIndex > first.status.RaftIndex {
			return nil, refuse("%s has later data of etcd than %s; put it first in %s", name, survivors[0], bothGroups)
		}
	}
	r.vars.Alone = true
	return survivors[:1], nil
}

// Findings says in sentences what is lost, and what will join.
func (r *Recovery) Findings() (lines []string) {
	if r.vars.Alone {
		lines = append(lines, "etcd has lost its quorum, and goes on from the data of "+r.vars.FirstMember)
	}
	for _, finding := range []struct {
		words string
		names []string
	}{
		{"etcd has lost its members at", r.vars.LostMembers},
		{"the data of etcd is set aside on", r.vars.SetAside},
		{"to join etcd:", r.vars.NewMembers},
		{"to join the control plane:", r.vars.NewHosts},
	} {
		if len(finding.names) > 0 {
			lines = append(lines, finding.words+" "+list(finding.names))
		}
	}
	if len(lines) == 0 {
		lines = append(lines, "no host is lost, so the playbook only brings the cluster in line with its inventory")
	}
	return lines
}

// Warning returns what the user has to confirm, if the recovery can lose data.
func (r *Recovery) Warning() string {
	if !r.vars.Alone {
		return ""
	}
	return fmt.Sprintf("This makes %s the only member of etcd. Writes that had not reached it are lost.\n"+
		"The lost hosts must never start again with their old data.", r.vars.FirstMember)
}

// MendEtcd returns the step that leaves etcd with healthy members only.
func (r *Recovery) MendEtcd() Step {
	return Step{
		Purpose:  "taking the lost members out of etcd",
		Playbook: "etcd.yml",
		Hosts:    slices.Concat([]string{r.vars.FirstMember}, r.vars.SetAside),
		Vars:     r.vars,
	}
}

// DeleteNodes returns the step that frees the names of the new hosts.
func (r *Recovery) DeleteNodes() Step {
	return Step{
		Purpose:  "deleting the Nodes of the machines that were replaced",
		Playbook: "nodes-gone.yml",
		Hosts:    r.state.ControlPlanes[:1],
		Vars:     r.vars,
	}
}

// Finish returns the step that follows kubespray's playbook.
func (r *Recovery) Finish() Step {
	return Step{Purpose: "waiting for the API servers", Playbook: "finish.yml", Hosts: r.state.ControlPlanes}
}
