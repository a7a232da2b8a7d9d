package overrides

import (
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/manifests"
)

// chartsAreImages holds where the repository of charts asks for a login. Ansible would put that on
// helm's command line, and Cilium's CLI takes none, but both read a registry's from a file.
func (g *generator) chartsAreImages() bool { return g.ForFiles().hasLogin() }

// chartOnSite returns a chart as nodes ask for it.
func (g *generator) chartOnSite(chart manifests.Chart) manifests.Chart {
	if !g.chartsAreImages() {
		repo := g.bundleURL(g.ForFiles()) + "/" + layout.ChartsDir
		return manifests.Chart{Repo: repo, Name: chart.Name, Version: chart.Version}
	}
	name := g.imageOnSite(chart.Repository())
	if repository, moved := strings.CutPrefix(name, g.imagePrefix()); moved {
		name = g.ImagePrefix(g.forChartImages(), g.bundleID()) + repository
	}
	return manifests.Chart{Repo: "oci://" + path.Dir(name), Name: path.Base(name), Version: chart.Version}
}

// charts sends the roles that install a chart to the bundle's repository.
func (h *host) charts() {
	h.section = chartsSection
	for _, release := range h.report.Plan.Charts {
		if h.isExternalChart(release) {
			addsRepository := !isCilium(release) && !release.IsOCI()
			if h.chartsAreImages() && addsRepository && h.ownHelmReleases() > 0 {
				h.refuseLogin(h.ForFiles(), "then helm cannot also add the external repository of "+release.Name+
					"; carry that chart too")
			}
			continue
		}
		if h.chartsAreImages() && h.forChartImages().plainHTTP() {
			h.refuseLogin(h.ForFiles(), "the chart "+release.Name+" then has to come from a registry with TLS, "+
				"which "+h.forChartImages().URL+" lacks")
		}
		h.renameChartImages(release)
		switch path.Base(release.Role) {
		case "cilium":
			h.cilium(h.chartOnSite(release.Chart))
		case "custom_cni":
			h.helmRelease(release, "custom_cni_chart_repository", "custom_cni_chart_ref")
		case "kubelet-csr-approver":
			h.helmRelease(release, "kubelet_csr_approver_repository", "kubelet_csr_approver_chart_ref")
		}
	}
}

// isCilium reports whether Cilium's CLI installs a release. helm installs all others.
func isCilium(release kubespray.Release) bool { return path.Base(release.Role) == "cilium" }

func (g *generator) isExternalChart(release kubespray.Release) bool {
	return g.Lock.IsExternal(manifests.Need{Kind: manifests.KindChart, Ref: release.Ref()})
}

// ownHelmReleases counts the bundle's charts that the role helm-apps installs.
func (g *generator) ownHelmReleases() (count int) {
	for _, release := range g.report.Plan.Charts {
		if !isCilium(release) && !g.isExternalChart(release) {
			count++
		}
	}
	return count
}

func (h *host) helmRelease(release kubespray.Release, repository, chartRef string) {
	onSite := h.chartOnSite(release.Chart)
	if onSite.IsOCI() {
		h.set(chartRef, text(onSite.Repo+"/"+onSite.Name))
		h.set("repositories", []jinja.Value{}) // This is what helm-apps would add first.
		return
	}
	h.set(repository+"_url", onSite.Repo)
	if release.IsOCI() { // The role adds a classic repository in any case.
		h.set(repository+"_name", "spraycan")
		h.set(chartRef, text("spraycan/"+release.Name))
	}
}

const ciliumTasks = "roles/network_plugin/cilium/tasks/apply.yml"

var ciliumAction = regexp.MustCompile(`(?m)^\s*cilium_action: "(.*)"\s*$`)

// cilium adds a flag for Cilium's CLI, where the last one wins.
func (h *host) cilium(chart manifests.Chart) {
	const flags = "cilium_install_extra_flags"
	flag := "--repository " + chart.Repo
	if chart.IsOCI() {
		flag += "/" + chart.Name
	}
	if h.roles[flags] != "" {
		if v := h.userVariable(flags); v != nil {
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
