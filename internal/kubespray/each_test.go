package kubespray

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestSharingNeverChangesAResult(t *testing.T) {
	tree := miniature(t)
	settings := []string{
		"ip=10.0.0.1", "ip=10.0.0.2", "registry_enabled=True", "registry_enabled=False", "registry_enabled=false",
		"registry_tag=1", "registry_tag=1.0", "registry_tag=True", "suffix=a", "suffix=b", "router_too=True", "kube_network_plugin=other",
		"registry_tag='{{ suffix | default(0) }}'", "registry_tag='{{ inventory_hostname }}'", "registry_tag='{{ ansible_host }}'",
		`registry_tag="{{ vars['suffix'] | default(0) }}"`, `registry_tag="{{ lookup('vars', 'suffix', default=0) }}"`,
		"registry_tag='{{ hostvars.h0.suffix | default(0) }}'", "registry_tag='{{ vars.keys() | length }}'",
		`registry_tag="{{ inventory_hostname > 'h3' }}"`, `suffix="{{ inventory_hostname[1] | int % 2 }}"`,
		`registry_tag="{{ hostvars[inventory_hostname].suffix | default(0) }}"`, `helm_enabled="{{ inventory_hostname == 'h5' }}"`,
		"ansible_architecture=aarch64", "ansible_os_family=Debian", "helm_enabled=True", "kube_version=1.30.2",
	}
	type outcome struct {
		plan     hostPlan
		packages NodePackages
	}
	evaluate := func(target *Target) (o outcome, err error) {
		if o.plan, err = planHost(target); err == nil {
			o.packages, err = hostPackages(target)
		}
		return o, err
	}
	shared := 0
	rapid.Check(t, func(rt *rapid.T) {
		// Hosts draw from a few settings, so that they often agree.
		common := rapid.SliceOfN(rapid.SampledFrom(settings), 1, 4).Draw(rt, "common")
		base := rapid.SampledFrom(settings).Draw(rt, "base")
		text := "[all:vars]\nregistry_enabled=True\n[kube_control_plane]\nh0\n"
		for i := range 8 {
			text += fmt.Sprintf("[%s]\nh%d %s %s\n", rapid.SampledFrom([]string{"kube_node", "kube_node", "etcd"}).Draw(rt, "group"),
				i, base, strings.Join(rapid.SliceOfN(rapid.SampledFrom(common), 0, 2).Draw(rt, "own"), " "))
		}
		cluster, err := tree.Cluster(Input{Inventories: inventory(t, text), Nodes: bothArchitectures()})
		require.NoError(rt, err)
		want, got := map[string]outcome{}, map[string]outcome{}
		for _, host := range cluster.Hosts() {
			for _, target := range cluster.Targets(host.Name) {
				want[host.Name+target.Node.Platform()], err = evaluate(target)
				require.NoError(rt, err)
			}
		}
		results, err := Each(cluster, evaluate)
		require.NoError(rt, err)
		for _, result := range results {
			shared += len(result.Hosts) - 1
			for _, host := range result.Hosts {
				got[host+result.Node.Platform()] = result.Value
			}
		}
		require.Equal(rt, want, got)
	})
	assert.Positive(t, shared)
}

// largeInventory has a host_vars file for every host, in which %[1]d is the host's number.
func largeInventory(t testing.TB, hosts int, hostVars string) []string {
	var text strings.Builder
	fmt.Fprintf(&text, "[kube_control_plane]\nnode[1:3]\n[etcd]\nnode[1:3]\n[kube_node]\nnode[4:%d]\n", hosts)
	for i := 1; i <= hosts; i++ {
		fmt.Fprintf(&text, "-- host_vars/node%[1]d.yml --\n"+hostVars, i)
	}
	return inventory(t, text.String())
}

const usualHostVars = "ansible_host: node%[1]d.example.org\nip: '{{ ansible_host }}'\nnode_labels: {rack: r%[1]d}\n" +
	"kube_network_plugin: calico\nkube_vip_enabled: '{{ inventory_hostname in groups.etcd }}'\n"

func TestHostsThatAgreeAreEvaluatedOnce(t *testing.T) {
	cluster, err := fixture(t, newest).Cluster(Input{Inventories: largeInventory(t, 50, usualHostVars)})
	require.NoError(t, err)
	results, err := Each(cluster, planHost)
	require.NoError(t, err)
	assert.Len(t, results, 2)
}

// BenchmarkPlan measures all of a plan: reading the tree and the inventory, files, images and packages.
func BenchmarkPlan(b *testing.B) {
	for _, c := range []struct {
		name     string
		hosts    int
		hostVars string
	}{
		{"6 hosts", 6, usualHostVars},
		{"1000 hosts", 1000, usualHostVars},
		{"1000 hosts with an image each", 1000, usualHostVars + "nodelocaldns_image_tag: build-%[1]d\n"},
	} {
		b.Run(c.name, func(b *testing.B) {
			in := Input{Inventories: largeInventory(b, c.hosts, c.hostVars), Nodes: bothArchitectures()}
			for b.Loop() {
				cluster, err := fixture(b, newest).Cluster(in)
				require.NoError(b, err)
				_, err = cluster.Plan()
				require.NoError(b, err)
				_, err = cluster.Packages()
				require.NoError(b, err)
			}
		})
	}
}
