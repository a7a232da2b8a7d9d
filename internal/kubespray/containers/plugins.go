package containers

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"net/netip"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

// runningPlugin is the one network plugin whose pods work in a user namespace. The others need eBPF,
// Open vSwitch, tunnel modules or host-wide sysctls.
const runningPlugin = "kube-router"

// pluginWorkloads begin the names of the workloads of those others.
var pluginWorkloads = []string{"calico-", "cilium", "hubble-", "kube-flannel", "kube-ovn-", "ovn-", "ovs-"}

// CannotRun reports whether kubespray installs a workload of this name that no container can run.
func (a *Adaptation) CannotRun(workload string) bool {
	begins := func(prefix string) bool { return strings.HasPrefix(workload, prefix) }
	return begins("nodelocaldns") || slices.ContainsFunc(pluginWorkloads, begins)
}

func networkPlugin(cluster *kubespray.Cluster) (string, error) {
	plugin, err := evaluate(cluster.FirstTarget().Scope, "kube_network_plugin | default('')")
	return jinja.Str(plugin), err
}

// bridgeConfig has no masquerading, so that the gateway sees which pod a packet is from.
const bridgeConfig = `{"cniVersion": "0.4.0", "name": "rehearsal", "plugins": [
  {"type": "bridge", "bridge": "rehearsal0", "isDefaultGateway": true, "hairpinMode": true,
   "ipam": {"type": "host-local", "subnet": "%s"}},
  {"type": "portmap", "capabilities": {"portMappings": true}}]}
`

// addBridges gives each host a bridge with a part of the pods' range.
func (a *Adaptation) addBridges() error {
	subnet, err := evaluate(a.cluster.FirstTarget().Scope, "kube_pods_subnet")
	if err != nil {
		return err
	}
	pods, err := netip.ParsePrefix(jinja.Str(subnet))
	if err != nil || !pods.Addr().Is4() {
		return fmt.Errorf("kube_pods_subnet is %q, and a rehearsal needs an IPv4 range", jinja.Str(subnet))
	}
	const usualLength = 24
	length := max(usualLength, pods.Bits()+bits.Len(uint(len(a.hosts)-1)))
	first := binary.BigEndian.Uint32(pods.Masked().Addr().AsSlice())
	for i, h := range a.hosts {
		var address [4]byte
		binary.BigEndian.PutUint32(address[:], first+uint32(i)<<(32-length))
		h.pods = netip.PrefixFrom(netip.AddrFrom4(address), length)
		// The runtime takes the first file by name. Only Multus comes before this one, and delegates to it.
		h.add("/etc/cni/net.d/00-rehearsal.conflist", fmt.Sprintf(bridgeConfig, h.pods))
	}
	return nil
}
