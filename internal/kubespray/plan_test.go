package kubespray

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/manifests"
)

const twoHosts = "[kube_control_plane]\ncp\n[etcd]\ncp\n[kube_node]\nworker\n[k8s_cluster:children]\nkube_control_plane\nkube_node\n"

// miniature opens a small tree of kubespray's shape.
func miniature(t testing.TB) *Tree {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/tree.txtar")
	require.NoError(t, err)
	files, err := txtar.FS(archive)
	require.NoError(t, err)
	tree, err := Open(files)
	require.NoError(t, err)
	return tree
}

// inventory writes hosts.ini and any files that follow it in txtar form.
func inventory(t testing.TB, content string) []string {
	t.Helper()
	files, err := txtar.FS(txtar.Parse([]byte("-- hosts.ini --\n" + content)))
	require.NoError(t, err)
	dir := filepath.Join(t.TempDir(), "inventory")
	require.NoError(t, os.CopyFS(dir, files))
	return []string{dir}
}

func bothArchitectures() []manifests.Node {
	return []manifests.Node{{OS: "debian-12", Arch: "amd64"}, {OS: "rocky-9", Arch: "arm64"}}
}

func summary(plan *Plan) string {
	var lines []string
	for _, n := range plan.Needs {
		lines = append(lines, strings.Join([]string{n.Ref, strings.Join(n.Platforms, ","), string(n.Origin), n.Why}, " "))
	}
	return strings.Join(lines, "\n") + "\n"
}

func TestNoInventoryPlansTwoHostsAsEveryNode(t *testing.T) {
	plan, err := planOf(miniature(t), Input{Nodes: bothArchitectures()})
	require.NoError(t, err)
	assert.Equal(t, `https://dl.example/1.31.1/linux/amd64/kubeadm linux/amd64 downloads downloads.kubeadm: always
https://dl.example/1.31.1/linux/arm64/kubeadm linux/arm64 downloads downloads.kubeadm: always
k8s.example/kube-apiserver:v1.31.1 linux/amd64,linux/arm64 downloads kubeadm: always
k8s.example/kube-controller-manager:v1.31.1 linux/amd64,linux/arm64 downloads kubeadm: always
k8s.example/kube-proxy:v1.31.1 linux/amd64,linux/arm64 downloads kubeadm: always
k8s.example/kube-scheduler:v1.31.1 linux/amd64,linux/arm64 downloads kubeadm: always
k8s.example/nginx:1 linux/amd64,linux/arm64 downloads downloads.nginx: always
k8s.example/router:v1.0 linux/amd64,linux/arm64 downloads downloads.router: kube_network_plugin is router
`, summary(plan))
	assert.Equal(t, []string{"there is no inventory, so the plan is for one control plane host and one worker"}, plan.Warnings)
}

func TestPlan(t *testing.T) {
	const noWorkers = "[kube_control_plane]\ncp\n"
	const vaulted = "!vault '$ANSIBLE_VAULT;1.1'"
	for name, c := range map[string]struct{ inventory, vars, has, lacks string }{
		"an addon that no host pre-pulls is still deployed": {
			noWorkers, "registry_enabled: true", "registry:2 linux/amd64 role downloads.registry: registry_enabled", "nginx"},
		"a pod may run on any node": {
			twoHosts + "[kube_node:vars]\nansible_architecture=aarch64", "registry_enabled: true", "registry:2 linux/amd64,linux/arm64 downloads", "nginx:1 linux/amd64"},
		"manifests use the first control plane's variables": {
			twoHosts + "[kube_control_plane:vars]\nregistry_tag=3", "registry_enabled: true", "registry:3 linux/amd64 role", "registry:3 linux/amd64 downloads"},
		"facts may be stated as ansible_facts": {
			twoHosts + "[all:vars]\nansible_facts={'architecture': 'aarch64'}", "", "arm64/kubeadm", "amd64"},
		"image_arch states the architecture": {twoHosts, "image_arch: arm64", "kube-proxy:v1.31.1 linux/arm64", "amd64"},
		"old group names are mapped":         {"[kube-master]\ncp\n[kube-node]\nworker", "", "nginx:1 linux/amd64 downloads", " role "},
		"the kubelet pulls what the loop does not": {
			twoHosts, "download_container: false", "router:v1.0 linux/amd64 role", "kubeadm linux/amd64 role"},
		"roles fetch what the loop skips": {twoHosts, "skip_downloads: true", "kubeadm linux/amd64 role", " downloads "},
		"the delegate fetches for all groups": {
			noWorkers, "download_run_once: true", "nginx:1 linux/amd64 downloads", " role "},
		"an image pinned by digest keeps its tag too": {
			twoHosts, "router_digest: " + strings.Repeat("a", 64), "router:v1.0 linux/amd64 role downloads.router: kube_network_plugin is router\nk8s.example/router@sha256:aaaa", "None"},
		"credentials stay out": {twoHosts, "files: https://me:hunter2@mirror.example", "https://mirror.example/1.31.1", "hunter2"},
		"a disabled entry may be vaulted": {
			twoHosts + "-- group_vars/all.yml --\nregistry_tag: " + vaulted, "", "router", "registry"},
		"why leaves out a comparison that fails": {
			twoHosts, "{kube_network_plugin: other, router_too: true}", "downloads.router: router_too", "kube_network_plugin"},
	} {
		t.Run(name, func(t *testing.T) {
			plan, err := planOf(miniature(t), Input{Inventories: inventory(t, c.inventory), Vars: manifests.Vars(c.vars)})
			require.NoError(t, err)
			assert.Contains(t, summary(plan), c.has)
			assert.NotContains(t, summary(plan)+strings.Join(plan.Warnings, "\n"), c.lacks)
		})
	}
}

func ids(gaps gap.List) (all []string) {
	for _, g := range gaps {
		all = append(all, g.ID)
	}
	return all
}

func TestSettingsThatAreGaps(t *testing.T) {
	for setting, want := range map[string]string{
		"registry_enabled=false":                                   "text-switch:registry_enabled",
		"registry_enabled=FALSE":                                   "text-switch:registry_enabled",
		"registry_enabled=no":                                      "text-switch:registry_enabled",
		"registry_enabled=False":                                   "",
		"registry_enabled=true":                                    "",
		"system_upgrade=True":                                      "system-upgrade",
		"system_upgrade=False":                                     "",
		"system_upgrade={{ lookup('env', 'UP') }}":                 "system-upgrade",
		"ansible_distribution=Flatcar":                             "flatcar-python",
		"ansible_python_interpreter=/opt/bin/python":               "flatcar-python",
		"bin_dir=/opt/bin":                                         "flatcar-python",
		"ansible_python_interpreter={{ lookup('env', 'PYTHON') }}": "",
	} {
		plan, err := planOf(miniature(t), Input{Inventories: inventory(t, twoHosts+"[kube_node:vars]\n"+setting)})
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join(ids(plan.Gaps), " "), setting)
		assert.Equal(t, []string{"os-packages"}, ids(plan.TreeGaps), setting)
	}
}

func TestPlanFailures(t *testing.T) {
	for _, c := range []struct{ inventory, vars, want string }{
		{twoHosts, "kube_version: v1.31.1", `host cp and 1 more: vars:1: kube_version is v1.31.1: this kubespray spells versions without a "v", and Ansible would fail on it; write 1.31.1`},
		{twoHosts, "kube_version: 1.31", "kube_version is 1.31: this kubespray does not support it on amd64; it supports 1.31.1, 1.30.2"},
		{twoHosts, "kube_version: 1.29.0", "it supports 1.31.1, 1.30.2"},
		{twoHosts, "router_version: v1.0", `k8s.example/router:vv1.0 has a "v" too many`},
		{twoHosts, "kubeadm_checksum: abc", `downloads.kubeadm: the checksum "abc" is not sha256:`},
		{twoHosts, "kubeadm_url: https://dl.example/kubeadm", "https://dl.example/kubeadm has two checksums"},
		{twoHosts, "registry_tag: '{{ missing }}'", "vars:1: registry_tag: 'missing' is undefined"},
		{twoHosts, "files: '{{ ansible_fqdn }}'", "vars:1: files: 'ansible_fqdn' is undefined; a plan has only the facts"},
		{twoHosts, `files: "{{ lookup('env', 'MIRROR') }}"`, "vars:1: files: "},
		{"[masters]\ncp", "", "no host is in the group kube_control_plane"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := planOf(miniature(t), Input{Inventories: inventory(t, c.inventory), Vars: manifests.Vars(c.vars), Nodes: bothArchitectures()})
			require.ErrorContains(t, err, c.want)
			assert.ErrorIs(t, err, fault.Usage)
		})
	}
}

func TestRealReleasesFailWhereAnsibleWould(t *testing.T) {
	for _, c := range []struct{ version, inventory, vars, want string }{
		{newest, twoHosts, "kube_version: v1.34.3", "write 1.34.3"},
		{newest, twoHosts, "kube_version: 1.20.0", "it supports 1.35.4, 1.35.3"},
		{newest, twoHosts, "crun_version: 0.0.1", "vars:1: crun_version is 0.0.1: this kubespray does not support it on amd64; it supports 1."},
		{newest, twoHosts, "calico_version: v3.31.5", "vars:1: calico_version is v3.31.5: this kubespray spells versions without"},
		{newest, twoHosts, "{kube_version: 1.35.99, kubeadm_binary_checksum: a, kubelet_binary_checksum: b, kubectl_binary_checksum: c, runc_version: 0}", "runc_version is 0"},
		{"v2.27.1", twoHosts, "kube_version: 1.31.4", "write v1.31.4"},
		{"v2.27.1", twoHosts, "crun_version: '1.17'", "add or remove the quotes"},
		{"v2.27.1", twoHosts, "kata_containers_enabled: true", "there is no such build for arm64"},
		{"v2.26.1", "[kube_control_plane]\ncp", "", "cp is not in the group k8s_cluster, which this kubespray does not derive"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := planOf(fixture(t, c.version), Input{Inventories: inventory(t, c.inventory), Vars: manifests.Vars(c.vars), Nodes: bothArchitectures()})
			assert.ErrorContains(t, err, c.want)
		})
	}
}

func TestRolesFetchEntriesThatTheLoopLeavesOut(t *testing.T) {
	const armWorker = twoHosts + "[kube_node:vars]\nansible_architecture=aarch64"
	for _, c := range []struct{ version, vars, want string }{
		{newest, "container_manager: crio", "skopeo-linux-arm64"},
		{newest, "etcd_deployment_type: kubeadm", "etcd-v3.6.10-linux-amd64.tar.gz"},
		{newest, "container_manager: docker", "quay.io/coreos/etcd:v3.6.10"},
		{newest, "kubelet_rotate_server_certificates: true", "get.helm.sh"},
		{"v2.26.1", "etcd_kubeadm_enabled: true", "etcd-io/etcd/releases"},
	} {
		plan, err := planOf(fixture(t, c.version), Input{Inventories: inventory(t, armWorker), Vars: manifests.Vars(c.vars)})
		require.NoError(t, err)
		assert.Contains(t, strings.Join(refs(plan, manifests.OriginRole), "\n"), c.want, c.vars)
	}
}

func TestAControlPlaneBoundToOneAddressRunsTheLocalBalancer(t *testing.T) {
	const alone = "[kube_control_plane]\ncp\n[etcd]\ncp\n[k8s_cluster:children]\nkube_control_plane\n"
	for _, c := range []struct {
		version, vars, image string
		planned              bool
	}{
		{newest, "", "nginx", false},
		{newest, "kube_apiserver_bind_address: 0.0.0.0", "nginx", true},
		{newest, "{kube_apiserver_bind_address: 10.0.0.1, loadbalancer_apiserver_type: haproxy}", "haproxy", true},
		{newest, "{kube_apiserver_bind_address: 10.0.0.1, loadbalancer_apiserver_localhost: false}", "nginx", false},
		{"v2.26.1", "kube_apiserver_bind_address: 0.0.0.0", "nginx", false},
		{"v2.26.1", "kube_apiserver_bind_address: '::'", "nginx", true},
	} {
		plan, err := planOf(fixture(t, c.version), Input{Inventories: inventory(t, alone), Vars: manifests.Vars(c.vars)})
		require.NoError(t, err)
		assert.Equal(t, c.planned, strings.Contains(summary(plan), "library/"+c.image), "%s %s", c.version, c.vars)
	}
}

func TestOpenRefusesAnotherDirectory(t *testing.T) {
	_, err := Open(os.DirFS(t.TempDir()))
	assert.ErrorContains(t, err, "not a kubespray tree")
}

func TestTargetsShowDefinitionsAndDisabledEntries(t *testing.T) {
	tree := miniature(t)
	paths := inventory(t, twoHosts+"[kube_node:vars]\nregistry_tag={{ kube_version }}")
	cluster, err := tree.Cluster(Input{Inventories: paths, Vars: "kube_version: 1.30.2"})
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join(paths[0], "hosts.ini")}, cluster.Sources())
	assert.Equal(t, Host{Name: "worker", Groups: []string{"k8s_cluster", "kube_node"}}, cluster.Hosts()[1])

	worker := cluster.Targets("worker")[0]
	assert.Equal(t, "{{ kube_version }}", worker.Definition("registry_tag").Value)
	for name, source := range map[string]ansible.Source{"registry_tag": ansible.FromInventory, "files": ansible.FromRole, "kube_version": ansible.FromExtraVars} {
		assert.Equal(t, source, worker.Definition(name).Source, name)
	}
	downloads, err := worker.Downloads()
	require.NoError(t, err)
	registry := downloads[len(downloads)-1]
	assert.False(t, registry.Enabled)
	assert.Equal(t, "{{ kube_image_repo }}/registry k8s.example/registry 1.30.2", registry.RawRepo+" "+registry.Repo+" "+registry.Tag)

	names, err := tree.VariableNames()
	require.NoError(t, err)
	assert.Subset(t, names, []string{"downloads", "pkgs", "pyyaml_package"})
}
