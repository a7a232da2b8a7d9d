package overrides

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/sorted"
)

const (
	hostsTemplate = "roles/container-engine/containerd/templates/hosts.toml.j2"
	// anyRegistry is the directory that containerd reads for a registry that has none.
	anyRegistry = "_default"
	// notFoundPath is a path at which a site answers 404, and asks for no login.
	notFoundPath = "/none"
	httpsPort    = ":443"
	// dockerHubServer is kubespray's default mirror of Docker Hub, whose own name serves no registry.
	dockerHubServer = "https://registry-1.docker.io"
)

// containerd has kubespray write a hosts.toml for each registry, which the kubelet, nerdctl and ctr all read.
func (h *host) containerd() {
	h.section = imagesSection
	// The TOML parser of containerd 1 refuses brackets in a table's name, and with them the whole hosts.toml.
	version, _ := h.Text("containerd_version") // The plan reports a version that cannot be read.
	if strings.HasPrefix(strings.TrimPrefix(version, "v"), "1.") {
		h.refuseIPv6("containerd "+version, h.ForImages()...)
	}
	own := map[string]*jinja.Dict{}
	inside := registriesOf(h.Lock.External)
	inside = append(inside, registriesOf(h.Lock.Replaces)...)
	prefixes := registriesOf(h.images)
	if h.MovedIn == nil {
		prefixes = append(prefixes, anyRegistry)
	}
	for _, raw := range h.userList("containerd_registries_mirrors") {
		entry := h.dict(raw)
		if prefix := h.address(entry, "prefix"); prefix != "" {
			own[prefix] = entry
			prefixes = append(prefixes, prefix)
		}
	}
	// A login is for a registry that the user means to reach. Only its name is read, and no template is kept.
	if v := h.userVariable("containerd_registry_auth"); v != nil {
		before := len(h.settings)
		for _, raw := range h.list(v.Value) {
			login := h.dict(raw)
			registry := h.optionalField(login, "registry")
			written, _ := login.Get("registry")
			h.noteRegistry(written, registry)
			if registry != "" && !h.isPublic(registry) && !h.hasImagesFrom(registryOf(registry)) {
				inside = append(inside, registryOf(registry))
			}
		}
		h.settings = h.settings[:before]
	}
	if h.Registry != nil {
		inside = append(inside, h.Registry.host())
	}
	entries := []jinja.Value{}
	for _, prefix := range withHTTPSPorts(append(prefixes, inside...)) {
		name := strings.TrimSuffix(prefix, httpsPort)
		isInside := slices.Contains(inside, prefix) || slices.Contains(inside, name) || h.keeps(prefix)
		entries = append(entries, h.hostsEntry(prefix, cmp.Or(own[prefix], own[name]), isInside))
	}
	h.set("containerd_registries_mirrors", entries)
	if h.sendsHeader {
		h.hideHostsLogin()
	}
	h.hostsFiles()
}

// withHTTPSPorts adds "<registry>:443" for each registry that has no port. nerdctl 2.0 to 2.2 looks for that
// first, and would take _default before it tried the registry's own name. Docker Hub is the exception.
func withHTTPSPorts(registries []string) []string {
	all := slices.Clone(registries)
	for _, registry := range registries {
		if registry != anyRegistry && registry != dockerHub && !strings.ContainsAny(registry, ":/") {
			all = append(all, registry+httpsPort)
		}
	}
	return sorted.Set(all)
}

// hostsFiles lets the node role render kubespray's template, as an upgrade pulls its images before it writes
// these files. The variable has a line for each registry: its directory, and its hosts.toml in base64.
func (h *host) hostsFiles() {
	template, err := fs.ReadFile(h.Tree, hostsTemplate)
	if err != nil {
		return // A tree without the template writes no such file.
	}
	h.set("spraycan_hosts_files", "{% for item in containerd_registries_mirrors %}{% set content %}"+string(template)+
		"{% endset %}{{ item.prefix }} {{ content | b64encode }}\n{% endfor %}")
}

// siteMirrors returns the places that have the bundle's images of a registry, if it has any.
func (h *host) siteMirrors(registry string) []jinja.Value {
	if !h.hasImagesFrom(registry) {
		return nil
	}
	return h.mirrorsAtSite(registry)
}

func (h *host) mirrorsAtSite(registry string) (mirrors []jinja.Value) {
	for _, e := range h.ForImages() {
		bundlePath := strings.TrimPrefix(h.ImagePrefix(e, h.bundleID()), e.host())
		mirror := hostsMirror(e.origin() + layout.RegistryRoot + bundlePath + sitePath(registry))
		mirror.Set("override_path", true)
		mirrors = append(mirrors, h.withLogin(mirror, e))
	}
	return mirrors
}

// hostsEntry returns a registry's entry, built on the user's own if there is one. The last that
// containerd tries is server, which is the registry itself unless it is set.
func (h *host) hostsEntry(prefix string, own *jinja.Dict, inside bool) *jinja.Dict {
	name := strings.TrimSuffix(prefix, httpsPort)
	mirrors := h.siteMirrors(prefix)
	if name != prefix {
		mirrors = append(mirrors, h.siteMirrors(name)...)
	}
	carried := len(mirrors) > 0
	entry := jinja.NewDict("prefix", text(prefix))
	isReplaced := slices.Contains(registriesOf(h.Lock.Replaces), name)
	if own != nil {
		entry = own.Clone()
		if name != prefix {
			entry.Set("prefix", text(prefix))
		}
		raw, _ := own.Get("mirrors")
		mirrors = append(mirrors, h.stillReachable(prefix, h.list(raw), "host")...)
	}
	switch {
	case name == dockerHub && own == nil && h.keeps(name):
		mirrors = append(mirrors, hostsMirror(dockerHubServer))
	case isReplaced && !carried:
		// The old mirror comes first for as long as it answers, as it may have other bytes under a name.
		if len(mirrors) == 0 {
			mirrors = append(mirrors, hostsMirror(cmp.Or(h.optionalField(entry, "server"), "https://"+name)))
		}
		mirrors = append(mirrors, h.mirrorsAtSite(name)...)
	}
	server := h.optionalField(entry, "server") // One that cannot be read is replaced.
	last := "https://" + name
	isPublished := h.Registry != nil && slices.Contains([]string{prefix, name}, h.Registry.host())
	if isPublished && len(mirrors) == 0 {
		mirror := hostsMirror(h.Registry.origin())
		if h.uses("docker") { // Then images go by this registry's names on every host.
			mirror = h.withLogin(mirror, *h.Registry)
		}
		mirrors = append(mirrors, mirror)
	}
	if site := h.Sites[0]; !inside {
		// kubespray writes no header for server, whose 401 would hide that an image is missing.
		last = site.URL
		if site.hasLogin() {
			last += notFoundPath
			if !carried {
				mirrors = append(mirrors, h.withLogin(hostsMirror(site.URL), site))
			}
		}
		if server == "" || h.isPublic(server) {
			entry.Set("server", last)
		}
		if h.fileLacks(hostsTemplate, "item.server") {
			// This template writes "https://<prefix>" as the server, into the directory <prefix>.
			// The URL ends at the "#", and the path goes on.
			entry.Set("prefix", text(site.host()+"#/../"+prefix))
		}
	}
	if len(mirrors) == 0 { // containerd 1.6 cannot read a file with no host.
		mirrors = append(mirrors, hostsMirror(last))
	}
	entry.Set("mirrors", mirrors)
	return entry
}

func hostsMirror(url string) *jinja.Dict {
	capabilities := jinja.Strings([]string{"pull", "resolve"})
	return jinja.NewDict("host", text(url), "capabilities", capabilities, "skip_verify", false)
}

// stillReachable drops those mirrors of a registry whose address, under key, is outside the gap.
func (h *host) stillReachable(registry string, mirrors []jinja.Value, key string) []jinja.Value {
	if h.keeps(registry) {
		return mirrors
	}
	return slices.DeleteFunc(mirrors, func(raw jinja.Value) bool {
		address, _ := h.field(h.dict(raw), key) // One that cannot be read is kept.
		return h.isPublic(address)
	})
}
