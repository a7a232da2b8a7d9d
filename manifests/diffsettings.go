package manifests

import (
	"cmp"
	"fmt"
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
	before := old.settings()
	after := next.settings()
	oldAddons := old.addonNames()
	nextAddons := next.addonNames()
	// Only their order can differ then, which no other setting shows.
	if slices.Equal(slices.Sorted(slices.Values(oldAddons)), slices.Sorted(slices.Values(nextAddons))) {
		before["addons"] = strings.Join(oldAddons, ", ")
		after["addons"] = strings.Join(nextAddons, ", ")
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

// settingValues has the value of each setting by its name.
type settingValues map[string]string

// add sets a value, or appends it to the one that the name has.
func (s settingValues) add(name, value string) {
	if s[name] != "" {
		value = s[name] + ", " + value
	}
	s[name] = value
}

func (l *Lock) settings() settingValues {
	s := settingValues{
		"name":              l.Name,
		"kubespray":         l.Kubespray,
		"site.arch":         l.Site.Arch,
		"controller.python": l.Python,
	}
	for _, version := range l.KubeVersions() {
		s.add("kubernetes", version)
	}
	for _, node := range l.Nodes {
		s.add("nodes", strings.TrimPrefix(node.Platform(), "/"))
		if len(node.Surveyed) > 0 {
			s.add("survey", fmt.Sprintf("%d packages on %s", len(node.Surveyed), node.Platform()))
		}
	}
	for _, addon := range l.Addons {
		s.add("addons."+addon.Name, strings.TrimSpace(addon.Version+" "+shortDigest(addon.Digest)))
	}
	for _, exclusion := range l.Exclude {
		s.add(strings.TrimSpace("exclude "+exclusion.Ref+" "+exclusion.Arch), exclusion.Reason)
	}
	for _, host := range l.External {
		s.add("external", host)
	}
	for _, mirror := range l.Replaces {
		s.add("replaces", mirror)
	}
	for _, acceptance := range l.Accept {
		s.add("accept "+acceptance.Ref, acceptance.Checksum+" "+acceptance.Reason)
	}
	for _, waiver := range l.Waive {
		s.add("waive "+waiver.Gap, waiver.Reason)
	}
	s.addVars(l.Vars)
	return s
}

// addVars adds each variable on one line, or the whole text if that is no mapping.
func (s settingValues) addVars(vars Vars) {
	var document yaml.Node
	err := yaml.Unmarshal([]byte(withoutComments(vars)), &document)
	if err != nil || len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		s.add("vars", string(vars))
		return
	}
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		pair[1].Style |= yaml.FlowStyle
		value, _ := yaml.Marshal(pair[1]) // it was just read
		s.add("vars."+pair[0].Value, cmp.Or(strings.TrimSpace(string(value)), "null"))
	}
}

func shortDigest(digest string) string { return digest[:min(len(digest), len("sha256:")+12)] }
