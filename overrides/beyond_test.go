package overrides

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/internal/kubespray/coverage"
	"github.com/spraycan/spraycan/manifests"
)

const charts = siteURL + "/bundles/prod/2/charts"

const everything = `kube_network_plugin: cilium
kubelet_csr_approver_enabled: true
local_path_provisioner_enabled: true
nvidia_accelerator_enabled: true
nvidia_driver_install_supported: true
azure_csi_enabled: true
gcp_pd_csi_enabled: true
vsphere_csi_enabled: true
cloud_provider: external
external_cloud_provider: huaweicloud
`

// withFiles returns a release's variables, and some files of the test's own.
func withFiles(t *testing.T, version string, files map[string]string) fs.FS {
	dir, own := t.TempDir(), fstest.MapFS{}
	for name, content := range files {
		own[name] = &fstest.MapFile{Data: []byte(content)}
	}
	require.NoError(t, errors.Join(os.CopyFS(dir, release(t, version)), os.CopyFS(dir, own)))
	return os.DirFS(dir)
}

func TestWhatRolesFetchStaysOnTheSite(t *testing.T) {
	for _, version := range []string{"v2.24.3", "v2.28.1", "v2.31.0"} {
		for _, more := range []manifests.Vars{"argocd_enabled: true\nupcloud_csi_enabled: true", "container_manager: docker"} {
			_, err := Generate(inputFor(t, release(t, version), manifests.Lock{Vars: everything + more}))
			assert.NoError(t, err, version)
		}
	}
}

func TestChartsComeFromTheSite(t *testing.T) {
	value := overridden(t, inputFor(t, release(t, "v2.31.0"), manifests.Lock{}, inventory(t,
		`kube_network_plugin: custom_cni, cilium_deploy_additionally: true, kubelet_csr_approver_enabled: true,
 cilium_install_extra_flags: "--set a=b --repository https://own.example",
 custom_cni_chart_release_name: net, custom_cni_chart_ref: "oci://registry.example/charts/net", custom_cni_chart_version: 1.0.0`)))
	assert.Equal(t, "--set a=b --repository https://own.example --repository "+charts, value("cilium_install_extra_flags"))
	assert.Equal(t, charts, value("kubelet_csr_approver_repository_url"))
	assert.Equal(t, charts+" spraycan spraycan/net",
		value("[custom_cni_chart_repository_url, custom_cni_chart_repository_name, custom_cni_chart_ref] | join(' ')"))
}

func TestCiliumWithNoVariableForFlags(t *testing.T) {
	input := func(tasks string) Input {
		return inputFor(t, withFiles(t, "v2.28.1", map[string]string{ciliumTasks: tasks, "roles/network_plugin/cilium/templates/values.yaml.j2": ""}),
			manifests.Lock{Vars: "kube_network_plugin: cilium"})
	}
	value := overridden(t, input("- set_fact:\n    cilium_action: \"{{ 'upgrade' if found is undefined }}\"\n"))
	assert.Equal(t, "upgrade --repository "+charts, value("cilium_action"))

	result, err := Generate(input("- command: /bin/cilium install --wait\n"))
	require.NoError(t, err)
	assert.Equal(t, "- command: /bin/cilium {{ cilium_action }} --wait\n", string(result.Patched[ciliumTasks]))

	_, err = Generate(input("- command: /bin/cilium deploy\n"))
	assert.ErrorIs(t, err, fault.Usage)
	assert.ErrorContains(t, err, "does not fit")
}

func TestWithoutHelmDockerStillGetsTheApproversImageByTheSitesName(t *testing.T) {
	in := inputFor(t, release(t, "v2.31.0"), manifests.Lock{Vars: "{container_manager: docker, kubelet_csr_approver_enabled: true, " +
		"kubelet_csr_approver_values: {image: {tag: v2, repository: ghcr.io/team/approver}}}",
	})
	in.RenderChart = func(manifests.Artifact, helm.Release) ([]byte, error) { return nil, helm.ErrNotFound }
	image := manifests.Need{Kind: manifests.KindImage, Ref: "ghcr.io/team/approver:v2"}
	in.Lock.Artifacts = append(in.Lock.Artifacts, manifests.Artifact{Need: image})
	assert.Equal(t, "{'tag': 'v2', 'repository': '"+images+"ghcr.io/team/approver'}", overridden(t, in)("kubelet_csr_approver_values.image"))
}

func TestDockersDnfRepositoryBypassesTheProxy(t *testing.T) {
	const template = "roles/container-engine/docker/templates/rh_docker.repo.j2"
	tree := withFiles(t, "v2.31.0", map[string]string{template: "[docker-ce]\nproxy={{ http_proxy }}\n"})
	result, err := Generate(inputFor(t, tree, manifests.Lock{
		Nodes: []manifests.Node{{OS: "rocky-9", Arch: "amd64"}}, Vars: "{container_manager: docker, http_proxy: 'http://proxy:3128'}",
	}))
	require.NoError(t, err)
	assert.Equal(t, "[docker-ce]\nproxy=_none_\n", string(result.Patched[template]))
}

func TestImagesInsideAManifestCount(t *testing.T) {
	const image = "quay.io/argoproj/argocd:v2"
	problems := func(vars manifests.Vars, extra ...manifests.Artifact) (found []string) {
		in := inputFor(t, release(t, "v2.31.0"), manifests.Lock{Vars: "argocd_enabled: true\n" + vars, Artifacts: extra})
		in.Read = func(manifests.Blob) ([]byte, error) {
			return []byte("{kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: '" + image + "'}]}}"), nil
		}
		_, err := Generate(in)
		if err == nil {
			return nil
		}
		report, ok := errors.AsType[*coverage.Report](err)
		require.True(t, ok, err)
		for _, gap := range report.Missing {
			found = append(found, gap.Ref+" "+string(gap.Problem))
		}
		return found
	}
	carried := manifests.Artifact{Need: manifests.Need{Kind: manifests.KindImage, Ref: image, Platforms: []string{"linux/amd64"}}}
	assert.Equal(t, []string{image + " is not in the bundle"}, problems(""))
	assert.Empty(t, problems("", carried))
	assert.Equal(t, []string{image + " " + string(noMirrors)}, problems("container_manager: docker", carried))
}

func TestAMissingPackageIsNamed(t *testing.T) {
	in := inputFor(t, release(t, "v2.31.0"), manifests.Lock{Nodes: []manifests.Node{{OS: "debian-12", Arch: "amd64"}, {OS: "rocky-9", Arch: "amd64"}}})
	in.Lock.Vars = "{ntp_enabled: true, ntp_package: timed}"
	_, err := Generate(in)
	require.ErrorIs(t, err, fault.Missing)
	assert.ErrorContains(t, err, "package timed is not in the bundle for debian-12/amd64 (ntp_enabled)")
	assert.ErrorContains(t, err, "nodes:\n  - {os: debian-12, arch: amd64, packages: [")

	for platform, metadata := range map[string]string{
		"debian-12/amd64": "Package: other\nProvides: a (= 1), timed\n",
		"rocky-9/amd64":   `<rpm:provides><rpm:entry name="timed"/></rpm:provides>`,
	} {
		in.Lock.Artifacts = append(in.Lock.Artifacts, manifests.Artifact{
			Need: manifests.Need{Kind: manifests.KindPackage, Platforms: []string{platform}}, Name: "other", Metadata: metadata,
		})
	}
	_, err = Generate(in)
	assert.NoError(t, err)
}

func TestOldReleases(t *testing.T) {
	const pin = "5:19.03.15~3-0~ubuntu-bionic"
	nodes := []manifests.Node{{OS: "ubuntu-18.04", Arch: "amd64"}}
	for _, version := range []string{"v2.8.2", "v2.11.0"} {
		// Upstream has dropped the release's own pin, so the spec carries another engine.
		in := inputFor(t, release(t, version), manifests.Lock{
			Nodes: nodes, Vars: "{helm_enabled: true, download_localhost: true, download_run_once: true}",
			Policy: manifests.Policy{Exclude: []manifests.Exclusion{{Ref: "docker-ce=*"}}},
		})
		engine := slices.IndexFunc(in.Lock.Artifacts, func(a manifests.Artifact) bool { return a.Name == "docker-ce" })
		in.Lock.Artifacts[engine].Version = pin
		value := overridden(t, in)
		assert.Equal(t, "docker-ce="+pin, value("docker_versioned_pkg[docker_version | string]"))
		assert.Equal(t, "[True, False, False, False, [], []]", value(
			"[helm_skip_refresh, docker_dns_servers_strict, download_localhost, download_run_once, docker_repo_info.repos, dockerproject_repo_info.repos]"))
		assert.Contains(t, value("tiller_image_repo"), images)
	}
}

// Nothing provides whole releases in CI.
func TestWholeReleases(t *testing.T) {
	trees := os.Getenv("SPRAYCAN_TEST_TREES")
	if trees == "" {
		t.Skip("set SPRAYCAN_TEST_TREES to a directory of whole kubespray releases, named by their tags")
	}
	for version, patched := range map[string]int{"v2.8.2": 5, "v2.11.0": 4, "v2.24.3": 2, "v2.28.1": 2, "v2.29.1": 2, "v2.30.0": 2, "v2.31.0": 2} {
		result, err := Generate(inputFor(t, os.DirFS(filepath.Join(trees, version)), manifests.Lock{
			Vars: everything + "container_manager: docker\nupcloud_csi_enabled: true",
		}))
		require.NoError(t, err, version)
		assert.Equal(t, patched, len(result.Patched), version)
		for file, content := range result.Patched {
			assert.False(t, anyRefresh.Match(content), file)
			if filepath.Ext(file) == ".yml" {
				assert.NoError(t, yaml.Unmarshal(content, new(yaml.Node)), file)
			}
		}
	}
}
