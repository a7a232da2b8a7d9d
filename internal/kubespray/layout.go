package kubespray

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"slices"

	"go.yaml.in/yaml/v3"
)

// More of kubespray's groups. The recovery deletes what the hosts of the last two have.
const (
	EtcdGroup               = etcdGroup
	BrokenEtcdGroup         = "broken_etcd"
	brokenControlPlaneGroup = "broken_kube_control_plane"
)

// Layout says which hosts keep a cluster's state. Each list is in the inventory's order.
type Layout struct {
	ControlPlanes, Etcd []string
	// BrokenEtcd are the hosts whose data the user has given up.
	BrokenEtcd []string
	// KubeadmEtcd is set if etcd runs in static pods.
	KubeadmEtcd bool
	// HasBalancer is set if the API servers have an address apart from their hosts'.
	HasBalancer bool
	// RemovalNeedsMember is set if kubespray fails to remove a host of Etcd that has left etcd already.
	RemovalNeedsMember bool
}

// Layout reads the groups. Without a group of its own, kubeadm's etcd runs on the control plane.
func (c *Cluster) Layout() Layout {
	first := c.FirstTarget()
	layout := Layout{
		ControlPlanes: c.inventory.Members(c.tree.groups.controlPlane),
		Etcd:          c.inventory.Members(etcdGroup),
		BrokenEtcd:    c.inventory.Members(BrokenEtcdGroup),
		KubeadmEtcd:   first.surelyHolds("etcd_deployment_type == 'kubeadm'"),
		HasBalancer:   first.Definition("loadbalancer_apiserver") != nil,

		RemovalNeedsMember: c.tree.removalNeedsMember(),
	}
	if len(layout.Etcd) == 0 {
		layout.Etcd = layout.ControlPlanes
	}
	return layout
}

// removalNeedsMember finds the task of v2.28 to v2.30 that takes the first of the matching members unchecked.
func (t *Tree) removalNeedsMember() bool {
	tasks, err := fs.ReadFile(t.dir.FS, "roles/remove-node/remove-etcd-node/tasks/main.yml")
	return err == nil && bytes.Contains(tasks, []byte("))[0]"))
}

// Keepers returns the hosts of the control plane and of etcd, each once.
func (l Layout) Keepers() []string {
	keepers := slices.Clone(l.ControlPlanes)
	for _, host := range l.Etcd {
		if !slices.Contains(keepers, host) {
			keepers = append(keepers, host)
		}
	}
	return keepers
}

// MemberGroups returns an inventory with the groups that the playbooks for removal and recovery take for granted.
func (c *Cluster) MemberGroups() ([]byte, error) {
	type group struct {
		Children map[string]struct{} `yaml:",omitempty"`
	}
	groups := map[string]group{BrokenEtcdGroup: {}, brokenControlPlaneGroup: {}}
	if len(c.inventory.Members(etcdGroup)) == 0 {
		groups[etcdGroup] = group{Children: map[string]struct{}{c.tree.groups.controlPlane: {}}}
	}
	return yaml.Marshal(groups)
}

// SkipsReset reports whether the user has told kubespray that a host to remove cannot be reached.
func (c *Cluster) SkipsReset() bool {
	return c.FirstTarget().surelyHolds("not reset_nodes | default(true) | bool")
}

// RemovalVars returns the JSON for -e with which kubespray removes a host. peerURL stands in for the facts
// of a member of etcd, and may be empty.
func (l Layout) RemovalVars(unreachable bool, peerURL string) string {
	vars := struct {
		Reset      bool   `json:"reset_nodes"`
		Ungraceful bool   `json:"allow_ungraceful_removal,omitempty"`
		DrainTime  string `json:"drain_timeout,omitempty"`
		PeerURL    string `json:"etcd_peer_url,omitempty"`
		// An even number of members is a reason to remove one.
		Even bool `json:"ignore_assert_errors,omitempty"`
	}{Reset: !unreachable, Ungraceful: unreachable, PeerURL: peerURL, Even: len(l.Etcd)%2 == 0}
	if unreachable { // No kubelet will ever report that the pods have ended.
		vars.DrainTime = "30s"
	}
	data, _ := json.Marshal(vars) // These types cannot fail.
	return string(data)
}

// RecoveryVars is the JSON for -e that tells kubespray's recovery that etcd is mended already.
// Its guide asks for the retries.
const RecoveryVars = `{"has_quorum":true,"healthy":true,"etcd_retries":10}`

// NamesSnapshot reports whether the user has asked kubespray's recovery to restore a snapshot.
func (c *Cluster) NamesSnapshot() bool { return c.FirstTarget().Definition("etcd_snapshot") != nil }
