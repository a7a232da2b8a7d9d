package imagescan

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

func resolved(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

// mapping is a YAML mapping with its merge keys applied.
type mapping struct {
	keys   []string
	values map[string]*yaml.Node
}

// text returns the scalar under key, or "".
func (m *mapping) text(key string) string {
	if value := m.values[key]; value != nil && value.Tag != "!!null" {
		return strings.TrimSpace(value.Value)
	}
	return ""
}

// switches are the keys, each with its value, that switch a section off.
var switches = map[string]string{"enabled": "false", "enable": "false", "disabled": "true"}

func (m *mapping) isSwitchedOff() bool {
	for key, off := range switches {
		if value := m.values[key]; value != nil && value.Tag == "!!bool" && strings.EqualFold(value.Value, off) {
			return true
		}
	}
	return false
}

func (s *search) mapping(node *yaml.Node) *mapping {
	m := &mapping{values: map[string]*yaml.Node{}}
	if node != nil {
		s.merge(m, node, 0)
	}
	return m
}

// merge adds the keys that m lacks. Of a key that one mapping repeats the last counts, as for kubectl.
func (s *search) merge(m *mapping, node *yaml.Node, depth int) {
	node = resolved(node)
	if !s.spend(len(node.Content), depth) {
		return
	}
	merged := node.Content
	known := len(m.keys)
	if node.Kind == yaml.MappingNode {
		merged = nil
		for i := len(node.Content) - 2; i >= 0; i -= 2 {
			key := resolved(node.Content[i])
			value := resolved(node.Content[i+1])
			s.spend(len(key.Value), depth)
			if key.Tag == "!!merge" {
				merged = append(merged, value)
			} else if m.values[key.Value] == nil {
				m.keys = append(m.keys, key.Value)
				m.values[key.Value] = value
			}
		}
		slices.Reverse(m.keys[known:])
	}
	for _, other := range merged {
		s.merge(m, other, depth+1)
	}
}

func (s *search) walk(node *yaml.Node, at *place) {
	node = resolved(node)
	if !s.spend(len(node.Value), at.depth) {
		return
	}
	switch node.Kind {
	case yaml.MappingNode:
		s.walkMapping(s.mapping(node), at)
	case yaml.SequenceNode:
		s.walkList(node.Content, at)
	default:
		if node.Tag == "!!str" && !at.inSchema {
			s.scan(strings.TrimSpace(node.Value), at)
		} else if node.Tag == "!!bool" {
			s.noteSetting(node.Value, at)
		}
	}
}

// walkList searches a list. An item after a flag, such as --image, stands under that flag's name.
func (s *search) walkList(items []*yaml.Node, at *place) {
	values := make([]namedValue, len(items))
	for i, item := range items {
		values[i] = s.namedValue(item, at)
	}
	partial := s.joinSiblings(values, at)
	flag := ""
	for i, item := range items {
		itemAt := at.item(i)
		if partial[values[i].name] {
			itemAt = itemAt.unusedAs(renamed)
		}
		itemAt.name = cmp.Or(flag, itemAt.name)
		s.walk(item, itemAt)
		flag = resolved(item).Value
		if !strings.HasPrefix(flag, "-") || strings.ContainsAny(flag, "= ") {
			flag = ""
		}
	}
}

// imageless are the keys whose values start no container, whatever they look like.
var imageless = []string{
	"labels", "matchLabels", "matchExpressions", "selector", "nodeSelector", "tolerations", "imagePullSecrets",
	"managedFields", "kubectl.kubernetes.io/last-applied-configuration", "description", "example", "status",
}

func (s *search) walkMapping(m *mapping, at *place) {
	if kind := m.text("kind"); kind != "" && (at.document == "" || m.text("apiVersion") != "") {
		at = s.enter(kind, m, at)
		s.noteObject(kind, m, at)
		if kind == "Secret" {
			s.walkSecret(m, at)
			return
		}
	}
	if m.isSwitchedOff() {
		at = at.unusedAs(switchedOff)
	}
	at = m.inherit(at)
	taken := s.takeImage(m, at)
	var partial map[string]bool
	if len(taken) == 0 {
		partial = s.joinSiblings(m.namedValues(), at)
	}
	for _, key := range m.keys {
		if slices.Contains(taken, key) || slices.Contains(imageless, key) && at.name != "data" {
			continue
		}
		valueAt := at.field(key)
		if strings.HasSuffix(key, ".example") || strings.HasSuffix(key, ".sample") {
			valueAt = valueAt.unusedAs(inExample)
		}
		if partial[key] {
			valueAt = valueAt.unusedAs(renamed)
		}
		if key == "value" {
			valueAt.name = cmp.Or(m.text("name"), key)
		} else if at.name == "images" && m.values[key].Kind == yaml.ScalarNode {
			valueAt.name = "image of " + key
		}
		if at.embedded > 0 { // A script can pass for a mapping, with commands for its keys.
			s.scanWords(key, at)
		}
		s.walk(m.values[key], valueAt)
	}
}

// walkSecret searches the content of a Secret, where [search.add] takes only what is plainly an image.
func (s *search) walkSecret(m *mapping, at *place) {
	at.inSecret = true
	if plain := m.values["stringData"]; plain != nil {
		s.walk(plain, at.field("stringData"))
	}
	encoded := s.mapping(m.values["data"])
	for _, key := range encoded.keys {
		value, err := base64.StdEncoding.DecodeString(encoded.text(key))
		if err == nil && s.spend(len(value), at.depth) {
			s.scan(strings.TrimSpace(string(value)), at.field("data").field(key))
		}
	}
}

// enter starts on an object. One of a List is a document of its own; one that is nested in another is not.
func (s *search) enter(kind string, m *mapping, at *place) *place {
	inside := *at
	inside.inSchema = kind == "CustomResourceDefinition"
	if at.document == "" || at.name == "items" && at.embedded == 0 {
		name := s.mapping(m.values["metadata"]).text("name")
		inside.parent = nil
		inside.api = m.text("apiVersion") + "/" + kind
		inside.document = strings.TrimSuffix(kind+"/"+name, "/")
	}
	return &inside
}

// takeImage adds the image that a mapping as a whole stands for, and returns the keys that spell it.
func (s *search) takeImage(m *mapping, at *place) (taken []string) {
	image := m.text("image")
	switch {
	case at.inSchema:
		// The API server fills a default in, so that one does run.
		if value := m.text("default"); hintOf(at.name) >= named && isImage(value, related) {
			s.add(value, at.field("default"))
		}
	case image != "" && strings.HasSuffix(strings.ToLower(at.name), "containers"):
		// Istio's injector replaces "auto". An embedded pod is often a template.
		if image != "auto" && (at.embedded == 0 || isImage(image, certain)) {
			s.add(image, at.field("image"))
		}
		return []string{"image"}
	case at.name == "image" && isImage(m.text("reference"), certain): // an image volume
		s.add(m.text("reference"), at.field("reference"))
		return []string{"reference"}
	default:
		if ref := m.belowRegistry(at); ref != "" {
			joinedAt := *at
			joinedAt.isJoined = true
			s.add(ref, &joinedAt)
			at = at.unusedAs(renamed)
		}
		if joined, keys := joinParts(m, hintOf(at.name)); joined != "" {
			s.add(joined, at)
			return keys
		}
		if m.hasPartialImage() && isImage(image, certain) {
			reason := noTag
			if m.text("repository") == "" {
				reason = noRepository
			}
			partAt := at.field("image").unusedAs(reason)
			partAt.isJoined = at.embedded > 0 // There one word is an image only beside its repository.
			s.add(image, partAt)
			return []string{"image"}
		}
	}
	return nil
}

// hasPartialImage reports whether the mapping's image is only the last part of a name.
func (m *mapping) hasPartialImage() bool {
	return m.values["repository"] != nil && !strings.ContainsAny(m.text("image"), "/:")
}

// nameParts are the keys that may hold a part of an image's name, in the order in which they are joined.
var nameParts = []string{"registry", "hub", "repository", "repo", "imageRepository", "image", "baseImage", "imageName"}

// joinParts puts together an image that is given in parts, such as a repository and a tag.
func joinParts(m *mapping, h hint) (image string, keys []string) {
	var parts []string
	for _, key := range nameParts {
		if part := strings.Trim(m.text(key), "/"); part != "" {
			parts = append(parts, part)
			keys = append(keys, key)
			h = max(h, hintOf(key))
		}
	}
	onlyPrefix := len(keys) == 0 || len(keys) == 1 && (keys[0] == "registry" || keys[0] == "hub")
	if onlyPrefix {
		if h < named || m.text("name") == "" {
			return "", nil
		}
		parts = append(parts, m.text("name"))
		keys = append(keys, "name")
	}
	tag := cmp.Or(m.text("tag"), m.text("imageTag"))
	if h >= named {
		tag = cmp.Or(tag, m.text("version"))
	}
	digest := m.text("digest")
	if strings.HasPrefix(tag, "sha256:") {
		digest = tag
		tag = ""
	}
	isPinnedAlready := isPinned(m.text(keys[len(keys)-1]))
	if tag == "" && digest == "" || isPinnedAlready {
		return "", nil
	}
	image = strings.Join(parts, "/")
	if tag != "" {
		image += ":" + tag
	}
	if digest != "" {
		image += "@" + digest
	}
	if !isImage(image, max(h, related)) {
		return "", nil
	}
	return image, keys
}
