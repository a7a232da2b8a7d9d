package overrides

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
)

const (
	mirrorURL = "https://10.0.0.6:8443"
	crioTasks = "roles/container-engine/cri-o/tasks/main.yaml"
)

func closed(url string) Endpoint {
	return Endpoint{URL: url, User: "nodes", Password: "hunter2 x", LoginFile: "/site/login"}
}

func TestEachServiceGoesToItsEndpoint(t *testing.T) {
	t.Parallel()
	in := inputFor(t, release(t, "v2.31.0"), manifests.Lock{Nodes: []manifests.Node{{OS: "rocky-9", Arch: "amd64"}}, Vars: "{container_manager: docker, kube_network_plugin: cilium}"})
	in.Registry, in.Packages = &Endpoint{URL: "http://harbor.example/k8s"}, &Endpoint{URL: "https://[fd00::7]/pub"}
	value := overridden(t, in)
	assert.Equal(t, "harbor.example/k8s/registry.k8s.io/pause ['harbor.example']", value("pod_infra_image_repo ~ ' ' ~ docker_insecure_registries"))
	assert.Equal(t, "https://[fd00::7]/pub/bundles/prod/2/rpm/rocky-9/", value("docker_rh_repo_base_url"))
	assert.Contains(t, value("runc_download_url"), siteURL+"/bundles/prod/2/files/github.com/")
	assert.Equal(t, "10.0.0.5,[fd00::7],fd00::7,harbor.example", value("additional_no_proxy"))

	in.Files = &Endpoint{URL: "https://files.example/pub"}
	value = overridden(t, in)
	assert.Contains(t, value("runc_download_url"), "https://files.example/pub/bundles/prod/2/files/github.com/")
	assert.Equal(t, "--repository https://files.example/pub/bundles/prod/2/charts", value("cilium_install_extra_flags"))
}

func TestALoginReachesEveryClientAndNoOtherServer(t *testing.T) {
	t.Parallel()
	in := inputFor(t, release(t, "v2.31.0"), manifests.Lock{
		Nodes:  []manifests.Node{{OS: "rocky-9", Arch: "amd64"}},
		Policy: manifests.Policy{External: []string{"inside.example"}},
		Vars: `{container_manager: docker, kube_network_plugin: cilium, kubelet_csr_approver_enabled: true, unsafe_show_logs: true,
 crictl_download_url: "https://inside.example/crictl"}`,
	})
	in.Sites = []Endpoint{closed(siteURL), closed(mirrorURL), {URL: "https://10.0.0.7"}}
	result, err := Generate(in)
	require.NoError(t, err)
	assert.NotContains(t, string(result.Vars), "hunter2")
	assert.Regexp(t, "Docker has no mirrors.*dnf has one login.*10.0.0.7.*unsafe_show_logs", strings.Join(result.Warnings, " "))
	value := overridden(t, in)
	assert.Equal(t, "['', '', False, False]", value("[downloads.crictl.username, downloads.crictl.password, downloads.crictl.force_basic_auth, 'password' in downloads.runc]"))
	assert.Equal(t, "[['dnf', 'docker', 'helm'], ['dnf'], []]", value("spraycan_endpoints | map(attribute='uses') | list"))
	assert.Equal(t, "--repository oci://"+images+"helm.cilium.io/cilium", value("cilium_install_extra_flags"))
	assert.Equal(t, "oci://"+images+"postfinance.github.io/kubelet-csr-approver/kubelet-csr-approver []", value("kubelet_csr_approver_chart_ref ~ ' ' ~ repositories"))
	const path = "/bundles/prod/2/rpm/rocky-9/"
	assert.Equal(t, siteURL+path+" "+mirrorURL+path+"\nusername=$spraycan_user\npassword=$spraycan_password", value("docker_rh_repo_base_url"))
}

// SPRAYCAN_TEST_KUBESPRAY may name a whole release, whose own tasks are then patched.
func TestCriosLoginIsForRootAlone(t *testing.T) {
	t.Parallel()
	tasks := []byte("- template:\n    dest: /etc/crio/config.json\n    mode: \"0644\"\n  register: reg_auth_install\n")
	if own, err := os.ReadFile(os.Getenv("SPRAYCAN_TEST_KUBESPRAY") + "/" + crioTasks); err == nil {
		tasks = own
	}
	in := inputFor(t, withFiles(t, "v2.31.0", map[string]string{crioTasks: string(tasks)}), manifests.Lock{Vars: "container_manager: crio"})
	in.Sites = []Endpoint{closed(siteURL)}
	result, err := Generate(in)
	require.NoError(t, err)
	assert.Contains(t, string(result.Patched[crioTasks]), "config.json\n    mode: \"0600\"\n  no_log: true\n  register: reg_auth_install\n")
}

func TestWhatCannotLogInIsRefusedByName(t *testing.T) {
	t.Parallel()
	site, other := closed(siteURL), closed("https://files.example")
	for want, c := range map[string]struct {
		version, file string
		lock          manifests.Lock
		endpoints     Endpoints
	}{
		"has no header":            {file: hostsTemplate},
		"download_file.yml cannot": {file: downloadTasks},
		"does not fit":             {file: crioTasks, lock: manifests.Lock{Vars: "container_manager: crio"}},
		"too old":                  {version: "v2.11.0"},
		"NVIDIA":                   {lock: manifests.Lock{Vars: "nvidia_accelerator_enabled: true"}},
		"a registry with TLS":      {lock: manifests.Lock{Vars: "kube_network_plugin: cilium"}, endpoints: Endpoints{Registry: &Endpoint{URL: "http://r.example"}}},
		"a password with a space":  {lock: manifests.Lock{Nodes: []manifests.Node{{OS: "debian-12", Arch: "amd64"}}}, endpoints: Endpoints{Packages: &other}},
	} {
		tree := release(t, "v2.31.0")
		if c.version != "" {
			tree = release(t, c.version)
		} else if c.file != "" {
			tree = withFiles(t, "v2.31.0", map[string]string{c.file: "[]"})
		}
		in := inputFor(t, tree, c.lock)
		in.Endpoints = c.endpoints
		in.Sites = []Endpoint{site}
		_, err := Generate(in)
		assert.ErrorIs(t, err, fault.Usage, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestChartsBehindALoginFollowTheFilesToTheSiteThatIsUp(t *testing.T) {
	t.Parallel()
	in := inputFor(t, release(t, "v2.31.0"), manifests.Lock{Vars: "kube_network_plugin: cilium"})
	in.Sites = []Endpoint{closed(siteURL), closed(mirrorURL)}
	in.Files = &in.Sites[1]
	value := overridden(t, in)
	assert.Equal(t, "--repository oci://10.0.0.6:8443/bundles/prod/2/helm.cilium.io/cilium", value("cilium_install_extra_flags"))
	assert.Equal(t, "[[], ['helm']]", value("spraycan_endpoints | map(attribute='uses') | list"))
}
