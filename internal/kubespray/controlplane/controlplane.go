// Package controlplane decides whether a host can safely leave a cluster, and what has to be done
// before kubespray can replace lost ones. It has the playbooks that look at the hosts and do that.
//
// Kubespray takes the first host of each group for the keeper of the cluster's keys and data, and
// does not check. Its recovery finds members by names that change with the inventory's order, and
// with etcd 3.6 it deletes the survivor's data before a restore that then fails.
package controlplane

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/text"
)

//go:embed playbooks
var playbooks embed.FS

// Playbooks returns the files of each [Step].
func Playbooks() fs.FS {
	files, _ := fs.Sub(playbooks, "playbooks") // The name is valid.
	return files
}

// Step is one run of a playbook of [Playbooks].
type Step struct {
	Purpose, Playbook string
	Hosts             []string
	Vars              Vars
}

// Vars are what the playbooks read.
type Vars struct {
	// FirstMember goes on Alone if the quorum is lost, and else removes the LostMembers, which are addresses.
	FirstMember string   `yaml:"spraycan_first_member"`
	Alone       bool     `yaml:"spraycan_alone"`
	LostMembers []string `yaml:"spraycan_lost_members"`
	// SetAside are the hosts whose etcd data must not be used.
	SetAside []string `yaml:"spraycan_set_aside"`
	// NewMembers are to join etcd, and NewHosts the control plane.
	NewMembers []string `yaml:"spraycan_new_members"`
	NewHosts   []string `yaml:"spraycan_new_hosts"`

	OldEndpoint string `yaml:"spraycan_old_endpoint"`
	NewEndpoint string `yaml:"spraycan_new_endpoint"`
}

// Answer is what a step says of one host.
type Answer struct{ Output, Complaint string }

// resultLine matches a line of the script. The output also has whatever a login prints.
var resultLine = regexp.MustCompile(`(?m)^spraycan:(\w+)=(.*)$`)

func (a Answer) results() map[string]string {
	results := map[string]string{}
	for _, match := range resultLine.FindAllStringSubmatch(a.Output, -1) {
		results[match[1]] = strings.TrimSpace(match[2])
	}
	return results
}

// host is what was found on one machine.
type host struct {
	answers   bool
	complaint string
	// endpoint is that of its API server, and empty if it has not joined the control plane.
	endpoint string
	// isWorker is set if it has joined the cluster, and has no API server.
	isWorker bool

	hasEtcdCA, hasEtcdData bool
	// peers counts the members that its etcd was last set up with.
	peers int
	// status is nil unless its etcd answers, and view unless that has a quorum.
	status *memberStatus
	view   *etcdView
}

type memberStatus struct {
	Header struct {
		Cluster uint64 `json:"cluster_id"`
		Member  uint64 `json:"member_id"`
	}
	RaftIndex uint64
}

// etcdView is the whole etcd as one healthy member sees it.
type etcdView struct {
	Members []member
	health  []endpointHealth
}

type member struct {
	ID                   uint64
	PeerURLs, ClientURLs []string
}

type endpointHealth struct {
	Endpoint string
	Health   bool
}

func (v *etcdView) isAlive(m member) bool {
	return slices.ContainsFunc(v.health, func(h endpointHealth) bool {
		return h.Health && slices.Contains(m.ClientURLs, h.Endpoint)
	})
}

func readHost(a Answer) (host, error) {
	results := a.results()
	h := host{
		answers:     results["answers"] != "",
		complaint:   text.Printable(strings.Join(strings.Fields(a.Complaint), " ")),
		endpoint:    results["endpoint"],
		isWorker:    results["worker"] != "",
		hasEtcdCA:   results["etcd_ca"] != "",
		hasEtcdData: results["etcd_data"] != "",
	}
	h.peers, _ = strconv.Atoi(results["etcd_peers"]) // Kubeadm's etcd gives none.
	if results["etcd_status"] == "" {
		return h, nil
	}
	var statuses []struct{ Status memberStatus }
	if err := json.Unmarshal([]byte(results["etcd_status"]), &statuses); err != nil || len(statuses) != 1 {
		return h, fmt.Errorf("etcdctl's status is %.200q", results["etcd_status"])
	}
	h.status = &statuses[0].Status
	if results["etcd_members"] == "" || results["etcd_health"] == "" {
		return h, nil
	}
	h.view = &etcdView{}
	if err := json.Unmarshal([]byte(results["etcd_members"]), h.view); err != nil {
		return h, fmt.Errorf("etcdctl's list of members: %w", err)
	}
	if err := json.Unmarshal([]byte(results["etcd_health"]), &h.view.health); err != nil {
		return h, fmt.Errorf("etcdctl's report of health: %w", err)
	}
	return h, nil
}

// Look returns the step that looks at the control plane, at etcd and at some more hosts. It changes nothing.
func Look(layout kubespray.Layout, more ...string) Step {
	return Step{
		Purpose:  "looking at the control plane and etcd",
		Playbook: "look.yml",
		Hosts:    slices.Concat(layout.Keepers(), more),
	}
}

// State is an inventory's layout, with what is really on its hosts.
type State struct {
	kubespray.Layout
	hosts map[string]host
}

// Read takes the answers to [Look].
func Read(layout kubespray.Layout, answers map[string]Answer) (*State, error) {
	s := &State{Layout: layout, hosts: map[string]host{}}
	for name, answer := range answers {
		h, err := readHost(answer)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		s.hosts[name] = h
	}
	return s, nil
}

// those returns the hosts of a list that pass a test.
func (s *State) those(names []string, passes func(host) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !passes(s.hosts[name]) })
}

func hasJoined(h host) bool { return h.endpoint != "" }

func isWorker(h host) bool { return h.isWorker }

func hasEtcdCA(h host) bool { return h.hasEtcdCA }

func hasEtcdData(h host) bool { return h.hasEtcdData }

func isHealthy(h host) bool { return h.view != nil }

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

func list(names []string) string { return strings.Join(names, ", ") }

func refuse(format string, args ...any) error {
	return fault.Usage.Errorf("%s\nno node has been changed", fmt.Sprintf(format, args...))
}

// CheckGroups fails if the inventory lists a host where kubespray would do harm with it.
func (s *State) CheckGroups() error {
	workers := s.those(s.ControlPlanes, isWorker)
	if len(workers) > 0 && len(s.those(s.ControlPlanes, hasJoined)) > 0 {
		return refuse("%s has joined the cluster without an API server, so kubespray would skip its join\n"+
			"list it only in the group kube_node, and run `spraycan remove-node` on it first", list(workers))
	}
	return s.checkFirstHosts()
}

// checkFirstHosts fails if a new machine is first in a group, and another there has the cluster.
// Kubespray would make new keys on it, and give them to the others.
func (s *State) checkFirstHosts() error {
	keepsEtcd := hasEtcdCA
	if len(s.those(s.Etcd, hasEtcdCA)) == 0 { // The CA's key may be kept off the hosts.
		keepsEtcd = hasEtcdData
	}
	groups := []struct {
		name     string
		hosts    []string
		hasState func(host) bool
	}{
		{kubespray.ControlPlaneGroup, s.ControlPlanes, hasJoined},
		{kubespray.EtcdGroup, s.Etcd, keepsEtcd},
	}
	for _, group := range groups {
		keepers := s.those(group.hosts, group.hasState)
		if len(keepers) > 0 && keepers[0] != group.hosts[0] && s.hosts[group.hosts[0]].answers {
			return refuse("%s is first in the group %s, and lacks what %s has of the cluster; "+
				"kubespray would start a second cluster there, with new keys\n"+
				"put %[1]s last in %[4]s, and run `spraycan recover`", group.hosts[0], group.name, keepers[0], bothGroups)
		}
	}
	return nil
}

const bothGroups = "the groups " + kubespray.ControlPlaneGroup + " and " + kubespray.EtcdGroup
