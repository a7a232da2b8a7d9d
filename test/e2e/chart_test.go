package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/upstream"
)

const chartRepo = "https://charts.example.org/Stable"

func chartTarball(t testing.TB, files map[string]string) []byte {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	w := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		require.NoError(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))}))
		_, err := w.Write([]byte(files[name]))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	require.NoError(t, zipped.Close())
	return packed.Bytes()
}

func chartPod(metadata, image string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {%s}\nspec: {containers: [{name: a, image: '%s'}]}\n", metadata, image)
}

func chartArchive(t testing.TB, name, version string, files map[string]string) []byte {
	all := map[string]string{name + "/Chart.yaml": fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n", name, version)}
	for file, content := range files {
		all[name+"/"+file] = content
	}
	return chartTarball(t, all)
}

// addChart makes an archive the one chart of an HTTP repository.
func (p *project) addChart(repo, name, version string, archive []byte) {
	digest := strings.TrimPrefix(p.up.AddFile(repo+"/files/"+name+".tgz", archive), "sha256:")
	p.up.AddFile(repo+"/index.yaml", fmt.Appendf(nil,
		"apiVersion: v1\nentries:\n  %s:\n  - {version: 0.0.1, urls: [gone.tgz]}\n  - {version: %s, digest: %q, urls: [files/%s.tgz]}\n", name, version, digest, name))
}

// pushChart has helm push an archive to oci://example.org/charts.
func (p *project) pushChart(archive []byte) {
	p.addImage("example.org/any:1")
	registry := strings.Replace(p.up.URL, "http", "oci", 1)
	p.Expect(0, "helm", "push", "--plain-http", p.Write("pushed.tgz", string(archive)), registry+"/example.org/charts")
}

func newChartProject(t *testing.T) *project {
	t.Parallel()
	need.Tool(t, "helm")
	return newProject(t)
}

func TestHelmPullsEveryChartBothWaysFromTheSite(t *testing.T) {
	p := newChartProject(t)
	web := chartArchive(t, "web", "v1.2.3", map[string]string{"templates/pod.yaml": chartPod(`name: "job-{{ randAlpha 9 | lower }}"`, "example.org/any:1")})
	db := chartArchive(t, "db", "2.0.0+up1", nil)
	p.addChart(chartRepo, "web", "v1.2.3", web)
	p.pushChart(db)
	p.spec("extra: {charts: [{repo: '" + chartRepo + "/', name: web, version: 1.2.3}, {repo: 'oci://example.org/charts', name: db, version: v2.0.0+up1}]}")
	p.build("prod.tar")
	p.up.TakeRequests()
	p.build("warm.tar")
	assert.Empty(t, p.up.TakeRequests())
	pushed := p.locked("oci://example.org/charts db v2.0.0+up1").Parts[0].Digest
	p.pushChart(chartArchive(t, "db", "2.0.0+up1", map[string]string{"moved": "yes"}))
	p.build("cold.tar", "--locked", "--cache", "cold")
	assert.Equal(t, p.sum("prod.tar"), p.sum("warm.tar"))
	assert.Equal(t, p.sum("prod.tar"), p.sum("cold.tar"))
	p.up.Close()

	site := p.Serve(p.Path("prod.tar"))
	p.Expect(0, "helm", "repo", "add", "site", site.URL+"/bundles/prod/1/charts", "--ca-file", site.CA)
	registry := "oci://" + site.Address
	for i, pull := range []struct {
		want []byte
		args []string
	}{
		{web, []string{"site/web", "--version", "1.2.3"}},
		{db, []string{"db", "--repo", site.URL + "/bundles/prod/1/charts"}},
		{web, []string{registry + "/charts.example.org/stable/web", "--version", "1.2.3"}},
		{web, []string{registry + "/bundles/prod/1/charts.example.org/stable/web", "--version", "v1.2.3"}},
		{db, []string{registry + "/example.org/charts/db", "--version", "2.0.0+up1"}},
		{db, []string{registry + "/example.org/charts/db"}},
		{db, []string{registry + "/example.org/charts/db@" + pushed}},
	} {
		dir := p.Path(fmt.Sprint("pulled", i))
		require.NoError(t, os.Mkdir(dir, 0o755))
		p.Expect(0, "helm", append([]string{"pull", "--ca-file", site.CA, "-d", dir}, pull.args...)...)
		assert.Contains(t, slices.Collect(maps.Values(contentsOf(t, dir))), upstream.Checksum(pull.want), pull.args)
	}
	assert.NotContains(t, p.Run("status").Stdout, "example.org", "no pull is a miss")
}

func TestAnIndexMayPointIntoARegistry(t *testing.T) {
	p := newChartProject(t)
	archive := chartArchive(t, "db", "1.0.0", nil)
	p.pushChart(archive)
	p.up.AddFile(chartRepo+"/index.yaml", []byte(`{"apiVersion": "v1", "entries": {"db": [{"version": "1.0.0", "urls": ["oci://example.org/charts/db:1.0.0"]}]}}`))
	p.spec("extra: {charts: [{repo: '" + chartRepo + "', name: db, version: 1.0.0}]}")
	p.Run("lock")
	p.build("prod.tar", "--locked", "--cache", "cold")
	_, served := p.Serve(p.Path("prod.tar")).Get("/bundles/prod/1/charts/db-1.0.0.tgz")
	assert.Equal(t, string(archive), served)
}

func TestAChartsImagesFollowItsValuesAndTheCluster(t *testing.T) {
	p := newChartProject(t)
	require.NoError(t, mini.Write(p.Path("kubespray"), p.up))
	p.Write("hosts.ini", mini.Inventory)
	p.Write("old.ini", mini.Inventory+"[all:vars]\nkube_version="+mini.Older+"\n")
	p.Write("values.yaml", "\ufeffmetrics: yes\r\ntag: v2\r\n")
	p.addChart(chartRepo, "web", "1.0.0", chartArchive(t, "web", "1.0.0", map[string]string{
		"values.yaml":            "tag: v1\nmetrics: false\ndebug: false\n",
		"crds/config.yaml":       "kind: ConfigMap\napiVersion: v1\nmetadata: {name: c}\ndata: {helper: 'a.io/crd:1'}\n",
		"templates/web.yaml":     chartPod("name: web", "a.io/web:{{ .Values.tag }}"),
		"templates/kubectl.yaml": chartPod("name: k, annotations: {helm.sh/hook: pre-delete}", "a.io/kubectl:{{ .Capabilities.KubeVersion.Version }}"),
		"templates/test.yaml":    chartPod("name: t, annotations: {helm.sh/hook: test}", "a.io/test:1"),
		"templates/metrics.yaml": `{{ if and .Values.metrics (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1") }}` + chartPod("name: m", "a.io/metrics:1") + "{{ end }}",
		"templates/debug.yaml":   "{{ if .Values.debug }}" + chartPod("name: d", "a.io/debug:1") + "{{ end }}",
		"templates/migrate.yaml": "{{ if .Release.IsUpgrade }}" + chartPod("name: u", "a.io/migrate:1") + "{{ end }}",
	}))
	lines := strings.Replace(miniSpec, "hosts.ini", "hosts.ini, old.ini", 1) + "extra: {charts: [{repo: '" + chartRepo + "', name: web, version: 1.0.0, values: values.yaml}]}\n"
	p.spec(lines)
	ofChart := func(flags ...string) []string {
		return slices.DeleteFunc(planOf(p.User, flags...).refs("image"), func(ref string) bool { return !strings.HasPrefix(ref, "a.io/") })
	}
	p.up.TakeRequests()
	assert.Contains(t, p.Run("plan", "--offline").Stdout, "web 1.0.0 is not in the cache, so this plan lacks the images")
	assert.Empty(t, p.up.TakeRequests())

	want := []string{"a.io/crd:1", "a.io/kubectl:v" + mini.Older, "a.io/kubectl:v" + mini.Newer, "a.io/metrics:1", "a.io/migrate:1", "a.io/web:v2"}
	assert.Equal(t, want, ofChart())
	p.up.TakeRequests()
	assert.Equal(t, want, ofChart("--offline"))
	assert.Regexp(t, `a.io/web:v2 +amd64 +extra.charts; in chart web: Pod/web spec.containers\[0\].image`, p.Run("plan", "--offline").Stdout)

	p.spec(lines + "exclude: [{ref: 'a.io/k*', reason: unused}]\nexternal: [a.io/metrics]")
	assert.Equal(t, []string{"a.io/crd:1", "a.io/migrate:1", "a.io/web:v2"}, ofChart("--offline"))
	p.spec(lines + "external: [charts.example.org]")
	assert.Contains(t, p.Run("plan").Stdout, "not-searched:"+chartRepo+" web 1.0.0")
	assert.Empty(t, p.up.TakeRequests())
}

func TestAChartThatDiffersFromItsIndexOrLockStopsTheBuild(t *testing.T) {
	p := newChartProject(t)
	p.addChart(chartRepo, "web", "1.0.0", chartArchive(t, "web", "1.0.0", nil))
	repacked := p.up.AddFile(chartRepo+"/files/web.tgz", chartArchive(t, "web", "1.0.0", map[string]string{"new": "file"}))
	lines := "extra: {charts: [{repo: '" + chartRepo + "', name: web, version: 1.0.0}]}\n"
	p.spec(lines)
	acceptance := fmt.Sprintf("accept: [{ref: %q, checksum: %q, reason:", chartRepo+" web 1.0.0", repacked)
	assert.Contains(t, p.failBuild(3), acceptance)
	p.spec(lines + acceptance + " repacked}]")
	p.build("prod.tar")

	p.spec(lines)
	p.addChart(chartRepo, "web", "1.0.0", chartArchive(t, "web", "1.0.0", map[string]string{"newer": "file"}))
	p.Run("lock")
	assert.Equal(t, repacked, p.locked(chartRepo+" web 1.0.0").Digest)
	assert.Contains(t, p.failBuild(3, "--cache", "cold"), "expected "+repacked)
}

func TestEveryBadChartIsNamedInOneRun(t *testing.T) {
	p := newChartProject(t)
	p.pushChart(chartArchive(t, "web", "1.0.0", nil))
	p.addImage("example.org/charts/image:1")
	p.addChart(chartRepo, "web", "1.0.0", chartArchive(t, "web", "1.0.0", map[string]string{"other": "file"}))
	p.addChart(chartRepo+"/b", "strict", "1.0.0", chartArchive(t, "strict", "1.0.0", map[string]string{"templates/a.yaml": `{{ required "set a host" .Values.host }}`}))
	p.addChart(chartRepo+"/c", "text", "1.0.0", []byte("not an archive"))
	p.up.AddFile(chartRepo+"/d/index.yaml", []byte("<html>Log in</html>"))
	lines, messages := "extra:\n  images: [example.org/gone:1]\n  charts:\n", []string{"example.org/gone:1"}
	for _, bad := range [][4]string{
		{chartRepo, "web", "1.0.0", "are different charts with one name and version"},
		{"oci://example.org/charts", "web", "1.0.0", "are different charts"},
		{chartRepo, "wbe", "1.0.0", `no such chart; did you mean "web"?`},
		{chartRepo, "web", "9.0.0", `its newest are ["1.0.0" "0.0.1"]`},
		{"oci://example.org/charts", "web", "9.0.0", `its newest are ["1.0.0"]`},
		{"oci://example.org/charts", "image", "1", "is no chart"},
		{chartRepo + "/b", "strict", "1.0.0", "set a host; check its values"},
		{chartRepo + "/c", "text", "1.0.0", "sent no chart archive"},
		{chartRepo + "/d", "page", "1.0.0", "not the index of a chart repository"},
	} {
		lines, messages = lines+fmt.Sprintf("  - {repo: %q, name: %s, version: %s}\n", bad[0], bad[1], bad[2]), append(messages, bad[3])
	}
	p.spec(lines)
	message := p.failBuild(2)
	for _, want := range messages {
		assert.Equal(t, 1, strings.Count(message, want), "%s in\n%s", want, message)
	}
}

func TestWithoutHelmOnPathKubespraysIsUsed(t *testing.T) {
	t.Parallel()
	helm, p := need.Tool(t, "helm"), newMiniProject(t)
	platform := runtime.GOOS + "-" + runtime.GOARCH
	url := "https://get.helm.sh/helm-v3.18.4-" + platform + ".tar.gz"
	sum := p.up.AddFile(url, chartTarball(t, map[string]string{platform + "/helm": "#!/bin/sh\nexec '" + helm + "' \"$@\"\n"}))
	p.up.AddFile(url+".sha256sum", []byte(strings.TrimPrefix(sum, "sha256:")+"  helm.tar.gz\n"))
	p.addChart(chartRepo, "web", "1.0.0", chartArchive(t, "web", "1.0.0", map[string]string{"templates/a.yaml": chartPod("name: a", "a.io/web:1")}))
	p.Env = append(p.Env, "PATH="+p.Dir)
	lines := miniSpec + "extra: {charts: [{repo: '" + chartRepo + "', name: web, version: 1.0.0}]}\n"
	p.spec(lines)
	assert.Contains(t, p.Fail(1, "plan"), "none is on PATH; install it")

	lines += "vars:\n  helm_version: 3.18.4\n  helm_download_url: https://get.helm.sh/helm-v{{ helm_version }}-linux-s390x.tar.gz\n"
	p.spec(lines)
	assert.Contains(t, p.Run("plan", "--offline").Stdout, "helm is not on PATH")
	assert.Contains(t, planOf(p.User).refs("image"), "a.io/web:1")
	assert.Contains(t, planOf(p.User, "--offline").refs("image"), "a.io/web:1")
	if runtime.GOOS == "linux" {
		p.spec(lines + "  helm_archive_checksums: {" + runtime.GOARCH + ": {3.18.4: " + upstream.Checksum(nil) + "}}")
		assert.Contains(t, p.Fail(3, "plan"), "checksum mismatch")
	}
}

// Real kubespray, with stand-ins for the charts and the manifest that its roles fetch.
func TestWhatRolesInstallIsSearchedAndCarried(t *testing.T) {
	p := newChartProject(t)
	const approver, argoCD = "https://postfinance.github.io/kubelet-csr-approver", "https://example.org/argo/install.yaml"
	p.addChart("https://helm.cilium.io", "cilium", "1.19.3", chartArchive(t, "cilium", "1.19.3", map[string]string{
		"values.yaml":             "operator: {image: {repository: quay.io/cilium/operator, tag: v1.19.3}}",
		"templates/operator.yaml": chartPod("name: operator", "{{ .Values.operator.image.repository }}-generic:{{ .Values.operator.image.tag }}"),
		"templates/spire.yaml":    "{{ if .Values.spire }}" + chartPod("name: spire", "a.io/spire:1") + "{{ end }}",
	}))
	p.addChart(approver, "kubelet-csr-approver", "1.1.0", chartArchive(t, "kubelet-csr-approver", "1.1.0", map[string]string{
		"templates/a.yaml": chartPod("name: a", "a.io/approver:v{{ .Chart.Version }}"),
	}))
	argoSum := p.up.AddFile(argoCD, []byte(chartPod("name: dex", "a.io/dex:1")))
	p.spec(fmt.Sprintf(`kubespray: {source: %q}
controller: false
vars:
  kube_network_plugin: cilium
  cilium_version: 1.19.3
  cilium_extra_values: {spire: true}
  kubelet_csr_approver_enabled: true
  kubelet_csr_approver_chart_version: 1.1.0
  argocd_enabled: true
  argocd_install_url: %s
  argocd_install_checksum: %s`, need.Shared(t, "kubespray/fixtures/v2.31.0"), argoCD, argoSum))
	plan := planOf(p.User)
	assert.Equal(t, []string{"https://helm.cilium.io cilium 1.19.3", approver + " kubelet-csr-approver 1.1.0"}, plan.refs("chart"))
	origins := map[string]string{}
	for _, artifact := range plan.Artifacts {
		origins[artifact.Ref] = artifact.Origin
	}
	for _, image := range []string{"quay.io/cilium/operator-generic:v1.19.3", "a.io/spire:1", "a.io/approver:v1.1.0", "a.io/dex:1"} {
		assert.Equal(t, "role", origins[image], image)
	}
	assert.Regexp(t, `get.helm.sh/helm-v\S+-linux-amd64`, strings.Join(plan.refs("file"), " "))
}
