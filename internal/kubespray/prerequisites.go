package kubespray

// Prerequisites are what kubespray takes for granted on a host, and what no bundle brings.
type Prerequisites struct {
	// Modules are kernel modules that have to be built in or loadable.
	Modules []KernelModule
	// Ports are those on which the cluster's programs listen there.
	Ports []Port
	// ServiceRange is set if the host needs a route to the cluster's services. The kernel looks
	// for a route before kube-proxy's rules see a packet; only IPVS makes the addresses local.
	ServiceRange string
	// Subscription names the variable that has kubespray register a RHEL host.
	Subscription string
	// Rsync names the variable that has kubespray copy downloads through the site's host, with rsync.
	Rsync string
}

// KernelModule is a module's name, with what needs it.
type KernelModule struct{ Name, Why string }

// Port is a TCP port, with the variable that sets it.
type Port struct{ Number, Variable string }

const (
	inCluster = "'k8s_cluster' in group_names"
	// hasKubeProxy is false for a tree that installs no Kubernetes.
	hasKubeProxy = inCluster + " and kube_proxy_mode is defined and kube_proxy_deployed | default(true)"
)

// BridgeModule lets kube-proxy's rules see the traffic of bridges.
const BridgeModule = "br_netfilter"

var moduleRules = []struct{ when, names, why string }{
	{hasKubeProxy, BridgeModule, "kube-proxy"},
	{inCluster + " and kube_proxy_mode == 'ipvs'",
		"{{ kube_proxy_ipvs_modules | default(['ip_vs', 'ip_vs_rr', 'ip_vs_wrr', 'ip_vs_sh']) }}",
		"kube_proxy_mode ipvs"},
	{inCluster + " and kube_proxy_mode == 'nftables'", "nf_tables", "kube_proxy_mode nftables"},
	{inCluster + " and enable_nodelocaldns", "dummy", "enable_nodelocaldns"},
}

var portRules = []struct{ when, variable string }{
	{onControlPlane, "kube_apiserver_port"},
	{runsBalancer + " and loadbalancer_apiserver_localhost", "loadbalancer_apiserver_port"},
	{runsBalancer + " and loadbalancer_apiserver_localhost and loadbalancer_apiserver_port is undefined",
		"kube_apiserver_port"},
	{runsBalancer + " and loadbalancer_apiserver_localhost", "loadbalancer_apiserver_healthcheck_port"},
	{inCluster, "kubelet_healthz_port"},
	{inCluster, "kube_read_only_port"},
	{inCluster + " and enable_nodelocaldns", "nodelocaldns_health_port"},
	{inCluster + " and enable_nodelocaldns", "nodelocaldns_prometheus_port"},
	{"'etcd' in group_names", "etcd_metrics_port"},
}

// Prerequisites returns those of each host, by its name. What only Ansible can evaluate is left out.
func (c *Cluster) Prerequisites() map[string]Prerequisites {
	results, _ := Each(c, func(t *Target) (Prerequisites, error) { return t.prerequisites(), nil }) // None fails.
	hosts := map[string]Prerequisites{}
	for _, result := range results {
		for _, host := range result.Hosts {
			hosts[host] = result.Value
		}
	}
	return hosts
}

func (t *Target) prerequisites() Prerequisites {
	var p Prerequisites
	if inRoles, err := t.InRole("kubernetes-apps/ansible", "kubernetes/node"); err == nil {
		t = inRoles
	}
	for _, rule := range moduleRules {
		names, _ := t.Render(rule.names)
		if !t.surelyHolds(rule.when) {
			continue
		}
		for _, name := range texts(names) {
			p.Modules = append(p.Modules, KernelModule{name, rule.why})
		}
	}
	for _, rule := range portRules {
		number, err := t.Text(rule.variable)
		if err == nil && t.surelyHolds(t.withDefaultBindAddress(rule.when)) {
			p.Ports = append(p.Ports, Port{number, rule.variable})
		}
	}
	p.ServiceRange = t.routedServiceRange()
	for _, name := range []string{"rh_subscription_username", "rh_subscription_org_id"} {
		if t.Definition(name) != nil {
			p.Subscription = name
		}
	}
	// The overrides switch it off together with download_localhost.
	if t.surelyHolds("download_run_once and not download_localhost | default(false)") {
		p.Rsync = "download_run_once"
	}
	return p
}

// surelyHolds reports whether a condition can be evaluated, and holds.
func (t *Target) surelyHolds(condition string) bool {
	holds, err := t.Holds(condition)
	return holds && err == nil
}

func (t *Target) routedServiceRange() string {
	if !t.surelyHolds(hasKubeProxy + " and kube_proxy_mode != 'ipvs'") {
		return ""
	}
	variable := "kube_service_addresses"
	if t.surelyHolds("not ipv4_stack") {
		variable += "_ipv6"
	}
	services, err := t.Text(variable)
	if err != nil {
		return ""
	}
	return services
}
