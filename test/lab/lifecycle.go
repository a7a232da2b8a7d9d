package main

import (
	"strings"

	"github.com/stretchr/testify/require"
)

// etcdApart checks that the cluster's data is on a host that is no node.
func etcdApart(l *lab) {
	store := l.machine("etcd1")
	require.Contains(l, store.sh("etcdctl.sh get --keys-only /registry/minions/cp1"), "cp1")
	require.Empty(l, store.sh("command -v kubelet containerd || true"))
	l.machine("cp1").sh("! systemctl is-active etcd")
	require.Contains(l, store.sh("apt-cache policy python3 | grep -A1 -F '***'"), l.site.siteAddress())
	l.held("the cluster's data is on %s, which has its packages from the site and no runtime", store.Name)
}

// scale adds a worker that the inventory did not have at the build.
func scale(l *lab) {
	m := l.addHost(worker())
	l.playbook("scale", "--", "--limit", m.Name)
	l.kubectl("wait", "--for=condition=Ready", "--timeout=5m", "node/"+m.Name)
	l.runPod(l.spareImage(), m.Name, "true")
	l.held("%s is ready, and runs a pod of a new image", m.Name)
}

// resetAndDeploy removes the cluster and all traces of the site, and deploys to the same machines again.
func resetAndDeploy(l *lab) {
	identity := func() string {
		return l.kubectl("get", "namespace", "kube-system", "--output=jsonpath={.metadata.uid}")
	}
	first := identity()
	l.playbook("reset", "--yes", "--restore-nodes")
	for _, h := range l.hosts {
		m := l.machine(h.name)
		require.Empty(l, m.sh("pgrep --list-name 'kube|etcd|containerd' || true"), "on %s", m.Name)
		const dirs = "/etc/kubernetes /var/lib/etcd /var/lib/spraycan-node /run/spraycan-modules"
		require.Empty(l, m.sh("ls -d "+dirs+" 2>/dev/null || true"))
		naming := m.sh("grep -rlF --exclude=spraycan.service " + l.site.siteAddress() + " /etc || true")
		require.Empty(l, strings.Fields(naming), "files on %s still name the site", m.Name)
	}
	l.held("no host has a process or the data of the cluster, or a setting that names the site")

	l.deploy()
	require.NotEqual(l, first, identity())
	podTraffic(l)
}
