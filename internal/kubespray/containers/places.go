package containers

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/manifests"
)

// Place says where a name or an address belongs.
type Place int

const (
	// Outside is beyond the air gap, for all that the inventory and the spec say.
	Outside Place = iota
	// InCluster is a service or a pod, which a node looks for elsewhere until the cluster's network is up.
	InCluster
	// OwnNetwork is inside the user's air gap, and absent from the sandbox.
	OwnNetwork
	// ReplacedMirror is inside the air gap until the site takes its place.
	ReplacedMirror
)

var (
	// clusterVariables name the cluster's own ranges and domains.
	clusterVariables = []string{"kube_service_addresses", "kube_pods_subnet", "nodelocaldns_ip", "dns_domain"}
	// serverVariables name servers that real nodes can reach, with the keys under which they do so.
	serverVariables = map[string][]string{
		"ansible_host": nil, "ansible_ssh_host": nil, "apiserver_loadbalancer_domain_name": nil,
		"loadbalancer_apiserver": nil, "supplementary_addresses_in_ssl_keys": nil, "dns_etchosts": nil,
		"upstream_dns_servers": nil, "nameservers": nil, "cloud_resolver": nil, "searchdomains": nil,
		"coredns_external_zones": {"zones", "nameservers"}, "nodelocaldns_external_zones": {"zones", "nameservers"},
		"ntp_servers": nil, "http_proxy": nil, "https_proxy": nil, "no_proxy": nil, "additional_no_proxy": nil,
		"additional_no_proxy_list": nil, "containerd_registry_auth": {"registry"}, "crio_registry_auth": {"registry"},
		"containerd_registries_mirrors": {"mirrors", "host"}, "docker_insecure_registries": nil,
		"crio_insecure_registries": nil, "kube_oidc_url": nil, "kube_webhook_token_auth_url": nil,
		"kube_webhook_authorization_url": nil, "audit_webhook_server_url": nil, "external_openstack_auth_url": nil,
		"external_vsphere_vcenter_ip": nil,
	}
	// publicDomains have logins and mirrors in many inventories, and are inside no air gap.
	publicDomains = []string{"docker.io", "gcr.io", "ghcr.io", "k8s.io", "quay.io", "nvcr.io", "ecr.aws"}

	hostOrRange = regexp.MustCompile(`\d+(\.\d+){3}(/\d+)?|[a-z0-9-]+(\.[a-z0-9-]+)+`)
	addressLike = regexp.MustCompile(`\d+(\.\d+){3}`)
)

// area is a set of address ranges and domains.
type area struct {
	ranges  []netip.Prefix
	domains []string
}

// add adds the names, addresses and ranges in a text.
func (a *area) add(text string) {
	for _, found := range hostOrRange.FindAllString(strings.ToLower(text), -1) {
		if address, err := netip.ParseAddr(found); err == nil {
			a.ranges = append(a.ranges, netip.PrefixFrom(address, address.BitLen()))
		} else if prefix, err := netip.ParsePrefix(found); err == nil {
			a.ranges = append(a.ranges, prefix)
		} else {
			a.domains = append(a.domains, found)
		}
	}
}

func (a *area) has(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return slices.ContainsFunc(a.ranges, func(r netip.Prefix) bool { return r.Contains(address) })
	}
	return slices.ContainsFunc(a.domains, func(domain string) bool { return isUnder(host, domain) })
}

func isUnder(name, domain string) bool { return name == domain || strings.HasSuffix(name, "."+domain) }

// Places knows what an inventory and a spec say is inside the air gap.
type Places struct{ cluster, external, replaced, own area }

// ReadPlaces takes a cluster, and its spec's policy.
func ReadPlaces(cluster *kubespray.Cluster, policy manifests.Policy) *Places {
	p := &Places{cluster: area{domains: []string{"svc"}}}
	for _, name := range clusterVariables {
		value, _ := cluster.FirstTarget().Text(name) // Without it the cluster has no such range.
		p.cluster.add(value)
	}
	for name, values := range cluster.Stated() {
		keys, namesServers := serverVariables[name]
		for _, value := range values {
			p.addPrivateAddresses(jinja.Repr(value))
			if namesServers {
				p.own.add(strings.Join(texts(value, keys), " "))
			}
		}
	}
	p.own.domains = slices.DeleteFunc(p.own.domains, (&area{domains: publicDomains}).has)
	p.own.add(strings.Join(cluster.AllHosts(), " "))
	p.external.addHostsOf(policy.External)
	p.replaced.addHostsOf(policy.Replaces)
	return p
}

// addHostsOf adds the hosts of locations, which may have a port and a path.
func (a *area) addHostsOf(locations []string) {
	for _, location := range locations {
		host, _, _ := strings.Cut(location, "/")
		a.add(host)
	}
}

// addPrivateAddresses adds those that any variable has, such as a BGP peer's or a file server's.
func (p *Places) addPrivateAddresses(text string) {
	for _, found := range addressLike.FindAllString(text, -1) {
		if address, err := netip.ParseAddr(found); err == nil && address.IsPrivate() {
			p.own.add(found)
		}
	}
}

// texts returns the strings in a value. With keys, it looks only under those.
func texts(value jinja.Value, keys []string) (found []string) {
	if dict, isDict := value.(*jinja.Dict); isDict {
		for key, item := range dict.All() {
			if keys == nil || slices.Contains(keys, jinja.Str(key)) {
				found = append(found, texts(item, keys)...)
			}
		}
		return found
	}
	items, isList := jinja.AsList(value)
	if !isList {
		return []string{jinja.Str(value)}
	}
	for _, item := range items {
		found = append(found, texts(item, keys)...)
	}
	return found
}

// Of returns the place of a name or an address.
func (p *Places) Of(host string) Place {
	address, _ := netip.ParseAddr(host) // A name is neither multicast nor link-local.
	switch {
	case p.cluster.has(host) || address.IsMulticast():
		return InCluster
	case p.external.has(host):
		return OwnNetwork
	case p.replaced.has(host):
		return ReplacedMirror
	case p.own.has(host) || address.IsLinkLocalUnicast():
		return OwnNetwork
	}
	return Outside
}
