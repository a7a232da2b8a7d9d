package imagescan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/platform"
)

// Unknown says that an operator runs an image whose name cannot be worked out.
type Unknown struct {
	// Operator is the name of its row, or that of its image if it has no row.
	Operator string
	// Pattern is like "quay.io/calico/node:<calico>". It is empty if nothing is known.
	Pattern string
	// In is where the operator or its object was found.
	In *Findings
}

// AddOperands adds the images that operators will run to the findings of all charts and manifests of a
// cluster, and returns those that it cannot name. systems are those of the nodes, such as "ubuntu-24.04".
func AddOperands(all []*Findings, systems []string) (unknown []Unknown) {
	for _, f := range all {
		unknown = append(unknown, f.unlisted(all)...)
	}
	for _, row := range table().operators {
		for _, installed := range row.installations(all) {
			installed.systems = systems
			for _, rule := range row.Operands {
				installed.apply(rule)
			}
			unknown = append(unknown, installed.unknown...)
		}
	}
	return unknown
}

func (o operator) runsAs(image Image) bool {
	parsed, err := layout.ParseImage(image.Ref)
	return err == nil && image.isContainer() && o.Image.MatchString(parsed.Name())
}

// installation is one version of an operator, with all that it may read.
type installation struct {
	operator
	all     []*Findings
	systems []string
	// home is where the operator runs. It is nil if only its objects were found.
	home  *Findings
	image Image

	unknown []Unknown
}

// installations returns one for each image of the operator, or else one that stands for an unknown version.
func (o operator) installations(all []*Findings) (found []*installation) {
	for _, f := range all {
		for _, image := range f.Images {
			isSame := func(other *installation) bool { return other.home == f && other.image.Ref == image.Ref }
			if o.runsAs(image) && !slices.ContainsFunc(found, isSame) {
				found = append(found, &installation{operator: o, all: all, home: f, image: image})
			}
		}
	}
	if found == nil {
		return []*installation{{operator: o, all: all}}
	}
	return found
}

// subject is what a rule is applied to.
type subject struct {
	resource
	in *Findings
	// found is the image that the rule replaces, and system is one of the nodes'.
	found, system string
}

// objects returns those of some kinds.
func (n *installation) objects(matches func(kind string) bool) (objects []subject) {
	for _, f := range n.all {
		for _, r := range f.resources {
			if matches(r.kind) {
				objects = append(objects, subject{resource: r, in: f})
			}
		}
	}
	return objects
}

func (n *installation) apply(rule operand) {
	objects := n.objects(func(kind string) bool { return slices.Contains(rule.Kinds, kind) })
	if len(objects) == 0 && rule.Assumed && n.home != nil {
		objects = []subject{{resource: resource{document: n.image.Document}, in: n.home}}
	}
	systems := n.systems
	if len(systems) == 0 {
		systems = []string{""}
	}
	for _, object := range objects {
		for _, found := range rule.replacedIn(object) {
			for _, system := range systems {
				object.found = found.Ref
				object.system = system
				if n.holds(rule, object) {
					rule.replace(found, object)
					n.addImages(rule, object)
				}
			}
		}
	}
}

// replacedIn returns the images of an object that the rule is about, or one empty image if it is about none.
func (rule operand) replacedIn(object subject) (images []Image) {
	if len(rule.Replaces) == 0 {
		return []Image{{}}
	}
	for _, image := range slices.Concat(object.in.Images, object.in.Unused) {
		isOn := image.Reason == "" || image.Reason == renamed
		section := strings.TrimSuffix(image.Path, ".image")
		if isOn && image.Document == object.document && slices.Contains(rule.Replaces, section) {
			image.Reason = ""
			images = append(images, image)
		}
	}
	return slices.Compact(images)
}

// replace marks an image of an object as unused.
func (rule operand) replace(found Image, object subject) {
	reason := renamed
	if len(rule.Images) == 0 {
		reason = notStarted
	}
	if slices.Contains(object.in.Images, found) {
		object.in.Images = slices.DeleteFunc(object.in.Images, func(image Image) bool { return image == found })
		object.in.AddUnused(found, reason)
	}
}

func (n *installation) holds(rule operand, object subject) bool {
	for name, wanted := range rule.When {
		if !wanted.MatchString(n.lookUp(name, object)) {
			return false
		}
	}
	for name, unwanted := range rule.Unless {
		if unwanted.MatchString(n.lookUp(name, object)) {
			return false
		}
	}
	return true
}

func (n *installation) addImages(rule operand, object subject) {
	for _, template := range rule.Images {
		ref := placeholder.ReplaceAllStringFunc(template, func(braced string) string { return n.fill(braced, object) })
		image := Image{Ref: ref, Document: object.document, Path: "(the operator's own choice)", Indirect: true}
		unknown := Unknown{Operator: n.Name, Pattern: ref, In: object.in}
		_, err := layout.ParseImage(ref)
		switch {
		case err == nil && !slices.Contains(object.in.Images, image):
			object.in.Images = append(object.in.Images, image)
		case err != nil && !slices.Contains(n.unknown, unknown):
			n.unknown = append(n.unknown, unknown)
		}
	}
}

// fill returns the value of a placeholder, or its last name in angle brackets, which no image has.
func (n *installation) fill(braced string, object subject) string {
	names := namesIn(braced)
	for _, name := range names {
		if strings.HasPrefix(name, "'") {
			return strings.Trim(name, "'")
		}
		if value := n.lookUp(name, object); value != "" {
			return strings.Trim(value, "/")
		}
	}
	return "<" + names[len(names)-1] + ">"
}

// lookUp returns what a name in the table stands for, or "".
func (n *installation) lookUp(name string, object subject) string {
	own, _ := layout.ParseImage(n.image.Ref) // It is empty if only objects were found.
	switch {
	case name == "found":
		return object.found
	case name == "kind":
		return object.kind
	case name == "os":
		return osTag(object.system)
	case name == "tag" && isPinned(n.image.Ref):
		return own.Tag
	case name == "prefix" && n.home != nil:
		return path.Dir(own.Name())
	case strings.Contains(name, "spec."):
		return n.field(name, object)
	case n.home != nil && n.home.settings[name] != "":
		return n.home.settings[name]
	}
	for tags, values := range n.Versions {
		if slices.Contains(strings.Fields(tags), strings.TrimPrefix(own.Tag, "v")) {
			return cmp.Or(values[name], n.Defaults[name])
		}
	}
	return n.Defaults[name]
}

// field returns a field of the object, or with a name such as "Installation.spec.registry" one of another.
func (n *installation) field(name string, object subject) string {
	if kind, rest, _ := strings.Cut(name, "."); kind != "spec" {
		others := n.objects(func(other string) bool { return strings.HasPrefix(other, kind+".") })
		if len(others) == 0 {
			return ""
		}
		return n.field(rest, others[0])
	}
	if object.fields[name] == n.Blank {
		return ""
	}
	return object.fields[name]
}

// osTag spells a system as tags of images do: "ubuntu24.04" or "rocky9".
func osTag(os string) string {
	system := platform.Lookup(os)
	if system.Numbering == platform.MinorRequired {
		return system.OSReleaseID + system.Version
	}
	return system.OSReleaseID + system.Major()
}
