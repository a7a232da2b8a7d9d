package kubespray

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
)

func TestPackagesFollowTheHostsThatANodeMayBe(t *testing.T) {
	cluster, err := miniature(t).Cluster(Input{Nodes: bothArchitectures(), Vars: "helm_enabled: true", Inventories: inventory(t, `
[kube_control_plane]
cp ansible_os_family=Debian
[etcd]
store ansible_distribution=Rocky
[kube_node]
odd ansible_distribution=Ubuntu
`)})
	require.NoError(t, err)
	nodes, err := cluster.Packages()
	require.NoError(t, err)
	require.Len(t, nodes, 2)
	assertPackages(t, []string{"conntrack", "curl", "python3-yaml"}, nodes[0])
	assertPackages(t, []string{"curl", "nss"}, nodes[1])
	assert.Contains(t, nodes[0].Packages, Package{Name: "python3-apt", Why: "Ansible's modules", Precaution: true})
	plan, err := cluster.Plan()
	require.NoError(t, err)
	assert.Equal(t, []string{"os-packages:ubuntu/amd64", "os-packages:ubuntu/arm64"}, ids(plan.Gaps))
	assert.Empty(t, plan.TreeGaps)
}

func TestStatedFactsPickTheNodeHoweverTheyAreWritten(t *testing.T) {
	nodes := []manifests.Node{{OS: "ubuntu-22.04", Arch: "amd64"}, {OS: "ubuntu-24.04", Arch: "arm64"}, {OS: "rocky-9", Arch: "amd64"}}
	for facts, want := range map[string]string{
		"ansible_architecture=arm64":         "ubuntu-24.04/arm64",
		"ansible_distribution_version=22.04": "ubuntu-22.04/amd64",
		"ansible_distribution_version=9.4":   "rocky-9/amd64",
	} {
		cluster, err := miniature(t).Cluster(Input{Nodes: nodes, Inventories: inventory(t, "[kube_control_plane]\ncp "+facts)})
		require.NoError(t, err)
		assert.True(t, cluster.Targets("cp")[0].machine.listed, facts)
		require.Len(t, cluster.Targets("cp"), 1, facts)
		assert.Equal(t, want, cluster.Targets("cp")[0].Node.Platform(), facts)
	}
}

func TestDockerOnEverySupportedSystem(t *testing.T) {
	tree := fixture(t, newest)
	for system, want := range map[string]struct{ version, url string }{
		"debian-11":    {"5:28.3.3-1~debian.11~bullseye", "debian"},
		"debian-13":    {"5:28.3.3-1~debian.13~trixie", "debian"},
		"ubuntu-24.04": {"5:28.3.3-1~ubuntu.24.04~noble", "ubuntu"},
		"alma-8":       {"3:28.3.3-1.el8", "rhel/8/aarch64/stable"},
		"rhel-9.4":     {"3:28.3.3-1.el9", "rhel/9/aarch64/stable"},
		"rocky-10":     {"3:28.3.3-1.el10", "rhel/10/aarch64/stable"},
		"fedora-41":    {"3:28.3.3-1.fc41", "fedora/41/aarch64/stable"},
	} {
		cluster, err := tree.Cluster(Input{Vars: "container_manager: docker", Nodes: []manifests.Node{{OS: system, Arch: "arm64"}}})
		require.NoError(t, err)
		nodes, err := cluster.Packages()
		require.NoError(t, err)
		assert.Contains(t, nodes[0].Packages, Package{Name: "docker-ce", Version: want.version, Why: "container_manager is docker, at docker_version"}, system)
		why := map[string]string{}
		for _, p := range nodes[0].Packages {
			why[p.Name] = p.Why
		}
		assert.Contains(t, why["docker-ce-cli"], "docker_cli_version", system)
		assert.Contains(t, why["containerd.io"], "docker_containerd_version", system)
		assert.Equal(t, "https://download.docker.com/linux/"+want.url, nodes[0].Repositories[0].URL)
	}
}

func TestAnUnknownDockerVersionListsTheKnownOnes(t *testing.T) {
	cluster, err := fixture(t, newest).Cluster(Input{Vars: "container_manager: docker\ndocker_version: 20.10", Nodes: bothArchitectures()})
	require.NoError(t, err)
	_, err = cluster.Packages()
	assert.ErrorContains(t, err, "vars:2: docker_version is 20.1: this kubespray does not support it on amd64; it supports latest, 18.09, 19.03, 20.10")
}
