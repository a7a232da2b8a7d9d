package main

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// threeControlPlanes has the site on its first host, to which kubespray delegates the most, and etcd on
// a host of its own. Spegel needs its containerd.
var threeControlPlanes = &cluster{
	name: "control-planes", release: "v2.31.0", kubernetes: newerKubernetes, siteHost: "cp1",
	hosts: []host{
		{name: "cp1", groups: []string{controlPlaneGroup, nodeGroup}, vars: "ansible_connection=local"},
		{name: "cp2", groups: []string{controlPlaneGroup, nodeGroup}},
		{name: "cp3", groups: []string{controlPlaneGroup, nodeGroup}},
		{name: "etcd1", groups: []string{etcdGroup}},
	},
	inventory: "containerd_version: " + newerContainerd + "\n",
	spec:      "extra: {packages: [ipset]}\n", // for blindSpots, which tries kube-proxy without IPVS
	files:     []fileStandIn{newerContainerdStandIn()},
	images:    []imageStandIn{spegelImage()},
}

// siteAmongControlPlanes checks the cluster, and that the site has outlived kubespray's work on its host.
func siteAmongControlPlanes(l *lab) {
	l.checkVersion(l.cluster.kubernetes)
	servers := l.kubectl("get", "endpointslice", "kubernetes", "--output=jsonpath={.endpoints[*].addresses[*]}")
	require.Len(l, strings.Fields(servers), 3)
	l.held("the API servers are %s", servers)

	service := l.site.sh("systemctl show --property=ActiveState,NRestarts,User spraycan")
	require.ElementsMatch(l, []string{"ActiveState=active", "NRestarts=0", "User=spraycan"}, strings.Fields(service))
	l.held("systemd runs the site on %s, and has never had to restart it", l.site.Name)

	var facts struct {
		Python struct{ Executable string } `json:"ansible_python"`
	}
	l.must(json.Unmarshal([]byte(l.site.run("cat", siteDir+"/environments/"+environment+"/facts/cp1")), &facts))
	require.Regexp(l, "^/usr/bin/python3", facts.Python.Executable)
	l.held("over the local connection, modules have run under the node's %s", facts.Python.Executable)
	l.checkTraffic()
}

// blindSpots gives a real node and the inventory faults that would otherwise show late in a deployment.
func blindSpots(l *lab) {
	const askAPIServer = "timeout 5 bash -c ': </dev/tcp/10.233.0.1/443'"
	m := l.machine("cp3")
	m.sh(askAPIServer)
	route := m.sh("ip route show default")
	m.sh("ip route delete default")
	defer m.sh("ip route add " + route)
	m.sh("! " + askAPIServer)

	const vars = `{"kube_apiserver_port": 8443, "kube_proxy_mode": "iptables"}`
	report := l.site.sh("! spraycan preflight " + environment + " -- -e '" + vars + "' 2>&1")
	require.Regexp(l, "cp1: it is the site's host.* change kube_apiserver_port", report)
	require.Contains(l, report, "cp3: it has no route to the cluster's services")
	require.NotContains(l, report, "cp2: it is the site's host")
	l.held("preflight names a port that is the site's, and a node that cannot reach the API server's service")
}

// siteHostReboots takes away the site and a control plane at once.
func siteHostReboots(l *lab) {
	other := l.machine("cp2")
	// Each admin.conf names the first control plane.
	const write = "kubectl --kubeconfig=/etc/kubernetes/admin.conf --server=https://127.0.0.1:6443 " +
		"--request-timeout=10s annotate --overwrite namespace default lab=up"
	l.must(l.site.Stop())
	written := try(func() { l.eventually(2*time.Minute, func() { other.sh(write) }) })
	l.must(l.site.Start(l.ctx))
	l.must(written)
	l.held("the cluster takes a write while %s is down", l.site.Name)

	l.eventually(5*time.Minute, func() { l.kubectl("get", "--raw=/readyz") })
	l.checkSmoke()
	l.runPod(l.spareImage(), other.Name, "true")
	l.held("after its boot %s serves the API and the site again", l.site.Name)
}
