package main

import (
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// kubeadmEtcd runs etcd as a static pod.
var kubeadmEtcd = &cluster{
	name: "kubeadm-etcd", release: "v2.31.0", kubernetes: newerKubernetes, hosts: []host{controlPlane()},
	inventory: "etcd_deployment_type: kubeadm\n",
	images: []imageStandIn{{
		name: "etcd", programs: []source{fromSid("usr/bin/etcd")}, tools: loader, trials: []string{"etcd --version"},
	}},
}

// restoreNamespace deletes a namespace with a workload and a Secret, and brings it back from a snapshot. The first
// restore fails on the last member, once the others have the snapshot's data.
func restoreNamespace(l *lab) {
	l.kubectl("create", "namespace", "shop")
	l.kubectl("--namespace=shop", "create", "secret", "generic", "till", "--from-literal=pin=1234")
	l.kubectl("--namespace=shop", "create", "deployment", "till", "--image="+webImage, "--", "sleep", "inf")
	l.kubectl("--namespace=shop", "rollout", "status", "deployment/till", "--timeout=5m")
	snapshot := l.backUpEtcd()
	l.kubectl("--namespace=shop", "delete", "deployment/till")
	l.kubectl("--namespace=shop", "delete", "pods", "--all", "--grace-period=1")
	l.kubectl("delete", "namespace", "shop", "--timeout=5m")
	l.kubectl("create", "namespace", "later")

	l.failRestoreHalfway(snapshot)
	l.checkNamespaces("later", "shop")
	l.held("a restore that fails halfway leaves every member running, with the data that it had")

	l.restoreEtcd(snapshot)
	l.checkNamespaces("shop", "later")
	pin := l.kubectl("--namespace=shop", "get", "secret", "till", "--output=go-template={{.data.pin | base64decode}}")
	require.Equal(l, "1234", pin)
	l.eventually(5*time.Minute, func() { l.kubectl("--namespace=shop", "exec", "deployment/till", "--", "true") })
	l.checkControllersWork()
	l.held("the deleted namespace is back, with its Secret and a running pod, and the later one is gone")

	for _, m := range l.machinesIn(etcdGroup) {
		require.Equal(l, "member", m.sh("test ! -e /var/lib/spraycan-etcd; ls /var/lib/etcd"), "on %s", m.Name)
	}
	l.kubectl("delete", "namespace", "shop", "--wait=false")
}

// restoreLostEtcd restores a cluster in which no member has any data left.
func restoreLostEtcd(l *lab) {
	l.kubectl("create", "namespace", "kept")
	snapshot := l.backUpEtcd()
	for _, m := range l.machinesIn(etcdGroup) {
		m.sh("systemctl stop etcd; rm -r /var/lib/etcd")
	}
	l.restoreEtcd(snapshot)
	l.checkNamespaces("kept", "never-made")
	l.checkControllersWork()
	l.held("the cluster works again after the loss of every member's data")
}

func (l *lab) backUpEtcd() (snapshot string) {
	began := time.Now()
	snapshot = l.spraycan("etcd", "backup", environment)
	require.Equal(l, "600", l.site.run("stat", "--format=%a", snapshot))
	l.held("etcd backup ends well in %s, with a private file", since(began))
	return snapshot
}

func (l *lab) restoreEtcd(snapshot string) {
	began := time.Now()
	l.spraycan("etcd", "restore", environment, snapshot, "--yes")
	l.held("etcd restore ends well in %s, at a load of %s", since(began), loadAverage())
}

// failingMove fails between the two renames that exchange a member's data.
const failingMove = `#!/bin/sh
case $2 in */spraycan-staged-*/member) echo "a fault of the disk" >&2; exit 1 ;; esac
exec /usr/bin/mv "$@"
`

func (l *lab) failRestoreHalfway(snapshot string) {
	members := l.machinesIn(etcdGroup)
	last := members[len(members)-1]
	last.copy(strings.NewReader(failingMove), "/usr/local/bin/mv", 0o755)
	said := l.site.sh("! spraycan etcd restore " + environment + " " + snapshot + " --yes 2>&1")
	last.sh("rm /usr/local/bin/mv")
	require.Contains(l, said, "a fault of the disk")
	require.Contains(l, said, "The cluster has its old data")
}

// checkNamespaces asks each API server.
func (l *lab) checkNamespaces(present, absent string) {
	for _, m := range l.machinesIn(controlPlaneGroup) {
		l.eventually(5*time.Minute, func() {
			names := l.kubectl("--server=https://"+m.Address.String()+":6443", "get", "namespaces", "--output=name")
			require.Contains(l, strings.Fields(names), "namespace/"+present)
			require.NotContains(l, strings.Fields(names), "namespace/"+absent)
		})
	}
}
