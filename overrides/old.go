package overrides

import (
	"io/fs"
	"regexp"
	"slices"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
)

// oldRelease covers what releases with groups such as kube-master expect of the internet.
func (h *host) oldRelease() {
	h.section = oldSection
	h.set("helm_skip_refresh", true)
	if h.userVariable("docker_dns_servers_strict") == nil {
		h.set("docker_dns_servers_strict", false)
	}
	if len(h.packaged) == 0 {
		h.skipCacheRefresh()
		return
	}
	if h.uses("docker") {
		h.dockerVersionTable()
	}
	if h.hasPackages(platform.RPM) {
		// These are written as enabled whatever the runtime's version, so they have to answer.
		h.rpmRepositories("dockerproject_rh", "extras_rh", "crio_rhel")
	}
}

// dockerVersionTable replaces the role's table of pins with the engine that the bundle has for each system.
func (h *host) dockerVersionTable() {
	pins := jinja.NewDict()
	for _, node := range h.packaged {
		var carried []string
		for _, a := range h.Lock.Artifacts {
			forSystem := func(n manifests.Node) bool {
				return n.OS == node.OS && slices.Contains(a.Platforms, n.Platform())
			}
			if a.Name == "docker-ce" && slices.ContainsFunc(h.packaged, forSystem) {
				carried = append(carried, node.Packaging().Request(a.Name, a.Version))
			}
		}
		carried = sorted.Set(carried)
		if len(carried) != 1 {
			return // Only the table can choose.
		}
		pins.Set(node.OS, text(carried[0]))
	}
	h.system()
	h.set("spraycan_docker_pins", pins)
	h.set("docker_versioned_pkg", "{{ {(docker_version | string): spraycan_docker_pins[spraycan_system]} }}")
}

const packageTasks = "roles/kubernetes/preinstall/tasks/0070-system-packages.yml"

var (
	refreshTask     = regexp.MustCompile(`(?m)^  (apt|yum):\n    update_cache: (yes|true)\n(    .*\n)*`)
	refreshArgument = regexp.MustCompile(`(?m)^(    update_cache:) "\{\{ omit if .*$`)
	anyRefresh      = regexp.MustCompile(`(?m)^\s+update_cache: *([yYtT"']).*$`)
)

// skipCacheRefresh patches out the refresh of package lists, as no variable does that.
// It is for nodes that have their packages already, and sources that do not answer.
func (h *host) skipCacheRefresh() {
	on, err := h.Holds("spraycan_update_cache | default(false) | bool")
	h.fail(err)
	if on {
		return
	}
	for _, file := range []string{packageTasks, "roles/container-engine/docker/tasks/main.yml", containerdTasks} {
		if content, _ := fs.ReadFile(h.Tree, file); !anyRefresh.Match(content) { // The release may lack the file.
			continue
		}
		h.patch(file, "not to refresh package lists, as the bundle has no OS packages", func(content string) string {
			const noTask = "  debug:\n    msg: The package lists are left as they are.\n"
			patched := refreshTask.ReplaceAllString(content, noTask)
			patched = refreshArgument.ReplaceAllString(patched, "$1 false")
			if anyRefresh.MatchString(patched) {
				return content
			}
			return patched
		})
	}
}
