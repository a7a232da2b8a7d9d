package overrides

import "github.com/spraycan/spraycan/internal/kubespray/jinja"

const (
	preinstallVars = "roles/kubernetes/preinstall/vars"
	// closedPort stands for a name server where there is none. CoreDNS starts, sends nothing out of its
	// pod, and answers SERVFAIL for names outside the cluster.
	closedPort = "127.0.0.1:1"
)

// nameServers makes the cluster's DNS work on nodes that have no name server.
func (h *host) nameServers() {
	h.section = networkSection
	// Simply true would take the name servers away from a node that has some.
	const name = "disable_host_nameservers"
	none := "configured_nameservers | default([]) | length == 0"
	if v := h.userVariable(name); v != nil {
		none += " or " + h.keep(name, h.copyOf(v)) + " | bool"
	}
	h.set(name, "{{ "+none+" }}")
	if h.tree.IsOld() {
		return
	}
	h.set("spraycan_cluster_dns", "{{ [skydns_server | default(''), skydns_server_secondary | default(''), "+
		"nodelocaldns_ip | default('')] }}")
	h.hostNameServers()
	h.upstreamNameServers()
}

// hostNameServers keeps kubespray from taking the cluster's DNS, which it has put into resolv.conf, for one of
// the node's own. Its reset then takes that line out again.
func (h *host) hostNameServers() {
	const name = "configured_nameservers"
	if v := h.preinstall[name]; v != nil {
		h.set(name, "{{ "+h.keep(name, v.Value)+" | reject('in', spraycan_cluster_dns) | list }}")
	}
}

// upstreamNameServers names the servers to which CoreDNS and NodeLocal DNS forward, if any node would give them none
// or only themselves: those of the other nodes, or else closedPort. The node role's facts say what each node has.
// Only the roles that write the two configurations see this, so no node's own resolver changes.
func (h *host) upstreamNameServers() {
	const name = "upstream_dns_servers"
	var own jinja.Value = []jinja.Value{}
	if v := h.Definition(name); v != nil {
		own = h.copyOf(v)
	}
	h.set("spraycan_dns_facts", "{{ groups['k8s_cluster'] | map('extract', hostvars, ['ansible_local', 'spraycan'])"+
		" | select('mapping') | list }}")
	h.set("spraycan_known_dns", "{{ [spraycan_dns_facts | map(attribute='name_servers') | list,"+
		" nameservers | default([]), cloud_resolver | default([])]"+
		" | flatten | reject('in', spraycan_cluster_dns) | unique | list }}")
	const anyLacks = "spraycan_dns_facts | map(attribute='pod_name_servers')" +
		" | map('difference', spraycan_cluster_dns) | reject | list"
	// CoreDNS takes 15 at most.
	const fallback = "(spraycan_known_dns[:15] or ['" + closedPort + "'])"
	h.set(name, "{{ "+h.keep(name, own)+" or ("+fallback+" if "+inRole("kubernetes-apps")+
		" and "+anyLacks+" else []) }}")
}
