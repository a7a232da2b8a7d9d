package overrides

import (
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/jinja"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/manifests"
)

func (g *generator) chartsURL() string { return g.bundleURL() + "/charts" }

// charts sends the roles that install a chart to the bundle's repository.
func (h *host) charts() {
	h.section = chartsSection
	for _, release := range h.report.Plan.Charts {
		if h.Lock.IsExternal(manifests.Need{Kind: manifests.KindChart, Ref: release.Ref()}) {
			continue
		}
		switch path.Base(release.Role) {
		case "cilium":
			h.cilium()
		case "custom_cni":
			h.helmRelease(release, "custom_cni_chart_repository", "custom_cni_chart_ref")
		case "kubelet-csr-approver":
			h.helmRelease(release, "kubelet_csr_approver_repository", "kubelet_csr_approver_chart_ref")
			h.approverImage(release)
		}
	}
}

func (h *host) helmRelease(release kubespray.Release, repository, chartRef string) {
	h.set(repository+"_url", h.chartsURL())
	if release.IsOCI() { // The role adds a classic repository in any case.
		h.set(repository+"_name", "spraycan")
		h.set(chartRef, text("spraycan/"+release.Name))
	}
}

// approverImage renames the chart's one image for Docker.
func (h *host) approverImage(release kubespray.Release) {
	const name = "kubelet_csr_approver_values"
	images := h.imagesOf(release)
	if !h.uses("docker") || len(images) != 1 {
		return
	}
	var own jinja.Value = jinja.NewDict()
	if v := h.stated(name); v != nil {
		own = h.copyOf(v)
	}
	renamed := jinja.NewDict("image", jinja.NewDict("repository", h.imageOnSite(images[0])))
	h.set(name, "{{ "+h.keep(name, own)+" | combine("+jinja.Repr(renamed)+", recursive=True) }}")
}

const ciliumTasks = "roles/network_plugin/cilium/tasks/apply.yml"

var ciliumAction = regexp.MustCompile(`(?m)^\s*cilium_action: "(.*)"\s*$`)

// cilium adds a flag for Cilium's CLI, where the last one wins.
func (h *host) cilium() {
	const flags = "cilium_install_extra_flags"
	flag := "--repository " + h.chartsURL()
	if h.roles[flags] != "" {
		if v := h.stated(flags); v != nil {
			flag = "{{ " + h.keep(flags, h.copyOf(v)) + " | default('', true) }} " + flag
		}
		h.set(flags, flag)
		return
	}
	// A release with no variable for flags has one for the subcommand, and -e beats its set_fact.
	tasks, err := fs.ReadFile(h.Tree, ciliumTasks)
	action := "install"
	if match := ciliumAction.FindSubmatch(tasks); match != nil {
		action = string(match[1])
	} else if err == nil {
		h.patch(ciliumTasks, "to send Cilium's CLI to the site", func(content string) string {
			return strings.ReplaceAll(content, "/cilium install ", "/cilium {{ cilium_action }} ")
		})
	}
	h.set("cilium_action", action+" "+flag)
}
