package overrides

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/need"
)

const (
	siteURL = "https://10.0.0.5:8443"
	images  = "10.0.0.5:8443/bundles/prod/2/"
)

// inputFor returns an input whose bundle has exactly what the plan lists.
func inputFor(t *testing.T, tree fs.FS, lock manifests.Lock, inventories ...string) Input {
	t.Helper()
	lock.Name, lock.Sequence = "prod", 2
	in := Input{Endpoints: Endpoints{Sites: []Endpoint{{URL: siteURL}}}, Lock: &lock, Tree: tree, Inventories: inventories}
	in.Read = func(manifests.Blob) ([]byte, error) { return nil, nil }
	cluster := clusterOf(t, in, lock.Vars)
	nodes, err := cluster.Packages()
	require.NoError(t, err)
	for _, node := range nodes {
		for _, p := range node.Packages {
			need := manifests.Need{Kind: manifests.KindPackage, Platforms: []string{node.Node.Platform()}}
			lock.Artifacts = append(lock.Artifacts, manifests.Artifact{Need: need, Name: p.Name, Version: p.Version})
		}
	}
	plan, err := cluster.Plan()
	require.NoError(t, err)
	for _, n := range plan.Needs {
		if !lock.IsExternal(n) {
			lock.Artifacts = append(lock.Artifacts, manifests.Artifact{Need: n})
		}
	}
	return in
}

func clusterOf(t *testing.T, in Input, vars manifests.Vars) *kubespray.Cluster {
	t.Helper()
	g, err := newGenerator(in)
	require.NoError(t, err)
	cluster, err := g.cluster(vars, in.Lock.Policy)
	require.NoError(t, err)
	return cluster
}

// overridden returns a function that evaluates an expression on the first control plane host, with the overrides.
func overridden(t *testing.T, in Input) func(expression string) string {
	t.Helper()
	result, err := Generate(in)
	require.NoError(t, err)
	cluster := clusterOf(t, in, manifests.Vars(result.Vars))
	return func(expression string) string {
		value, err := cluster.FirstTarget().Render("{{ " + expression + " }}")
		require.NoError(t, err)
		return jinja.Str(value)
	}
}

func release(t *testing.T, version string) fs.FS {
	return os.DirFS(need.Shared(t, "kubespray/fixtures/"+version))
}

func TestEveryReleaseStaysOnTheSite(t *testing.T) {
	var goldens []string
	for _, pattern := range []string{"v2.[23][0-9].*/docker", "v2.[23][0-9].*/mirrors", "v2.31.0/crio", "v2.31.0/precedence", "v2.24.3/addons"} {
		matches, err := filepath.Glob(need.Shared(t, "kubespray/golden/"+pattern+".json"))
		require.NoError(t, err)
		require.NotEmpty(t, matches, pattern)
		goldens = append(goldens, matches...)
	}
	for _, golden := range goldens {
		version, name := filepath.Base(filepath.Dir(golden)), strings.TrimSuffix(filepath.Base(golden), ".json")
		t.Run(version+"/"+name, func(t *testing.T) {
			t.Parallel()
			dir := need.Shared(t, "kubespray/cases/"+name)
			special, _ := filepath.Glob(dir + "@" + version)
			value := overridden(t, inputFor(t, release(t, version), manifests.Lock{}, cmp.Or(strings.Join(special, ""), dir)))
			assert.Equal(t, "[]", value("downloads.values() | selectattr('url', 'defined') | map(attribute='url') | reject('match', '"+siteURL+"') | list"))
		})
	}
}

func TestDockerGetsImagesByTheSitesNames(t *testing.T) {
	value := overridden(t, inputFor(t, release(t, "v2.31.0"), manifests.Lock{
		Policy: manifests.Policy{External: []string{"quay.io/calico"}},
		Vars: `container_manager: docker
corp: registry.corp.example:5000
nginx_image_repo: docker.io/nginx
coredns_image_repo: "{{ corp }}/coredns-{{ image_arch }}"`,
	}))
	for variable, want := range map[string]string{
		"kubeadm_image_repo":                       images + "registry.k8s.io",
		"pod_infra_image_repo":                     images + "registry.k8s.io/pause",
		"nginx_image_repo":                         images + "docker.io/library/nginx",
		"coredns_image_repo":                       images + "registry.corp.example_5000/coredns-amd64",
		"local_path_provisioner_helper_image_repo": images + "docker.io/library/busybox",
		"calico_node_image_repo":                   "quay.io/calico/node",
	} {
		assert.Equal(t, want, value(variable), variable)
	}
}

func TestNoPublicRepositoryIsSetUp(t *testing.T) {
	nodes := []manifests.Node{{OS: "oracle-9", Arch: "amd64"}, {OS: "debian-12", Arch: "amd64"}}
	in := inputFor(t, release(t, "v2.31.0"), manifests.Lock{Nodes: nodes, Vars: "{container_manager: docker, epel_enabled: true}"})
	value := overridden(t, in)
	assert.Equal(t, "[False, False, False, []]", value("[use_oracle_public_repo, epel_enabled, rhel_enable_repos, docker_repo_info.repos]"))
	assert.Equal(t, siteURL+"/bundles/prod/2/rpm/oracle-9/", value("docker_rh_repo_base_url"))
	assert.Equal(t, "['debian-12/amd64', 'oracle-9/amd64']", value("spraycan_platforms"))
}

func tinyTree(entries string) fs.FS {
	return fstest.MapFS{"roles/kubespray_defaults/defaults/main.yml": {Data: []byte(
		"kube_version: 1.35.0\nkube_image_repo: registry.k8s.io\ndownloads: {" + entries + "}")}}
}

func inventory(t *testing.T, vars string) string {
	path := filepath.Join(t.TempDir(), "hosts.yml")
	require.NoError(t, os.WriteFile(path, []byte("kube_control_plane: {hosts: {cp: {"+vars+"}}}"), 0o644))
	return path
}

func TestAnEntryWithNoVariableIsMovedToo(t *testing.T) {
	tree := tinyTree(`tool: {enabled: true, groups: [k8s_cluster], url: "http://example.org:81/a?b=c", mirrors: [https://example.net/a]}`)
	value := overridden(t, inputFor(t, tree, manifests.Lock{}))
	const want = siteURL + "/bundles/prod/2/files/example.org:81/a?b=c"
	assert.Equal(t, want+" "+want, value("([downloads.tool.url] + downloads.tool.mirrors) | join(' ')"))
}

func TestWhatWouldLeaveTheSiteIsNamed(t *testing.T) {
	tree := tinyTree(`app: {enabled: true, container: true, groups: [k8s_cluster], repo: quay.io/team/app, tag: v1}`)
	_, err := Generate(inputFor(t, tree, manifests.Lock{Vars: "container_manager: docker"}))
	assert.ErrorIs(t, err, fault.Missing)
	assert.ErrorContains(t, err, "quay.io/team/app:v1 would be fetched from outside the site")
}

func TestTheUsersRegistriesStayReachable(t *testing.T) {
	value := overridden(t, inputFor(t, tinyTree(""), manifests.Lock{Policy: manifests.Policy{External: []string{"harbor.corp.example"}}}, inventory(t,
		`containerd_registry_auth: [{registry: "10.0.0.9:5000", password: secret}], additional_no_proxy: .corp, download_localhost: true,
 containerd_registries_mirrors: "{% if true %}[{'prefix': 'a.example', 'mirrors': [{'host': 'http://b.example'}]}]{% endif %}"`)))
	assert.Equal(t, "https://10.0.0.9:5000 "+siteURL+strings.Repeat(" http://b.example", 2)+strings.Repeat(" https://harbor.corp.example", 2)+
		strings.Repeat(" "+siteURL+"/v2/bundles/prod/2/registry.k8s.io", 2),
		value("containerd_registries_mirrors | map(attribute='mirrors') | flatten | map(attribute='host') | join(' ')"))
	assert.Equal(t, ".corp,10.0.0.5", value("additional_no_proxy"))
	assert.Equal(t, "False", value("download_localhost"))
}

func TestValuesSurviveYAML(t *testing.T) {
	word := rapid.OneOf(rapid.String(), rapid.StringMatching(`[-\w:.#@ \n]{0,6}`), rapid.SampledFrom([]string{"yes", "Off", "1:30", "~", "<<", "=", "1e3"}))
	leaf := rapid.OneOf(word.AsAny(), rapid.Int64().AsAny(), rapid.Float64().AsAny(), rapid.Bool().AsAny(),
		rapid.Map(word, func(s string) jinja.Value { return jinja.Unsafe(s) }))
	rapid.Check(t, func(t *rapid.T) {
		items := append([]jinja.Value{nil}, rapid.SliceOf(leaf).Draw(t, "items")...)
		want := jinja.NewDict(word.Draw(t, "key"), items, int64(1), leaf.Draw(t, "value"))
		file, err := marshal("", []setting{{name: "v", value: want}})
		require.NoError(t, err)
		vars, _, err := ansible.ParseVars("vars", string(file), ansible.FromExtraVars)
		require.NoError(t, err)
		require.Equal(t, jinja.Repr(want), jinja.Repr(vars["v"].Value), string(file))
	})
}
