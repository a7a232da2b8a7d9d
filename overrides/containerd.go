package overrides

import (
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
)

// containerd has kubespray write a hosts.toml for each registry, which the kubelet, nerdctl and ctr all read.
func (h *host) containerd() {
	h.section = imagesSection
	own := map[string]*jinja.Dict{}
	inside := registriesOf(h.Lock.External)
	prefixes := append(registriesOf(h.images), anyRegistry)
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
	for _, prefix := range sorted.Set(append(prefixes, inside...)) {
		entries = append(entries, h.hostsEntry(prefix, own[prefix], slices.Contains(inside, prefix)))
	}
	h.set("containerd_registries_mirrors", entries)
	if h.sendsHeader {
		h.hideHostsLogin()
	}
}

// hostsEntry returns a registry's entry, built on the user's own if there is one. The last that
// containerd tries is server, which is the registry itself unless it is set.
func (h *host) hostsEntry(prefix string, own *jinja.Dict, inside bool) *jinja.Dict {
	entry := jinja.NewDict("prefix", text(prefix))
	var mirrors []jinja.Value
	if h.hasImagesFrom(prefix) {
		for _, e := range h.ForImages() {
			bundlePath := strings.TrimPrefix(h.ImagePrefix(e, h.bundleID()), e.host())
			mirror := hostsMirror(e.origin() + layout.RegistryRoot + bundlePath + sitePath(prefix))
			mirror.Set("override_path", true)
			mirrors = append(mirrors, h.withLogin(mirror, e))
		}
	}
	if own != nil {
		entry = own
		raw, _ := own.Get("mirrors")
		mirrors = append(mirrors, h.withoutPublic(h.list(raw), "host")...)
	}
	server := h.optionalField(entry, "server") // One that cannot be read is replaced.
	last := "https://" + prefix
	if h.Registry != nil && prefix == h.Registry.host() && len(mirrors) == 0 {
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
			if !h.hasImagesFrom(prefix) {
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

// withoutPublic drops the mirrors whose address, under key, is outside the gap.
func (h *host) withoutPublic(mirrors []jinja.Value, key string) []jinja.Value {
	return slices.DeleteFunc(mirrors, func(raw jinja.Value) bool {
		address, _ := h.field(h.dict(raw), key) // One that cannot be read is kept.
		return h.isPublic(address)
	})
}
