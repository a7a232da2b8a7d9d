package imagescan

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// partName splits a name such as "trivy.repository", "--agent-image-tag" or "INIT_VERSION" into
// what it is about, the word "image" if it has that, and the part that it holds.
var partName = regexp.MustCompile(
	`(?i)^-*(.+?)[._-]?(image[._-]?)?(registry|repo[._-]?url|repository|repo|name|tag|version|)$`)

// flatImage is an image whose parts are values side by side, under names that begin alike.
type flatImage struct {
	registry, name, tag string
	// key is the name of the value that holds name, and saysImage whether any of the names has that word.
	key       string
	saysImage bool
	// hasVersion is set if tag stands under "version", which may as well be that of a chart or a database.
	hasVersion bool
}

func (f *flatImage) set(key, part, value string, saysImage bool) {
	switch part {
	case "tag", "version":
		f.tag = value
		f.hasVersion = part == "version"
	case "registry", "repourl", "repo_url", "repo-url", "repo.url":
		f.registry = value
	case "repository", "repo":
		f.setName(key, value, saysImage)
	default:
		if saysImage {
			f.setName(key, value, true)
		}
	}
}

// setName takes the value for the name. Of two, as in a repository and an image, the one with a path is the registry.
func (f *flatImage) setName(key, value string, saysImage bool) {
	f.saysImage = f.saysImage || saysImage
	switch {
	case f.name == "":
	case strings.Contains(value, "/") && !strings.Contains(f.name, "/"):
		f.registry = value
		return
	case strings.Contains(f.name, "/") && !strings.Contains(value, "/"):
		f.registry = f.name
	case isPinned(f.name):
		return
	}
	f.key = key
	f.name = value
}

// ref returns the image's name, with its tag if there is one. It is empty if the parts are no image, or if
// one value has it all.
func (f *flatImage) ref() string {
	name := f.name
	if f.registry != "" && !withHost.MatchString(name) {
		name = strings.Trim(f.registry, "/") + "/" + name
	}
	isSure := f.saysImage || withHost.MatchString(name) && f.tag != "" && !f.hasVersion
	if f.name == "" || isPinned(f.name) || !isSure {
		return ""
	}
	ref := strings.TrimSuffix(name+":"+f.tag, ":")
	// Without a tag, a registry with one more part may be the place of many images.
	if !isImage(ref, named) || f.tag == "" && strings.Count(name, "/") < 2 {
		return ""
	}
	return ref
}

// namedValue is a key, a variable or a flag, with its value.
type namedValue struct{ name, value string }

// joinSiblings adds the images that some values spell together. It returns the names of the values that hold
// the main part of one, and so are no image by themselves.
func (s *search) joinSiblings(values []namedValue, at *place) (partial map[string]bool) {
	if at.inSchema || at.inSecret || len(values) < 2 {
		return nil
	}
	bySubject := map[string]*flatImage{}
	var images []*flatImage
	for _, v := range values {
		match := partName.FindStringSubmatch(v.name[:min(len(v.name), maxNameLength)])
		if match == nil || v.value == "" || match[2] == "" && match[3] == "" {
			continue
		}
		subject := strings.ToLower(match[1])
		if bySubject[subject] == nil {
			bySubject[subject] = &flatImage{}
			images = append(images, bySubject[subject])
		}
		bySubject[subject].set(v.name, strings.ToLower(match[3]), v.value, match[2] != "")
	}
	partial = map[string]bool{}
	for _, image := range images {
		ref := image.ref()
		isAlone := ref == image.name && hintOf(image.key) == certain
		if ref == "" || isAlone {
			continue
		}
		partial[image.key] = true
		joinedAt := at.field(image.key)
		joinedAt.isJoined = true
		if !isPinned(ref) {
			joinedAt = joinedAt.unusedAs(noTag)
		}
		s.add(ref, joinedAt)
	}
	return partial
}

// namedValues returns the scalars of a mapping.
func (m *mapping) namedValues() (values []namedValue) {
	for _, key := range m.keys {
		if m.values[key].Kind == yaml.ScalarNode {
			values = append(values, namedValue{key, m.text(key)})
		}
	}
	return values
}

// namedValue returns the variable or the flag that an item of a list is, or else nothing.
func (s *search) namedValue(item *yaml.Node, at *place) namedValue {
	item = resolved(item)
	if at.name == "env" {
		variable := s.mapping(item)
		return namedValue{variable.text("name"), variable.text("value")}
	}
	if name, value, hasValue := strings.Cut(item.Value, "="); hasValue && strings.HasPrefix(name, "-") {
		return namedValue{name, value}
	}
	return namedValue{}
}
