package containers

import (
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/manifests"
)

const defaults = `
downloads: {}
container_manager: containerd
containerd_version: 2.1.5
kube_network_plugin: calico
kube_pods_subnet: 10.233.64.0/18
kube_proxy_mode: ipvs
enable_nodelocaldns: true
kube_feature_gates: []
kubelet_feature_gates: []
`

const hosts = `
[kube_control_plane]
cp
[etcd]
cp
[kube_node]
worker
[k8s_cluster:children]
kube_control_plane
kube_node
`

var testSandbox = Sandbox{OpenFiles: 4096, Kernel: "6.1.0", NameServer: netip.MustParseAddr("192.0.2.1")}

func readCluster(t *testing.T, groupVars, extraVars string) *kubespray.Cluster {
	t.Helper()
	tree, err := kubespray.Open(fstest.MapFS{
		"roles/kubespray_defaults/defaults/main.yml": {Data: []byte(defaults)},
		"roles/download/tasks/main.yml":              {},
		"roles/kubernetes/node/tasks/main.yml":       {},
	})
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{
		"hosts.ini": {Data: []byte(hosts)}, "group_vars/all.yml": {Data: []byte(groupVars)},
	}))
	cluster, err := tree.Cluster(kubespray.Input{
		Inventories: []string{filepath.Join(dir, "hosts.ini")}, Vars: manifests.Vars(extraVars),
	})
	require.NoError(t, err)
	return cluster
}

func adapt(t *testing.T, groupVars, extraVars string) *Adaptation {
	t.Helper()
	a, err := Adapt(readCluster(t, groupVars, extraVars), []string{"cp", "worker"}, testSandbox)
	require.NoError(t, err)
	return a
}

// seenBy returns a variable of the worker as a role sees it.
func seenBy(t *testing.T, a *Adaptation, role, name string) string {
	t.Helper()
	content, err := a.HostVars("worker")
	require.NoError(t, err)
	vars, _, err := ansible.ParseVars("worker.yml", string(content), ansible.FromInventory)
	require.NoError(t, err)
	inRole := ansible.Facts(map[string]jinja.Value{"role_name": role})
	value, err := a.host("worker").scope.With(nil, []ansible.Vars{vars, inRole}).Value(name)
	require.NoError(t, err)
	return jinja.Repr(value)
}

func paths(files []File) (found []string) {
	for _, file := range files {
		found = append(found, file.Path)
	}
	return found
}

func TestSettingsMergeWithTheUsersOwn(t *testing.T) {
	a := adapt(t, `
kube_feature_gates: [Mine=true, KubeletInUserNamespace=false]
kubeadm_ignore_preflight_errors: [Mem, Port-1]
containerd_extra_runtime_args: {mine: 1}`, "")
	for name, want := range map[string]string{
		"kubelet_feature_gates":                      "['Mine=true', 'KubeletInUserNamespace=true']",
		"kubeadm_ignore_preflight_errors":            "['Mem', 'Port-1', 'SystemVerification', 'NumCPU']",
		"containerd_extra_runtime_args":              "{'mine': 1, 'restrict_oom_score_adj': True}",
		"containerd_base_runtime_spec_rlimit_nofile": "4096",
	} {
		assert.Equal(t, want, seenBy(t, a, "", name))
	}
}

func TestRolesThatDownloadSeeTheUsersValues(t *testing.T) {
	a := adapt(t, "", "")
	assert.Equal(t, "True", seenBy(t, a, "download", "enable_nodelocaldns"))
	assert.Equal(t, "False", seenBy(t, a, "kubernetes/node", "enable_nodelocaldns"))
	assert.Equal(t, "'ipvs'", seenBy(t, a, "system_packages", "kube_proxy_mode"))
	assert.Equal(t, "'iptables'", seenBy(t, a, "kubernetes/control-plane", "kube_proxy_mode"))
	assert.Equal(t, "'calico'", seenBy(t, a, "download", "kube_network_plugin"))
}

func TestASettingWinsOverTheSpecsVars(t *testing.T) {
	extra, err := adapt(t, "", "kubelet_feature_gates: [Mine=true]").ExtraVars()
	require.NoError(t, err)
	assert.Contains(t, string(extra), "- \"Mine=true\"\n  - \"KubeletInUserNamespace=true\"")
	assert.NotContains(t, string(extra), "kube_proxy_mode")
}

func TestABridgeStandsInForAPluginThatCannotRun(t *testing.T) {
	calico := adapt(t, "kube_pods_subnet: 10.9.0.0/24", "")
	assert.Equal(t, "10.9.0.0/25", calico.PodRange("cp").String())
	assert.Equal(t, "10.9.0.128/25", calico.PodRange("worker").String())
	assert.Subset(t, paths(calico.Files("worker")),
		[]string{"/etc/cni/net.d/00-rehearsal.conflist", "/etc/cni/net.d/calico-kubeconfig"})

	router := adapt(t, "kube_network_plugin: kube-router", "")
	assert.False(t, router.PodRange("cp").IsValid())
	assert.NotContains(t, paths(router.Files("worker")), "/etc/cni/net.d/00-rehearsal.conflist")
}

func TestASettingThatTakesADownloadOutIsFound(t *testing.T) {
	const downloads = `
downloads:
  cache: {enabled: "{{ enable_nodelocaldns }}", url: "https://example.com/cache", groups: [k8s_cluster]}
  tuner: {enabled: "{{ kubelet_protect_kernel_defaults }}", url: "https://example.com/tuner", groups: [k8s_cluster]}
kubelet_protect_kernel_defaults: true`
	a := adapt(t, downloads, "")
	lost, err := a.Lost(kubespray.Input{Inventories: a.cluster.Sources()})
	require.NoError(t, err)
	assert.Equal(t, []string{"https://example.com/tuner"}, lost)
}
