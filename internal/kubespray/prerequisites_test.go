package kubespray

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
)

func TestPrerequisitesFollowTheInventory(t *testing.T) {
	of := func(vars string) map[string]Prerequisites {
		cluster, err := fixture(t, newest).Cluster(Input{Inventories: inventory(t, twoHosts+"[etcd]\nstore\n"), Vars: manifests.Vars(vars)})
		require.NoError(t, err)
		return cluster.Prerequisites()
	}
	hosts := of("")
	assert.Subset(t, hosts["worker"].Modules, []KernelModule{
		{"br_netfilter", "kube-proxy"}, {"ip_vs_wlc", "kube_proxy_mode ipvs"}, {"dummy", "enable_nodelocaldns"},
	})
	assert.Empty(t, hosts["worker"].ServiceRange)
	assert.Equal(t, Prerequisites{}, hosts["store"])

	hosts = of(`{kube_apiserver_port: 8443, kube_proxy_mode: nftables, enable_nodelocaldns: false,
		rh_subscription_org_id: "123", download_run_once: true}`)
	for _, host := range []string{"cp", "worker"} {
		assert.Contains(t, hosts[host].Ports, Port{"8443", "kube_apiserver_port"})
	}
	cp := hosts["cp"]
	cp.Ports = nil
	assert.Equal(t, Prerequisites{
		Modules:      []KernelModule{{"br_netfilter", "kube-proxy"}, {"nf_tables", "kube_proxy_mode nftables"}},
		ServiceRange: "10.233.0.0/18", Subscription: "rh_subscription_org_id", Rsync: "download_run_once",
	}, cp)

	cp = of("{kube_proxy_mode: iptables, kube_proxy_remove: true, download_run_once: true, download_localhost: true}")["cp"]
	assert.Empty(t, cp.ServiceRange+cp.Rsync)
	assert.Equal(t, []KernelModule{{"dummy", "enable_nodelocaldns"}}, cp.Modules)
}
