package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/need"
)

const (
	groupedHosts = mini.Inventory + "[k8s_cluster:children]\nkube_control_plane\nkube_node\n"
	oldHosts     = "[kube-master]\ncp\n[etcd]\ncp\n[kube-node]\nworker\n[k8s-cluster:children]\nkube-master\nkube-node\n"
	releaseSpec  = "kubespray: {source: kubespray}\ninventories: [inventory]\ncontroller: false\n" + waiveOS
	waiveOS      = "waive:\n  - {gap: os-packages, reason: no repository is simulated}\n  - {gap: docker-repository, reason: the same}\n"
	argoImage    = "quay.io/argoproj/argocd:v2.14.5"
)

// newReleaseProject has a real release's variables, and an inventory with these group_vars.
func newReleaseProject(t *testing.T, version, hosts, vars string) *project {
	p := newProject(t)
	require.NoError(t, os.CopyFS(p.Path("kubespray"), os.DirFS(need.Shared(t, "kubespray/fixtures/"+version))))
	p.Write("inventory/hosts.ini", hosts)
	p.Write("inventory/group_vars/all.yml", vars)
	p.spec(releaseSpec)
	return p
}

// buildWithStandIns gives upstream a stand-in for each file and image of the plan, and builds prod.tar.
func (p *project) buildWithStandIns() {
	p.spec(releaseSpec)
	plan := planOf(p.User, "--offline")
	for _, image := range plan.refs("image") {
		p.addImage(image)
	}
	lines := releaseSpec + "accept:\n"
	for _, url := range plan.refs("file") {
		checksum := p.up.AddFile(url, []byte("# "+url+"\n"+chartPod("name: app", argoImage)))
		lines += fmt.Sprintf("  - {ref: %q, checksum: %q, reason: a stand-in}\n", url, checksum)
	}
	p.spec(lines)
	p.build("prod.tar")
}

// addOnePodChart makes a classic repository whose one chart runs an image, which may be a template.
func (p *project) addOnePodChart(repo, name, version, image string) {
	need.Tool(p.T, "helm")
	p.addChart(repo, name, version, chartArchive(p.T, name, version, map[string]string{"templates/pod.yaml": chartPod("name: app", image)}))
}

func (p *project) overrideOf(name string) string {
	var vars map[string]any
	require.NoError(p.T, yaml.Unmarshal([]byte(p.Run("overrides", "-i", "inventory").Stdout), &vars))
	return fmt.Sprint(vars[name])
}

// pullChart has the real helm fetch a chart as a node would.
func (p *project) pullChart(site *harness.Site, repo, name, version string) {
	p.Expect(0, need.Tool(p.T, "helm"), "pull", name, "--repo", repo, "--version", version, "--ca-file", site.CA)
	assert.FileExists(p.T, p.Path(name+"-"+version+".tgz"))
}

func assertServesImage(t *testing.T, site *harness.Site, image string) {
	status, _ := site.Get("/v2/" + strings.Replace(image, ":", "/manifests/", 1))
	assert.Equal(t, 200, status, image)
}

func TestImagesOfJobsConfigMapsAndManifestsAreServed(t *testing.T) {
	t.Parallel()
	p := newReleaseProject(t, "v2.30.0", groupedHosts,
		"{ingress_nginx_enabled: true, ingress_nginx_webhook_enabled: true, local_path_provisioner_enabled: true, argocd_enabled: true}")
	p.addImage(argoImage)
	p.buildWithStandIns()
	site := p.Serve("prod.tar")
	for _, image := range []string{"registry.k8s.io/ingress-nginx/kube-webhook-certgen:v1.6.3", "docker.io/library/busybox:latest", argoImage} {
		assertServesImage(t, site, image)
	}
	p.Run("check", "prod.tar", "-i", "inventory")
}

func TestCiliumsChartAndTrueOperatorComeFromTheSite(t *testing.T) {
	t.Parallel()
	for version, c := range map[string]struct{ cilium, variable string }{
		"v2.28.1": {"1.17.7", "cilium_action"}, "v2.31.0": {"1.19.3", "cilium_install_extra_flags"},
	} {
		t.Run(version, func(t *testing.T) {
			p := newReleaseProject(t, version, groupedHosts, "kube_network_plugin: cilium")
			operator := "quay.io/cilium/operator-generic:v" + c.cilium
			p.addOnePodChart("https://helm.cilium.io", "cilium", c.cilium, "quay.io/cilium/operator-generic:v{{ .Chart.Version }}")
			p.buildWithStandIns()
			site := p.Serve("prod.tar")
			assertServesImage(t, site, operator)
			assert.NotEqual(t, p.locked(operator).Digest, p.locked("quay.io/cilium/operator:v"+c.cilium).Digest)
			_, repo, _ := strings.Cut(p.overrideOf(c.variable), "--repository ")
			require.True(t, strings.HasPrefix(repo, site.URL), repo)
			p.pullChart(site, repo, "cilium", c.cilium)
		})
	}
}

func TestTheCSRApproverComesFromTheSite(t *testing.T) {
	t.Parallel()
	const name, image = "kubelet-csr-approver", "ghcr.io/postfinance/kubelet-csr-approver"
	p := newReleaseProject(t, "v2.31.0", groupedHosts, "{kubelet_csr_approver_enabled: true, kubelet_csr_approver_values: {image: {tag: v9}}}")
	p.addOnePodChart("https://postfinance.github.io/"+name, name, "1.1.0", image+":{{ .Values.image.tag }}")
	p.addImage(image + ":v9")
	p.buildWithStandIns()
	site := p.Serve("prod.tar")
	assertServesImage(t, site, image+":v9")
	status, _ := site.Get("/files/get.helm.sh/helm-v3.18.4-linux-amd64.tar.gz")
	assert.Equal(t, 200, status)
	repo := p.overrideOf("kubelet_csr_approver_repository_url")
	require.True(t, strings.HasPrefix(repo, site.URL), repo)
	p.pullChart(site, repo, name, "1.1.0")
}

func TestOldReleasesBuildAndArePatchedInACopy(t *testing.T) {
	t.Parallel()
	const (
		tasks    = "kubespray/roles/kubernetes/preinstall/tasks/0070-system-packages.yml"
		refresh  = "- name: Refresh\n  apt:\n    update_cache: yes\n    cache_valid_time: 60\n  when: stale\n"
		template = "kubespray/roles/network_plugin/cilium/templates/pod.j2"
		literal  = "docker.io/library/busybox:1.28.4"
	)
	for _, version := range []string{"v2.8.2", "v2.11.0"} {
		t.Run(version, func(t *testing.T) {
			p := newReleaseProject(t, version, oldHosts, "{helm_enabled: true, kube_network_plugin: cilium}")
			p.Write(tasks, refresh)
			p.Write("kubespray/roles/network_plugin/cilium/tasks/main.yml", "")
			p.Write(template, "image: "+literal+"\n")
			p.buildWithStandIns()
			assertServesImage(t, p.Serve("prod.tar"), literal)
			assert.Contains(t, p.Run("overrides", "-i", "inventory", "--dir", "run").Stderr, "is patched not to refresh")
			assert.Contains(t, p.Read("run/overrides.yml"), "helm_skip_refresh: true\ndocker_dns_servers_strict: false\n")
			assert.Regexp(t, `^- name: Refresh\n  debug:\n.*\n  when: stale\n$`, p.Read("run/"+tasks))
			assert.Equal(t, "image: {{ spraycan_images }}"+literal+"\n", p.Read("run/"+template))

			p.Write("inventory/group_vars/all.yml", "spraycan_update_cache: true")
			p.Write("inventory/host_vars/cp.yml", "kube_network_plugin: cilium")
			p.Write("inventory/host_vars/worker.yml", "kube_network_plugin: cilium")
			p.Run("overrides", "-i", "inventory", "--dir", "run")
			assert.Equal(t, refresh, p.Read("run/"+tasks))
		})
	}
}

// This is for cri-o/cri-o#5931. CRI-O and kubeadm keep their pause image when the download loop is given another.
func TestThePauseImageOfCrioIsPlanned(t *testing.T) {
	t.Parallel()
	p := newReleaseProject(t, "v2.31.0", groupedHosts, "{container_manager: crio, pod_infra_image_tag: '3.8'}")
	assert.Subset(t, planOf(p.User, "--offline").refs("image"), []string{"registry.k8s.io/pause:3.8", "registry.k8s.io/pause:3.10.1"})
}

func TestKubeadmsOwnPauseImageIsPlanned(t *testing.T) {
	t.Parallel()
	p := newReleaseProject(t, "v2.31.0", groupedHosts, "{pod_infra_image_repo: example.org/pause, pod_infra_version: '3.8'}")
	assert.Subset(t, planOf(p.User, "--offline").refs("image"), []string{"example.org/pause:3.8", "registry.k8s.io/pause:3.10.1"})
}
