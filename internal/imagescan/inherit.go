package imagescan

import (
	"cmp"
	"strings"
)

// registryKeys may hold, in one section, the registry for the images of all sections in it.
var registryKeys = []string{"base", "registry", "imageRegistry", "hub"}

// inherit returns the place inside a mapping, with the registry and the tag that it states.
func (m *mapping) inherit(at *place) *place {
	inside := *at
	for _, key := range registryKeys {
		if value := strings.Trim(m.text(key), "/"); value != "" && withHost.MatchString(value+"/") {
			inside.registry = value
		}
	}
	if m.text("image") != "" {
		inside.tag = cmp.Or(m.text("tag"), at.tag)
	}
	if inside == *at {
		return at
	}
	return &inside
}

// belowRegistry returns the whole name of a mapping's image, if it has only the last part of
// it and the sections around it have the rest.
func (m *mapping) belowRegistry(at *place) string {
	name := m.text("image")
	hasOwnPrefix := m.values["registry"] != nil || m.values["hub"] != nil || m.values["repository"] != nil
	if at.registry == "" || at.tag == "" || name == "" || hasOwnPrefix || strings.ContainsAny(name, "/:") {
		return ""
	}
	if ref := at.registry + "/" + name + ":" + at.tag; isImage(ref, certain) {
		return ref
	}
	return ""
}
