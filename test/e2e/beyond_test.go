package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/archive"
	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/need"
)

const (
	groupedHosts = mini.Inventory + "[k8s_cluster:children]\nkube_control_plane\nkube_node\n"
	oldHosts     = "[kube-master]\ncp\n[etcd]\ncp\n[kube-node]\nworker\n[k8s-cluster:children]\nkube-master\nkube-node\n"
	argoImage    = "quay.io/argoproj/argocd:v2.14.5"
)

func podOf(image string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata: {name: app}\nspec:\n  containers:\n    - name: app\n      image: " + image + "\n"
}

// newReleaseProject has a real release's variables, and an inventory with these group_vars.
func newReleaseProject(t *testing.T, version, hosts, vars string) *project {
	p := newProject(t)
	require.NoError(t, os.CopyFS(p.Path("kubespray"), os.DirFS(need.Shared(t, "kubespray/fixtures/"+version))))
	p.Write("inventory/hosts.ini", hosts)
	p.Write("inventory/group_vars/all.yml", vars)
	return p
}

// buildWithStandIns gives upstream a stand-in for each file and image of the plan, and builds prod.tar.
func (p *project) buildWithStandIns() {
	lines := "kubespray: {source: kubespray}\ninventories: [inventory]\ncontroller: false\n"
	p.spec(lines)
	plan := planOf(p.User, "--offline")
	for _, image := range plan.refs("image") {
		p.addImage(image)
	}
	lines += "accept:\n"
	for _, url := range plan.refs("file") {
		checksum := p.up.AddFile(url, []byte("# "+url+"\n"+podOf(argoImage)))
		lines += fmt.Sprintf("  - {ref: %q, checksum: %q, reason: a stand-in}\n", url, checksum)
	}
	p.spec(lines)
	p.build("prod.tar")
}

// addOnePodChart makes a classic repository whose one chart runs an image, which may be a template.
func (p *project) addOnePodChart(repo, name, version, image string) {
	metadata := fmt.Sprintf("apiVersion: v2, name: %s, version: %s", name, version)
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	require.NoError(p.T, archive.Pack(zipper, fstest.MapFS{
		name + "/Chart.yaml":         {Data: []byte("{" + metadata + "}")},
		name + "/templates/pod.yaml": {Data: []byte(podOf(image))},
	}, nil))
	require.NoError(p.T, zipper.Close())
	digest := strings.TrimPrefix(p.up.AddFile(repo+"/chart.tgz", packed.Bytes()), "sha256:")
	p.up.AddFile(repo+"/index.yaml", fmt.Appendf(nil, "apiVersion: v1\nentries: {%s: [{%s, digest: %q, urls: [chart.tgz]}]}\n", name, metadata, digest))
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
	need.Tool(t, "helm")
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
	need.Tool(t, "helm")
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

const pausePatch = `diff --git a/roles/kubespray_defaults/defaults/main/download.yml b/roles/kubespray_defaults/defaults/main/download.yml
--- a/roles/kubespray_defaults/defaults/main/download.yml
+++ b/roles/kubespray_defaults/defaults/main/download.yml
@@ -2,2 +2,2 @@
 pod_infra_image_repo: "{{ kube_image_repo }}/pause"
-pod_infra_image_tag: "3.10"
+pod_infra_image_tag: "3.11"
diff --git a/roles/extra/note.txt b/roles/extra/note.txt
new file mode 100644
--- /dev/null
+++ b/roles/extra/note.txt
@@ -0,0 +1 @@
+new
`

func TestTheUsersPatchesAreAppliedBeforeThePlan(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.addImage("registry.k8s.io/pause:3.11")
	var packed bytes.Buffer
	require.NoError(t, archive.Pack(&packed, os.DirFS(p.Path("kubespray")), nil))
	p.up.AddFile("https://example.org/kubespray.tar", packed.Bytes())
	before := contentsOf(t, p.Path("kubespray"))
	spec := func(source, patches string) {
		p.spec("kubespray: {version: v2.31.0, source: " + source + ", patches: [" + patches + "]}\ninventories: [hosts.ini]\ncontroller: false")
	}
	p.Write("pause.patch", "\ufeff"+strings.ReplaceAll(pausePatch, "\n", "\r\n"))
	for _, source := range []string{"kubespray", "'https://example.org/kubespray.tar'"} {
		spec(source, "pause.patch")
		assert.Contains(t, planOf(p.User).refs("image"), "registry.k8s.io/pause:3.11")
		p.build("prod.tar")
		p.build("prod.tar", "--locked", "--cache", "empty-cache")
	}
	assert.Equal(t, before, contentsOf(t, p.Path("kubespray")))
	p.Serve("prod.tar")
	p.Run("overrides", "-i", "hosts.ini", "--dir", "run")
	assert.Equal(t, "new\n", p.Read("run/kubespray/roles/extra/note.txt"))

	spec("'https://example.org/kubespray.tar'", "")
	assert.Contains(t, planOf(p.User).refs("image"), "registry.k8s.io/pause:3.10")
	spec("kubespray", "pause.patch, again.patch")
	p.Write("again.patch", pausePatch)
	assert.Regexp(t, `(?s)again.patch does not fit.*download.yml: hunk 1.*note.txt`, p.failBuild(2))
	p.Write("again.patch", "--- /dev/null\n+++ b/../../outside\n@@ -0,0 +1 @@\n+x\n")
	assert.Contains(t, p.failBuild(2), "escapes")
	p.Write("again.patch", "some words")
	assert.Contains(t, p.failBuild(2), "changes no file")
}
