package main

import (
	_ "embed"
	"fmt"
	"os"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/rehearsal"
	"github.com/spraycan/spraycan/test/upstream"
)

// The versions of kubespray v2.31.0.
const (
	calicoVersion = "3.31.5"
	ciliumVersion = "1.19.3"
)

// standInScript is one of testdata/rehearse.
func standInScript(name string) source {
	return func(l *lab) string {
		content, err := rehearseFiles.ReadFile("testdata/rehearse/" + name)
		l.must(err)
		dir := l.once(keyed("script", string(content)), func(dir string) {
			l.write(dir+"/"+name, string(content))
			l.must(os.Chmod(dir+"/"+name, 0o755))
		})
		return dir + "/" + name
	}
}

//go:embed testdata/rehearse/calico/crds.yaml
var calicoCRDs []byte

// calico is kubespray's default cluster, in an inventory that is full of its own network.
var calico = &cluster{
	name: "calico", release: "v2.31.0", kubernetes: newerKubernetes, bundleOnly: true,
	hosts: []host{
		{name: "cp1", groups: []string{controlPlaneGroup, etcdGroup}, vars: "ip=10.1.0.1 ansible_connection=local"},
		{name: "cp2", groups: []string{controlPlaneGroup, etcdGroup}, vars: "ip=10.1.0.2"},
		{name: "cp3", groups: []string{controlPlaneGroup, etcdGroup}, vars: "ip=10.1.0.3"},
		{name: "worker1", groups: []string{nodeGroup}, vars: "ip=10.1.0.11 access_ip=10.2.0.11 ansible_port=2222"},
		{name: "worker2", groups: []string{nodeGroup}, vars: "ip=10.1.0.12"},
		{name: "bastion", groups: []string{"bastion"}},
	},
	inventory: `kube_network_plugin: calico
enable_nodelocaldns: true
upstream_dns_servers: [10.1.0.53]
searchdomains: [corp.example]
https_proxy: http://proxy.corp.example:3128
ntp_enabled: true
ntp_package: chrony
kube_feature_gates: [InPlacePodVerticalScaling=true]
`,
	spec: fmt.Sprintf("vars: {calico_crds_checksums: {no_arch: {%s: %q}}}\n",
		calicoVersion, upstream.Checksum(calicoCRDs)),
	images: []imageStandIn{busybox("*")},
	files: []fileStandIn{{
		checksumVariable: "calicoctl_binary_checksum", bare: true,
		programs: []source{standInScript("calico/calicoctl")},
	}},
	beforeBuild: func(l *lab) {
		l.serveFile("https://github.com/projectcalico/calico/raw/v"+calicoVersion+"/manifests/crds.yaml", calicoCRDs)
	},
}

func rehearseCalico(l *lab) {
	verdict := l.passRehearsal()
	require.Len(l, verdict.Hosts, 2)
	l.held("%s and %s stand for the five hosts", verdict.Hosts[0].Name, verdict.Hosts[1].Name)
	l.checkPulled(verdict, "calico/node", "calico/cni", "calico/kube-controllers", "k8s-dns-node-cache")
}

// cilium has the real chart, whose digests no stand-in has, and two addons that need more than they say.
var cilium = &cluster{
	name: "cilium", release: "v2.31.0", kubernetes: newerKubernetes, bundleOnly: true,
	hosts: []host{controlPlane()},
	spec:  "addons: [./shop, ./agent]\n",
	inventory: `kube_network_plugin: cilium
enable_nodelocaldns: true
loadbalancer_apiserver: {address: 10.1.0.100, port: 8383}
cilium_kube_proxy_replacement: true
cilium_enable_hubble: true
cilium_extra_values:
  image: &byTag {useDigest: false}
  certgen: {image: *byTag}
  envoy: {image: *byTag}
  operator: {image: *byTag}
  hubble: {relay: {image: *byTag}, ui: {backend: {image: *byTag}, frontend: {image: *byTag}}}
`,
	images: []imageStandIn{operatorImage(), busybox("*")},
	files: []fileStandIn{
		{checksumVariable: "ciliumcli_binary_checksum", programs: []source{standInScript("cilium/cilium"), helm()}},
	},
	beforeBuild: func(l *lab) {
		if l.ciliumChart == "" {
			l.Fatalf("no chart: pass cilium-%s.tgz of https://helm.cilium.io with --cilium-chart", ciliumVersion)
		}
		l.writeRehearseFiles()
		l.upstream.AddChart("https://helm.cilium.io", "cilium", ciliumVersion, l.read(l.ciliumChart))
	},
}

func (l *lab) checkCilium(verdict rehearsal.Verdict) {
	require.Contains(l, verdict.NotShown, "daemonset kube-system/cilium running; it was removed before smoke")
	l.checkPulled(verdict, "cilium/cilium", "cilium-envoy", "operator-generic", "hubble-relay", "hubble-ui",
		"hubble-ui-backend", "k8s-dns-node-cache")
}
