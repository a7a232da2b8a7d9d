package manifests

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Setting is something other than an artifact that differs between two locks. Its Name follows the
// spec: "kubespray", "vars.kube_version", "addons.multus". A side that lacks it is empty.
type Setting struct {
	Name string `json:"name"`
	Old  string `json:"old,omitempty"`
	New  string `json:"new,omitempty"`
}

func compareSettings(old, next *Lock) []Setting {
	before, after := old.settings(), next.settings()
	if a, b := old.addonNames(), next.addonNames(); slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b))) {
		before["addons"], after["addons"] = strings.Join(a, ", "), strings.Join(b, ", ") // their order
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	settings := []Setting{}
	for _, name := range slices.Compact(names) {
		if before[name] != after[name] {
			settings = append(settings, Setting{name, before[name], after[name]})
		}
	}
	return settings
}

func (l *Lock) addonNames() (names []string) {
	for _, addon := range l.Addons {
		names = append(names, addon.Name)
	}
	return names
}

func (l *Lock) settings() map[string]string {
	settings := map[string]string{"name": l.Name, "kubespray": l.Kubespray, "site.arch": l.Site.Arch, "controller.python": l.Python}
	add := func(name, value string) {
		if settings[name] != "" {
			value = settings[name] + ", " + value
		}
		settings[name] = value
	}
	for _, version := range l.KubeVersions() {
		add("kubernetes", version)
	}
	for _, node := range l.Nodes {
		add("nodes", strings.TrimPrefix(node.Platform(), "/"))
	}
	for _, addon := range l.Addons {
		add("addons."+addon.Name, strings.TrimSpace(addon.Version+" "+short(addon.Digest)))
	}
	for _, exclusion := range l.Exclude {
		add(strings.TrimSpace("exclude "+exclusion.Ref+" "+exclusion.Arch), exclusion.Reason)
	}
	for _, host := range l.External {
		add("external", host)
	}
	for _, acceptance := range l.Accept {
		add("accept "+acceptance.Ref, acceptance.Checksum+" "+acceptance.Reason)
	}
	for _, waiver := range l.Waive {
		add("waive "+waiver.Gap, waiver.Reason)
	}
	var document yaml.Node
	if yaml.Unmarshal([]byte(withoutComments(l.Vars)), &document) != nil || len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		add("vars", string(l.Vars))
		return settings
	}
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		pair[1].Style |= yaml.FlowStyle
		value, _ := yaml.Marshal(pair[1]) // it was just read
		if line := strings.TrimSpace(string(value)); line != "" {
			add("vars."+pair[0].Value, line)
		} else {
			add("vars."+pair[0].Value, "null")
		}
	}
	return settings
}

func short(digest string) string { return digest[:min(len(digest), len("sha256:")+12)] }
