package main

import (
	_ "embed"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
)

// fromOldMirror is a cluster that plain kubespray has deployed from nginx and docker-registry.
var fromOldMirror = &cluster{
	name: "old-mirror", release: "v2.30.0", kubernetes: olderKubernetes, hosts: []host{controlPlane()},
	deploy: deployPlain,
}

//go:embed testdata/web-everywhere.yaml
var webEverywhereManifest string

// moveIn takes over a cluster of plain kubespray and upgrades it. Then the old mirror stops, and a worker
// joins. All the while a workload answers, whose image has the old mirror's name.
func moveIn(l *lab) {
	const current, next = "current.tar", "next.tar"
	l.buildInPlaceOfMirror(current, next)
	first := l.machine(l.hosts[0].name)
	oldImage := l.mirrorRegistry() + "/lab/web:1"
	first.write("/root/web.yaml", strings.ReplaceAll(webEverywhereManifest, webImage, oldImage))
	first.sh("kubectl apply --filename=web.yaml; kubectl rollout status daemonset/web --timeout=5m")
	l.startCalling()

	const listInventory = "find " + inventoryDir + " -type f | sort | xargs sha256sum"
	inventory := l.site.sh(listInventory)
	l.run("cp", current, clusterBundle)
	l.installSite()
	l.site.install(next)
	l.checkTakesOver(first)
	l.checkKeepsOwnSettings(first)

	l.playbook("upgrade", "--bundle", "lab/3")
	l.checkVersion(newerKubernetes)
	require.Equal(l, inventory, l.site.sh(listInventory))
	l.held("the inventory is as plain kubespray left it")

	l.site.sh("systemctl disable --now " + mirrorUnits)
	added := l.addHost(worker())
	l.playbook("scale", "--", "--limit", added.Name)
	l.kubectl("wait", "--for=condition=Ready", "--timeout=5m", "node/"+added.Name)
	l.eventually(3*time.Minute, func() {
		require.Equal(l, "2", l.kubectl("get", "daemonset/web", "--output=jsonpath={.status.numberReady}"))
	})
	require.Contains(l, added.images(), oldImage)
	l.held("with the old mirror stopped, %s has joined, and has pulled %s from the site", added.Name, oldImage)
	l.checkCallsAnswered(nil)
}

// buildInPlaceOfMirror builds from the inventory that has offline.yml: a bundle for the versions that
// the cluster runs, and a delta to the next ones.
func (l *lab) buildInPlaceOfMirror(current, next string) {
	const release = "v2.31.0"
	l.write(l.path(inventoryDir, offlineFile), l.offlineVariables())
	require.Contains(l, l.builder("plan", "--json", "--offline"), "offline-inventory:"+l.mirrorRegistry())
	l.builder("init", "-f", "init.yaml", "-i", inventoryDir, "--os", nodeOS)
	written, err := manifests.LoadSpec(l.path("init.yaml"))
	l.must(err)
	require.Equal(l, []string{l.site.Address.String(), l.mirrorRegistry()}, written.Replaces)
	l.held("offline.yml is a gap, and init writes replaces: %v", written.Replaces)

	replaces := `replaces: ["` + strings.Join(written.Replaces, `", "`) + `"]`
	l.build(".", l.merge(l.clusterSpec(l.cluster.release), replaces), current)
	l.servePlan("next.yaml", l.merge(l.clusterSpec(release), replaces+"\nvars: {kube_version: "+newerKubernetes+"}"))
	l.builder("refresh", "--kubespray", l.releaseDir(release), "--set", "kube_version="+newerKubernetes)
	l.buildLocked(".", next, "--since", current)
	l.checkPatchedInsideGzip(next)
}

// checkTakesOver makes the environment, and reads what the first run would change.
func (l *lab) checkTakesOver(node *machine) {
	const listSettings = "find /etc/apt /etc/containerd /etc/ssl -type f | sort | xargs sha256sum | sha256sum"
	settings := node.sh(listSettings)
	said := l.site.sh("spraycan env create " + environment + " -i " + inventoryDir + " 2>&1")
	require.Contains(l, said, "Copied the kubeconfig of "+node.Name)
	require.Contains(l, said, "Kubernetes "+olderKubernetes+" with containerd "+l.sidVersion("containerd"))
	require.Contains(l, said, l.mirrorRegistry()+": the site has all its images too")
	require.Contains(l, said, "pinned to lab/2", "lab/3 was installed last")
	l.held("env create reads the cluster, and picks the bundle of its version")

	said = l.site.sh(upgradeDryRun)
	require.Contains(l, said, "set aside /etc/apt/sources.list.d/offline.list")
	require.Contains(l, said, "restart containerd")
	require.Contains(l, said, "have kubeadm pull from registry.k8s.io")
	require.Contains(l, said, "Kubernetes goes from "+olderKubernetes+" to "+newerKubernetes)
	require.Equal(l, settings, node.sh(listSettings))
	l.held("a dry run shows what will change, and changes nothing")
}

const upgradeDryRun = "spraycan upgrade " + environment + " --bundle lab/3 --dry-run 2>&1"

// checkKeepsOwnSettings gives a node a mirror that the inventory lacks, on which a workload depends.
func (l *lab) checkKeepsOwnSettings(node *machine) {
	const dir = "/etc/containerd/certs.d/quay.io"
	node.write(dir+"/hosts.toml", `[host."http://`+l.mirrorRegistry()+`"]`+"\n")
	node.sh("kubectl create deployment idle --image=quay.io/lab/unbundled:1 --replicas=0")
	said := l.site.sh("! " + upgradeDryRun)
	require.Contains(l, said, "quay.io: http://"+l.mirrorRegistry()+", on "+node.Name)
	node.sh("kubectl delete deployment idle; rm -r " + dir)
	l.held("a run is refused that would take a workload's mirror away")
}
