package overrides

import (
	"cmp"
	"io/fs"
	"maps"
	"slices"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

// crio makes the site each registry's location, which is the last that CRI-O tries. It has no entry
// for any other registry, so the public ones are listed even if the bundle has nothing from them.
func (h *host) crio() {
	h.section = imagesSection
	h.refuseIPv6("CRI-O", h.ForImages()...)
	entries := map[string]*jinja.Dict{}
	for _, registry := range append(registriesOf(h.images), publicRegistries()...) {
		entry := jinja.NewDict("prefix", registry, "unqualified", registry == dockerHub)
		switch {
		case h.isExternal(registry):
		case h.keeps(registry):
			entry.Set("location", registry)
			entries[registry] = h.keptCrioEntry(entry, registry)
		default:
			entries[registry] = h.crioAtSite(registry, entry)
			if places := h.crioPlaces(registry); len(places) > 1 {
				entries[registry].Set("mirrors", places[:len(places)-1])
			}
		}
	}
	// The longest prefix wins, so this lets an external path out of a registry that is redirected.
	for _, external := range h.Lock.External {
		if name := withoutScheme(external); entries[registryOf(name)] != nil {
			entries[name] = jinja.NewDict("prefix", text(name), "location", text(name), "unqualified", false)
		}
	}
	if first := h.ForImages()[0]; first.plainHTTP() {
		entries[first.host()] = jinja.NewDict("prefix", first.host(), "location", first.host(),
			"insecure", true, "unqualified", false)
	}
	for _, raw := range h.userList("crio_registries") {
		entry := h.dict(raw)
		location := h.address(entry, "location")
		prefix := cmp.Or(h.address(entry, "prefix"), location)
		entries[prefix] = h.ownCrioEntry(entry, prefix, location)
	}
	list := []jinja.Value{}
	for _, prefix := range slices.Sorted(maps.Keys(entries)) {
		list = append(list, entries[prefix])
	}
	h.set("crio_registries", list)
	h.crioLogins()
	h.crioFiles()
}

const crioTemplates = "roles/container-engine/cri-o/templates/"

// crioFiles lets the node role render kubespray's templates, so that a change of the site needs no deployment.
// The variable has a line for each file: its path below /etc, and its content in base64.
func (h *host) crioFiles() {
	registry, registryErr := fs.ReadFile(h.Tree, crioTemplates+"registry.conf.j2")
	logins, loginsErr := fs.ReadFile(h.Tree, crioTemplates+"config.json.j2")
	if registryErr != nil || loginsErr != nil {
		return // A tree without the templates writes no such files.
	}
	const name = "containers/registries.conf.d/10-{{ item.prefix | default(item.location) | regex_replace(':|/', '_') }}"
	// Without the dash in front, Ansible would take a block of JSON for a dict, and print that as Python does.
	line := func(path string, template []byte) string {
		return "{% set content %}-" + string(template) + "{% endset %}" + path + " {{ content[1:] | b64encode }}\n"
	}
	h.set("spraycan_crio_files", line("crio/config.json", logins)+
		"{% for item in crio_registries %}"+line(name+".conf", registry)+"{% endfor %}")
}

// crioAtSite makes the last endpoint an entry's location. Any others go among its mirrors.
func (g *generator) crioAtSite(prefix string, entry *jinja.Dict) *jinja.Dict {
	return g.crioAt(g.ForImages()[len(g.ForImages())-1], prefix, entry)
}

func (g *generator) crioAt(e Endpoint, prefix string, entry *jinja.Dict) *jinja.Dict {
	entry.Set("location", text(g.ImagePrefix(e, g.bundleID())+sitePath(prefix)))
	entry.Set("insecure", e.plainHTTP())
	return entry
}

// crioPlaces has each endpoint as a mirror.
func (g *generator) crioPlaces(prefix string) (mirrors []jinja.Value) {
	for _, e := range g.ForImages() {
		mirrors = append(mirrors, g.crioAt(e, prefix, jinja.NewDict()))
	}
	return mirrors
}

// ownCrioEntry puts the site before and after the user's mirrors and location.
func (h *host) ownCrioEntry(entry *jinja.Dict, prefix, location string) *jinja.Dict {
	if _, ok := entry.Get("unqualified"); !ok {
		entry.Set("unqualified", false)
	}
	if h.keeps(prefix) {
		return h.keptCrioEntry(entry, prefix)
	}
	carried := h.hasImagesFrom(prefix)
	if !carried && (!h.isPublic(location) || h.isExternal(prefix)) {
		return entry
	}
	raw, _ := entry.Get("mirrors")
	mirrors := h.stillReachable(prefix, h.list(raw), "location")
	blocked := h.optionalField(entry, "blocked")
	if location != "" && !h.isPublic(location) && blocked != "True" {
		insecure, _ := entry.Get("insecure")
		insecure = cmp.Or[jinja.Value](insecure, false)
		mirrors = append(mirrors, jinja.NewDict("location", text(location), "insecure", insecure))
	}
	if carried {
		entry.Set("blocked", false)
		if places := h.crioPlaces(prefix); len(mirrors) > 0 || len(places) > 1 {
			mirrors = append(places, mirrors...)
		}
	}
	entry.Set("prefix", text(prefix))
	entry.Set("mirrors", mirrors)
	return h.crioAtSite(prefix, entry)
}

// keptCrioEntry only puts the site before the mirrors and the location of a registry that is in use.
func (h *host) keptCrioEntry(entry *jinja.Dict, prefix string) *jinja.Dict {
	if h.hasImagesFrom(prefix) {
		raw, _ := entry.Get("mirrors")
		entry.Set("mirrors", append(h.crioPlaces(prefix), h.list(raw)...))
		entry.Set("blocked", false)
	}
	return entry
}
