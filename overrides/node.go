package overrides

import (
	"net/netip"
	"slices"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
)

// packagedNodes returns the nodes of the spec for which the bundle has OS packages.
func packagedNodes(lock *manifests.Lock) []manifests.Node {
	return slices.DeleteFunc(slices.Clone(lock.Nodes), func(node manifests.Node) bool {
		return !slices.ContainsFunc(lock.Artifacts, func(a manifests.Artifact) bool {
			return a.Kind == manifests.KindPackage && slices.Contains(a.Platforms, node.Platform())
		})
	})
}

// nodeRole sets the variables of the role spraycan_node.
func (h *host) nodeRole() {
	h.section = nodeSection
	var platforms []string
	for _, node := range h.packaged {
		platforms = append(platforms, node.Platform())
	}
	h.set("spraycan_bundle_url", h.bundleURL(h.ForPackages()[0]))
	h.set("spraycan_ca", text(h.ForPackages()[0].CA))
	h.set("spraycan_platforms", jinja.Strings(sorted.Set(platforms)))
	h.set("spraycan_apt_key", text(string(h.AptKey)))
	h.clients()
	h.podRanges()
}

// podRanges names the ranges in which kube-router's routes outlive kubespray's reset.
func (h *host) podRanges() {
	if plugin, _ := h.Text("kube_network_plugin"); plugin != "kube-router" { // The plan reports a failure.
		return
	}
	var ranges []string
	for _, name := range []string{"kube_pods_subnet", "kube_pods_subnet_ipv6"} {
		value, _ := h.Text(name) // One that cannot be evaluated here keeps its routes.
		if _, err := netip.ParsePrefix(value); err == nil {
			ranges = append(ranges, value)
		}
	}
	h.set("spraycan_pod_ranges", jinja.Strings(ranges))
}
