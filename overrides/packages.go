package overrides

import (
	"io/fs"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/platform"
)

// packages keeps kubespray from adding public repositories.
func (h *host) packages() {
	h.section = packagesSection
	for _, name := range []string{"epel_enabled", "openeuler_metalink_enabled", "use_oracle_public_repo"} {
		h.set(name, false)
	}
	// Off, this also disables the repositories of a Satellite inside the gap, so the user has the last word.
	if h.hasPackages(platform.RPM) || h.userVariable("rhel_enable_repos") == nil {
		h.set("rhel_enable_repos", false)
	}
	if !h.uses("docker") {
		return
	}
	if len(h.packaged) == 0 && h.installsDockerFromUpstream() {
		h.gaps.Add(gap.Gap{
			ID:   "docker-repository",
			What: "kubespray would install Docker from download.docker.com, as the bundle has no OS packages",
			Fix: "give the spec's nodes an os, or point docker_ubuntu_repo_base_url (or debian, rh, fedora) " +
				"and its _gpgkey at a mirror inside the gap",
		})
	}
	if h.hasPackages(platform.Apt) {
		// The node role's source has Docker's packages, and its key is in place.
		h.noAptRepository("docker")
		if h.roles["dockerproject_repo_info"] != "" {
			h.noAptRepository("dockerproject")
		}
	}
	if h.hasPackages(platform.RPM) {
		h.rpmRepositories("docker_rh", "docker_fedora")
	}
}

// installsDockerFromUpstream holds if the tree adds Docker's repository, and the user has moved it for no distribution.
func (h *host) installsDockerFromUpstream() bool {
	adds := false
	for _, family := range []string{"debian", "ubuntu", "rh", "fedora"} {
		name := "docker_" + family + "_repo_base_url"
		if v := h.userVariable(name); v != nil && !strings.Contains(jinja.Str(v.Value), "//download.docker.com") {
			return false
		}
		adds = adds || h.roles[name] != ""
	}
	return adds
}

func (h *host) noAptRepository(name string) {
	// Old releases name the modules here, also for an empty list.
	h.set(name+"_repo_info", jinja.NewDict("pkg_repo", "apt_repository", "repos", []jinja.Value{}))
	keyURL := h.bundleURL(h.ForPackages()[0]) + "/" + layout.AptKey
	h.set(name+"_repo_key_info", jinja.NewDict("pkg_key", "apt_key", "url", keyURL, "repo_keys", []jinja.Value{}))
}

// system defines spraycan_system, the OS of the spec that a host runs.
func (h *host) system() {
	systems := jinja.NewDict()
	for _, node := range h.packaged {
		system := node.System()
		systems.Set(strings.ToLower(system.AnsibleName)+"-"+system.Version, node.OS)
	}
	const distribution = "(ansible_facts.distribution | lower) ~ '-' ~ ansible_facts.distribution_"
	h.set("spraycan_systems", systems)
	h.set("spraycan_system", "{{ spraycan_systems.get("+distribution+"version)"+
		" or spraycan_systems["+distribution+"major_version] }}")
}

// rpmRepositories points repositories that kubespray writes at the bundle's one for the host's OS.
func (h *host) rpmRepositories(names ...string) {
	h.system()
	var urls []string
	for _, e := range h.forDnf() {
		urls = append(urls, h.bundleURL(e)+"/"+layout.RPMRepository("{{ spraycan_system }}")+"/")
	}
	base := strings.Join(urls, " ")
	key := urls[0] + layout.VendorKeysFile
	if len(urls) > 1 {
		key = rpmKeyFile
	}
	if h.forDnf()[0].hasLogin() { // kubespray's file is for all to read, so it only names the node role's variables.
		base += "\nusername=$spraycan_user\npassword=$spraycan_password"
	}
	for _, name := range names {
		h.set(name+"_repo_base_url", base)
		h.set(name+"_repo_gpgkey", key)
	}
	if h.Definition("http_proxy") != nil {
		h.bypassProxyInRepositories()
	}
}

var repositoryProxy = regexp.MustCompile(`proxy=\{\{ *http_proxy *\}\}`)

// bypassProxyInRepositories keeps kubespray from writing http_proxy into the dnf repositories that now are the site's.
func (h *host) bypassProxyInRepositories() {
	files, _ := fs.Glob(h.Tree, "roles/container-engine/docker/templates/*.repo.j2") // The pattern is valid.
	for _, file := range files {
		content, _ := fs.ReadFile(h.Tree, file) // Ansible reports one that cannot be read.
		if repositoryProxy.Match(content) {
			h.patch(file, "to let dnf reach the site past the proxy", func(content string) string {
				return repositoryProxy.ReplaceAllString(content, "proxy=_none_")
			})
		}
	}
}
