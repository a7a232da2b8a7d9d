package main

import (
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// dropHost takes a host out of the inventory on the site.
func (l *lab) dropHost(name string) {
	l.hosts = slices.DeleteFunc(slices.Clone(l.hosts), func(h host) bool { return h.name == name })
	l.write(l.path(inventoryDir, "hosts.ini"), l.hostsFile())
	l.adapt()
	l.site.copyInventory()
}

// destroy cuts a machine's power, and deletes its disk.
func (m *machine) destroy() {
	m.lab.must(m.Remove())
	m.lab.machines = slices.DeleteFunc(m.lab.machines, func(other *machine) bool { return other == m })
}

// checkNodesAreHosts fails unless the cluster has a Node for each host of the inventory, and no other.
func (l *lab) checkNodesAreHosts() {
	var names []string
	for _, h := range l.hosts {
		names = append(names, h.name)
	}
	require.ElementsMatch(l, names, strings.Fields(l.kubectl("get", "nodes", "--output=jsonpath={..metadata.name}")))
	l.held("the cluster's nodes are %s", strings.Join(names, ", "))
}

// removeWorker removes a worker that runs a pod, which has to move.
func removeWorker(l *lab) {
	const name = "worker1"
	const whereIsThePod = "--output=jsonpath={.items[*].spec.nodeName}"
	l.kubectl("cordon", "--selector=node-role.kubernetes.io/control-plane")
	l.kubectl("create", "deployment", "moving", "--image="+webImage, "--", "sh", "-c", "trap exit TERM; sleep 1d & wait")
	l.kubectl("rollout", "status", "deployment/moving", "--timeout=3m")
	l.kubectl("uncordon", "--selector=node-role.kubernetes.io/control-plane")
	require.Equal(l, name, l.kubectl("get", "pods", "--selector=app=moving", whereIsThePod))

	l.machine(name).sh("rm -rf /tmp/releases") // as a reboot does
	l.playbook("remove-node", name, "--yes", "--restore-nodes")
	l.dropHost(name)
	l.checkNodesAreHosts()
	l.kubectl("rollout", "status", "deployment/moving", "--timeout=3m")
	require.Regexp(l, `^cp\d$`, l.kubectl("get", "pods", "--selector=app=moving", whereIsThePod))
	l.kubectl("delete", "deployment/moving")
	m := l.machine(name)
	require.Empty(l, m.sh("pgrep --list-name 'kubelet|containerd$' || true"))
	require.Empty(l, m.sh("ls -d /etc/kubernetes /var/lib/spraycan-node 2>/dev/null || true"))
	l.held("the pod has moved, and %s has nothing left of the cluster or the site", name)
	m.destroy()
}

// replaceControlPlane destroys the first host, which has made the keys and which kubeadm's settings name.
func replaceControlPlane(l *lab) {
	lost := l.hosts[0]
	l.kubectl("create", "configmap", "before", "--from-literal=word=kept")
	l.machine(lost.name).destroy()
	l.dropHost(lost.name)
	added := l.addHost(host{name: "cp4", groups: lost.groups})

	found := l.site.sh("spraycan recover " + environment + " --dry-run 2>&1")
	require.Contains(l, found, "etcd has lost its members at "+l.address(lost.name).String())
	require.Contains(l, found, "to join the control plane: "+added.Name)
	l.playbook("recover")

	l.checkNodesAreHosts()
	l.kubectl("wait", "--for=condition=Ready", "--timeout=5m", "node/"+added.Name)
	require.Equal(l, "kept", l.kubectl("get", "configmap", "before", "--output=jsonpath={.data.word}"))
	members := added.sh("etcdctl.sh member list")
	require.Len(l, strings.Split(members, "\n"), 3)
	require.Contains(l, members, "//"+added.Address.String()+":")
	added.sh("etcdctl.sh endpoint health --cluster")
	l.held("etcd has its data, and three healthy members with %s among them", added.Name)

	// Now the cluster only has a quorum if the new member counts.
	other := l.machine(l.hosts[1].name)
	other.sh("systemctl stop etcd")
	defer other.sh("systemctl start etcd")
	write := "kubectl --kubeconfig=/etc/kubernetes/admin.conf --server=https://127.0.0.1:6443 --request-timeout=10s " +
		"annotate --overwrite configmap before by=" + added.Name
	l.eventually(2*time.Minute, func() { added.sh(write) })
	l.held("the API server of %s takes a write while etcd is stopped on %s", added.Name, other.Name)
}
