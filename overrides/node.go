package overrides

import (
	"net/netip"
	"slices"
	"strings"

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

// withUnsignedRPMs returns each OS that has a repository of the user's own unsigned files.
func withUnsignedRPMs(lock *manifests.Lock) (systems []string) {
	for artifact := range lock.All(manifests.KindPackage) {
		if strings.HasPrefix(artifact.Ref, manifests.UnsignedPrefix) && len(artifact.Platforms) > 0 {
			system, _, _ := strings.Cut(artifact.Platforms[0], "/")
			systems = sorted.Set(append(systems, system))
		}
	}
	return systems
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
	if systems := withUnsignedRPMs(h.Lock); systems != nil {
		h.set("spraycan_unsigned_rpms", jinja.Strings(systems))
	}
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
