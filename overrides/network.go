package overrides

import (
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/sorted"
)

// network keeps proxies and public name servers from standing between a node and the site.
func (h *host) network() {
	h.section = networkSection
	var hosts []string
	for _, e := range h.All() {
		hosts = append(hosts, jinja.Repr(e.hostname()))
	}
	extend := func(name string, otherwise jinja.Value) string {
		if v := h.userVariable(name); v != nil {
			otherwise = h.copyOf(v)
		}
		return "[" + h.keep(name, otherwise) + ", " + strings.Join(sorted.Set(hosts), ", ") + "] | flatten | select"
	}
	// Kubespray computes no_proxy only where it is not defined, and -e would define it for all.
	switch {
	case h.statesNoProxy:
		const local = "localhost,127.0.0.1,{{ groups['all'] | join(',') }}"
		h.set("no_proxy", "{{ "+extend("no_proxy", local)+" | join(',') }}")
	case h.userVariable("additional_no_proxy_list") != nil:
		h.set("additional_no_proxy_list", "{{ "+extend("additional_no_proxy_list", nil)+" | list }}")
		fallthrough
	default:
		h.set("additional_no_proxy", "{{ "+extend("additional_no_proxy", "")+" | join(',') }}")
	}
	// Simply true would take the name servers away from a node that has some.
	const name = "disable_host_nameservers"
	none := "configured_nameservers | default([]) | length == 0"
	if v := h.userVariable(name); v != nil {
		none += " or " + h.keep(name, h.copyOf(v)) + " | bool"
	}
	h.set(name, "{{ "+none+" }}")
}
