package overrides

import (
	"maps"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/manifests"
)

// rpmKeyFile is where the node role puts the keys if dnf has mirrors, as dnf needs every gpgkey to answer.
const rpmKeyFile = "file:///etc/pki/rpm-gpg/spraycan.asc"

// hasPackages reports whether the bundle has OS packages of a kind.
func (g *generator) hasPackages(packaging platform.Packaging) bool {
	return slices.ContainsFunc(g.packaged, func(node manifests.Node) bool { return node.Packaging() == packaging })
}

// forDnf leaves out the mirrors with another login than the first's, as a repository has only one.
func (g *generator) forDnf() []Endpoint {
	all := g.ForPackages()
	hasOtherLogin := func(e Endpoint) bool { return e.User != all[0].User || e.Password != all[0].Password }
	return slices.DeleteFunc(slices.Clone(all), hasOtherLogin)
}

// clients tells the node role which programs use which endpoint. For one open site its default says that.
func (h *host) clients() {
	all := h.All()
	if len(all) == 1 && !all[0].hasLogin() {
		return
	}
	var entries []jinja.Value
	for _, e := range all {
		uses := h.usersOf(e)
		entry := jinja.NewDict("url", text(e.URL), "ca", text(e.CA), "uses", jinja.Strings(uses))
		if e.hasLogin() && len(uses) > 0 {
			entry.Set("login_file", text(e.LoginFile))
		}
		entries = append(entries, entry)
	}
	h.set("spraycan_endpoints", entries)
	if len(h.forDnf()) > 1 && len(h.RPMKeys) > 0 {
		keys := jinja.NewDict()
		for _, system := range slices.Sorted(maps.Keys(h.RPMKeys)) {
			keys.Set(system, text(h.RPMKeys[system]))
		}
		h.set("spraycan_rpm_keys", keys)
	}
}

// usersOf names the programs on a node that fetch from an endpoint.
func (h *host) usersOf(e Endpoint) (uses []string) {
	if slices.Contains(h.ForPackages(), e) && h.hasPackages(platform.Apt) {
		uses = append(uses, "apt")
		if strings.Contains(e.Password, " ") && !slices.Contains(h.Sites, e) { // A site takes %20 for it.
			h.refuseLogin(e, "apt cannot send a password with a space; choose another")
		}
	}
	if slices.Contains(h.ForPackages(), e) && h.hasPackages(platform.RPM) {
		if slices.Contains(h.forDnf(), e) {
			uses = append(uses, "dnf")
		} else {
			h.warnf("dnf has one login for all mirrors, so it does not use %s; give that the login of %s",
				e, h.ForPackages()[0])
		}
	}
	if e.hasLogin() && e == h.ForImages()[0] && h.uses("docker") {
		uses = append(uses, "docker")
	}
	if e.hasLogin() && e == h.forChartImages() && h.chartsAreImages() && len(h.report.Plan.Charts) > 0 {
		uses = append(uses, "helm")
	}
	return uses
}
