package rehearsal

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/manifests"
)

const treeDefaults = `
kube_service_addresses: 10.233.0.0/18
kube_pods_subnet: 10.233.64.0/18
dns_domain: k8s.corp
pkgs: {curl: []}
downloads:
  driver:
    enabled: "{{ has_gpu | default(false) }}"
    url: https://example.com/driver
    groups: [kube_node]
`

const manyHosts = `
[kube_control_plane]
cp[1:3]
[etcd]
etcd[1:3]
[kube_node]
worker[1:4]
gpu1 has_gpu=true
arm1 ansible_architecture=aarch64
[k8s_cluster:children]
kube_control_plane
kube_node
[storage]
nas
`

// writeInventory returns a directory with these files.
func writeInventory(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return dir
}

func readCluster(t *testing.T, in kubespray.Input) *kubespray.Cluster {
	t.Helper()
	tree, err := kubespray.Open(fstest.MapFS{
		"roles/kubespray_defaults/defaults/main.yml": {Data: []byte(treeDefaults)},
		"roles/download/tasks/main.yml":              {},
	})
	require.NoError(t, err)
	cluster, err := tree.Cluster(in)
	require.NoError(t, err)
	return cluster
}

func clusterOf(t *testing.T, hosts string, systems ...string) *kubespray.Cluster {
	t.Helper()
	in := kubespray.Input{Inventories: []string{writeInventory(t, map[string]string{"hosts.ini": hosts})}}
	for _, system := range systems {
		in.Nodes = append(in.Nodes, manifests.Node{OS: system, Arch: "amd64"})
	}
	return readCluster(t, in)
}

func TestOneHostOfEachKindIsSelected(t *testing.T) {
	s, err := selectHosts(clusterOf(t, manyHosts, "debian-13"), nil, "amd64")
	require.NoError(t, err)
	assert.Equal(t, []string{"cp1", "worker1", "gpu1", "etcd1"}, s.names())
	assert.Equal(t, 4, s.hosts[1].OfKind)
	assert.Equal(t, []string{
		"arm1 as debian-13/arm64, since this host is amd64", "nas, which kubespray does not deploy to",
	}, s.leftOut)
}

func TestEachSystemIsBootedAndEtcdStaysOdd(t *testing.T) {
	s, err := selectHosts(clusterOf(t, manyHosts, "debian-13", "rocky-9"), nil, "amd64")
	require.NoError(t, err)
	assert.Equal(t, []string{"cp1", "cp2", "worker1", "worker2", "gpu1", "etcd1", "etcd2", "etcd3"}, s.names())
	assert.Equal(t, "debian-13", s.hosts[2].OS)
	assert.Equal(t, "rocky-9", s.hosts[3].OS)
	assert.Contains(t, s.leftOut, "gpu1 as rocky-9/amd64")
}

func TestNamedHostsAreCompletedToACluster(t *testing.T) {
	s, err := selectHosts(clusterOf(t, manyHosts, "debian-13"), []string{"gpu1"}, "amd64")
	require.NoError(t, err)
	assert.Equal(t, []string{"cp1", "gpu1", "etcd1"}, s.names())
	assert.Contains(t, s.leftOut, "worker1 and 3 more as debian-13/amd64")
}

func TestHostsOfAnotherArchitectureAreRefused(t *testing.T) {
	cluster := clusterOf(t, manyHosts, "debian-13")
	_, err := selectHosts(cluster, []string{"arm1"}, "amd64")
	assert.ErrorContains(t, err, "arm1 is no amd64 host")
	_, err = selectHosts(cluster, nil, "arm64")
	assert.ErrorIs(t, err, fault.Usage)
	assert.ErrorContains(t, err, "rehearse on a host that is amd64")
}

func TestWithNoGroupForEtcdTheControlPlaneStaysOdd(t *testing.T) {
	const hosts = "[kube_control_plane]\ncp[1:3]\n[kube_node]\ncp[1:3]\n[k8s_cluster]\ncp[1:3]\n"
	s, err := selectHosts(clusterOf(t, hosts, "debian-13"), []string{"cp1", "cp3"}, "amd64")
	require.NoError(t, err)
	assert.Len(t, s.hosts, 3)
}
