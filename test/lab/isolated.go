package main

import (
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/upstream"
)

const (
	// deadProxy is a closed port of the gap's gateway.
	deadProxy  = "http://192.0.2.1:3128"
	clusterDNS = "10.233.0.3"
	approver   = "kubelet-csr-approver"
)

// isolated has all that may stand between a node and its images. Its nodes have no name server and a dead proxy.
// It is deployed while the first of its two sites is down, and one image is in a registry inside the gap.
var isolated = &cluster{
	name: "isolated", release: "v2.30.0", kubernetes: olderKubernetes, hosts: twoHosts(),
	inventory: `
http_proxy: ` + deadProxy + `
https_proxy: ` + deadProxy + `
additional_no_proxy: ` + registryName + `
kubelet_csr_approver_enabled: true
dnsautoscaler_image_repo: ` + externalImage,
	spec:  "external: [" + registryName + "]\nextra: {packages: [systemd-resolved]}\n",
	leave: []string{"kube_resolv_conf"},
	beforeBuild: func(l *lab) {
		const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + approver + "}}"
		chart := upstream.Chart(approver, "1.1.0", map[string]string{"templates/map.yaml": configMap})
		l.upstream.AddChart("https://postfinance.github.io/"+approver, approver, "1.1.0", chart)
	},
	deploy: func(l *lab) {
		mirror := l.installTwoSites()
		l.fillExternalRegistry()
		l.createEnvironment("--mirror", mirror)
		l.removeNameServers()
		l.withSiteDown(l.deploy)
	},
}

// removeNameServers leaves cp1 an empty resolv.conf, and worker1 a stub with nothing behind it.
func (l *lab) removeNameServers() {
	for _, h := range l.hosts {
		l.machine(h.name).sh(": >/etc/resolv.conf")
	}
	// The node role gives apt the site, which has systemd-resolved.
	l.spraycan("exec", environment, "--", "sh", "-ec",
		`cd "$SPRAYCAN_KIT"; ansible-playbook -e @overrides.yml --limit worker1 nodes.yml`)
	l.machine("worker1").sh(useResolvedStub)
}

// useResolvedStub sets a node's resolver up as Ubuntu does.
const useResolvedStub = `mkdir -p /etc/systemd/resolved.conf.d
printf '[Resolve]\nLLMNR=no\nMulticastDNS=no\nFallbackDNS=\n' >/etc/systemd/resolved.conf.d/lab.conf
DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends systemd-resolved
ln -sf ../run/systemd/resolve/stub-resolv.conf /etc/resolv.conf
systemctl enable --now systemd-resolved`

func (m *machine) nameServers(file string) []string {
	return strings.Fields(m.sh("sed -n 's/^nameserver //p' " + file))
}

// noNameServer starts CoreDNS again on both nodes, now that each would give it only itself to forward to.
func noNameServer(l *lab) {
	require.Equal(l, []string{clusterDNS}, l.machine("cp1").nameServers("/etc/resolv.conf"))
	require.Equal(l, []string{"127.0.0.53"}, l.machine("worker1").nameServers("/etc/resolv.conf"))
	require.Equal(l, []string{clusterDNS}, l.machine("worker1").nameServers("/run/systemd/resolve/resolv.conf"))

	// CoreDNS prefers a node that has no such pod, and one that is ending still counts.
	const pods = "--selector=k8s-app=kube-dns"
	const columns = `--output=jsonpath={range .items[*]}{.spec.nodeName}:{.status.containerStatuses[0].ready}:` +
		`{.status.containerStatuses[0].restartCount} {end}`
	states := func() []string { return strings.Fields(l.kubectl("get", "pods", "-n", "kube-system", pods, columns)) }
	want := []string{"cp1:true:0", "worker1:true:0"}
	l.eventually(10*time.Minute, func() {
		l.kubectl("delete", "pods", "-n", "kube-system", pods)
		l.kubectl("rollout", "status", "-n", "kube-system", "deployment/coredns", "--timeout=3m")
		require.ElementsMatch(l, want, states())
	})
	time.Sleep(30 * time.Second) // CoreDNS looks for a loop this long.
	require.ElementsMatch(l, want, states())
	l.held("CoreDNS starts again and stays up, on a node with an empty resolv.conf and on one behind the stub")

	const service = "kubernetes.default.svc.cluster.local"
	for _, h := range l.hosts {
		answers := l.runPod(webImage, h.name, "nslookup "+service+" || :; nslookup example.org || :")
		require.Contains(l, answers, "10.233.0.1")
		require.Contains(l, answers, "SERVFAIL")
		require.Contains(l, l.machine(h.name).sh("getent hosts "+service), "10.233.0.1")
	}
	l.held("pods and nodes resolve the cluster's names, and an outside name gets SERVFAIL")
}

func pastDeadProxy(l *lab) {
	m := l.machine("worker1")
	m.sh("curl --silent --fail https://" + l.site.siteAddress() + "/healthz")
	m.sh("! curl --silent --proxy " + deadProxy + " https://" + l.site.siteAddress() + "/healthz")
	variables := m.sh(`tr '\0' '\n' </proc/$(systemctl show --value --property=MainPID containerd)/environ`)
	require.Contains(l, variables, "HTTPS_PROXY="+deadProxy)
	require.Regexp(l, `(?m)^NO_PROXY=\S*,`+l.site.Address.String()+",", variables)
	l.checkPullsNewImage("with a dead proxy in containerd's environment,")
	l.kubectl("get", "configmap", "--namespace=kube-system", approver)
	l.held("helm has installed the chart %s past the proxy", approver)
}

// restoreNodes removes the cluster, looks for what is left of it and of the site, and deploys again.
func restoreNodes(l *lab) {
	const podRoutes = "ip route show root 10.233.64.0/18"
	require.Contains(l, l.machine("cp1").sh(podRoutes), "via")
	require.Contains(l, l.machine("cp1").filesWithLogin(""), "hosts.toml")
	l.playbook("reset", "--yes", "--restore-nodes")
	for _, h := range l.hosts {
		m := l.machine(h.name)
		require.Empty(l, m.filesWithLogin(""))
		require.Empty(l, m.sh("grep -rlF "+l.site.siteAddress()+" /etc /root /usr/local /var/lib/apt || true"))
		const ofTheRoot = "! -name spraycan-host-key.service ! -path /etc/dpkg/dpkg.cfg.d/spraycan"
		require.Empty(l, m.sh("find /etc /usr/local /var/lib -name '*spraycan*' "+ofTheRoot))
		require.NotContains(l, m.sh("cat /etc/resolv.conf /run/systemd/resolve/resolv.conf || true"), clusterDNS)
		require.Empty(l, m.sh(podRoutes))
	}
	l.held("the nodes keep no address, CA or login of the site, and no name server or route of the cluster")
	l.deploy()
	l.checkTraffic()
}
