package main

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

// separateEtcd is built for two hosts, and gains a worker later. Spegel needs its containerd.
var separateEtcd = &cluster{
	name: "etcd", release: "v2.31.0", kubernetes: newerKubernetes,
	hosts: []host{
		{name: "cp1", groups: []string{controlPlaneGroup, nodeGroup}},
		{name: "etcd1", groups: []string{etcdGroup}},
	},
	inventory: "containerd_version: " + newerContainerd + "\n",
	files:     []fileStandIn{newerContainerdStandIn()},
	images:    []imageStandIn{spegelImage()},
}

// etcdApart checks that the cluster's data is on a host that is no node.
func etcdApart(l *lab) {
	store := l.machine("etcd1")
	require.Contains(l, store.sh("etcdctl.sh get --keys-only /registry/minions/cp1"), "cp1")
	require.Empty(l, store.sh("command -v kubelet containerd || true"))
	l.machine("cp1").sh("! systemctl is-active etcd")
	require.Contains(l, store.sh("apt-cache policy python3 | grep -A1 -F '***'"), l.site.siteAddress())
	l.held("the cluster's data is on %s, which has its packages from the site and no runtime", store.Name)
}

// addWorker scales the cluster, unless an earlier scenario has.
func (l *lab) addWorker() *machine {
	const name = "worker1"
	if !slices.ContainsFunc(l.hosts, func(h host) bool { return h.name == name }) {
		l.addHost(worker(name))
		l.playbook("scale", "--", "--limit", name)
		l.kubectl("wait", "--for=condition=Ready", "--timeout=5m", "node/"+name)
	}
	return l.machine(name)
}

func scale(l *lab) {
	require.NotContains(l, l.kubectl("get", "nodes"), "worker1")
	l.addWorker()
	podTraffic(l)
}

// resetAndDeploy removes the cluster and all traces of the site, and deploys to the same machines again.
func resetAndDeploy(l *lab) {
	l.addWorker()
	identity := func() string {
		return l.kubectl("get", "namespace", "kube-system", "--output=jsonpath={.metadata.uid}")
	}
	first := identity()
	l.playbook("reset", "--yes", "--restore-nodes")
	for _, h := range l.hosts {
		m := l.machine(h.name)
		require.Empty(l, m.sh("pgrep --list-name 'kube|etcd|containerd' || true"), "on %s", m.Name)
		require.Empty(l, m.sh("ls -d /etc/kubernetes /var/lib/etcd /var/lib/spraycan-node 2>/dev/null || true"))
		naming := m.sh("grep -rlF " + l.site.siteAddress() + " /etc || true")
		require.Empty(l, strings.Fields(naming), "files on %s still name the site", m.Name)
	}
	l.held("no host has a process or the data of the cluster, or a setting that names the site")

	l.deploy()
	require.NotEqual(l, first, identity())
	podTraffic(l)
}
