package overrides

import (
	"io/fs"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/sorted"
)

const noProxyTasks = "roles/network_facts/tasks/no_proxy.yml"

// splitNoProxy matches the line with which v2.30.0 makes no_proxy a list of its characters.
var splitNoProxy = regexp.MustCompile(`no_proxy: "\{\{ hostvars\.localhost\.no_proxy_prepare \| select \}\}"`)

// proxy keeps a proxy from standing between a node and the site.
func (h *host) proxy() {
	h.section = networkSection
	// Kubespray computes no_proxy only where it is not defined, and -e would define it for all.
	switch {
	case h.statesNoProxy:
		const local = "localhost,127.0.0.1,{{ groups['all'] | join(',') }}"
		h.set("no_proxy", "{{ "+h.withEndpoints("no_proxy", local)+" | join(',') }}")
	case h.userVariable("additional_no_proxy_list") != nil:
		h.set("additional_no_proxy_list", "{{ "+h.withEndpoints("additional_no_proxy_list", nil)+" | list }}")
		fallthrough
	default:
		h.set("additional_no_proxy", "{{ "+h.withEndpoints("additional_no_proxy", "")+" | join(',') }}")
		tasks, _ := fs.ReadFile(h.Tree, noProxyTasks) // Newer releases have no such file.
		if splitNoProxy.Match(tasks) {
			// This is undefined until kubespray has computed the text, so kubespray still computes it.
			h.set("no_proxy", "{{ hostvars.localhost.no_proxy_prepare }}")
		}
	}
	h.noProxyForHelm()
}

// withEndpoints returns an expression for the user's hosts in a variable, and then the endpoints'.
func (h *host) withEndpoints(name string, otherwise jinja.Value) string {
	var hosts []string
	for _, e := range h.All() {
		hosts = append(hosts, jinja.Repr(e.hostname()))
		if e.isIPv6() { // Python compares it in brackets, and Go and curl without.
			hosts = append(hosts, jinja.Repr("["+e.hostname()+"]"))
		}
	}
	if v := h.userVariable(name); v != nil {
		otherwise = h.copyOf(v)
	}
	return "[" + h.keep(name, otherwise) + ", " + strings.Join(sorted.Set(hosts), ", ") + "] | flatten | select"
}

// noProxyForHelm gives no_proxy back to the role helm-apps. Each play empties all proxy variables, and the
// roles that install a chart then set only the proxy again.
func (h *host) noProxyForHelm() {
	const name = "proxy_disable_env"
	v := h.Definition(name)
	if v == nil || len(h.report.Plan.Charts) == 0 {
		return
	}
	environment := h.dict(h.copyOf(v))
	for _, key := range []string{"no_proxy", "NO_PROXY"} {
		environment.Set(key, "{{ no_proxy | default('') if "+inRole("helm-apps")+" else '' }}")
	}
	h.set(name, environment)
}

// inRole returns a condition that holds in the tasks of a role, and of those below its directory.
func inRole(name string) string {
	return "'/roles/" + name + "/' in (role_path | default('')) ~ '/'"
}
