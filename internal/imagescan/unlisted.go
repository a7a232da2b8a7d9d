package imagescan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/text"
)

var (
	containerPath = regexp.MustCompile(`(?i)containers\[\d+\]\.image$`)
	optionPath    = regexp.MustCompile(`(?i)^spec\.(.*\.)?\w*containers\[\d+\]\.(env|args|command)\[`)
)

func (i Image) isContainer() bool { return containerPath.MatchString(i.Path) }

// isWorkload reports whether it is the image of a container that is applied, and not of one in a template.
func (i Image) isWorkload() bool { return i.isContainer() && strings.HasPrefix(i.Path, "spec.") }

// dropUntagged marks as unused the images without a tag to which, as isPartial says, a program adds one.
func (f *Findings) dropUntagged(isPartial func(Image) bool) {
	var kept []Image
	for _, image := range f.Images {
		if !isPinned(image.Ref) && !image.isContainer() && isPartial(image) {
			f.AddUnused(image, noTag)
		} else {
			kept = append(kept, image)
		}
	}
	f.Images = kept
}

// dropPartsOfTagged marks as unused the names without a tag that the same object also has with one.
// In another object such a name stands for the tag "latest".
func (f *Findings) dropPartsOfTagged() {
	type mention struct{ document, name string }
	tagged := map[mention]bool{}
	for _, image := range f.Images {
		if isPinned(image.Ref) && !image.isContainer() {
			tagged[mention{image.Document, Name(image.Ref)}] = true
		}
	}
	f.dropUntagged(func(image Image) bool { return tagged[mention{image.Document, Name(image.Ref)}] })
}

// taggedNames returns the last part of the name of each image that has a tag or a digest, and is no container's.
func (f *Findings) taggedNames() map[string]bool {
	names := map[string]bool{}
	for _, image := range f.Images {
		if isPinned(image.Ref) && !image.isContainer() {
			names[Name(image.Ref)] = true
		}
	}
	return names
}

// unlisted returns what is unknown of an operator that has no row in the table: the images that it names
// without a tag, or all of them, if it may create workloads and neither it nor its objects name any.
func (f *Findings) unlisted(all []*Findings) (unknown []Unknown) {
	operator, own := f.program()
	if own == nil {
		return nil
	}
	if operator == "" {
		return f.untaggedInObjects()
	}
	startsOthers := f.createsWorkloads || f.createsPods && strings.Contains(operator, "operator")
	if startsOthers {
		f.dropUntagged(func(i Image) bool { return optionPath.MatchString(i.Path) && withHost.MatchString(i.Ref) })
	}
	tagged := f.taggedNames()
	for _, image := range f.Unused {
		if image.Reason == noTag && !tagged[Name(image.Ref)] {
			tagged[Name(image.Ref)] = true
			unknown = append(unknown, Unknown{Operator: operator, Pattern: image.Ref + ":<tag>", In: f})
		}
	}
	namesOthers := slices.ContainsFunc(f.Images, func(image Image) bool { return !own[image.Ref] })
	if len(unknown) > 0 || !startsOthers || namesOthers || slices.ContainsFunc(all, f.hasObjectsIn) {
		return unknown
	}
	return []Unknown{{Operator: operator, In: f}}
}

// untaggedInObjects returns the names that objects leave to an operator elsewhere to complete, if the table
// lacks their kind. The kind stands for that operator.
func (f *Findings) untaggedInObjects() (unknown []Unknown) {
	known := f.taggedNames()
	inTable := map[string]bool{}
	for _, r := range f.resources {
		inTable[r.document] = true
	}
	for _, image := range f.Unused {
		if image.Reason != noTag || image.Indirect || inTable[image.Document] || known[Name(image.Ref)] {
			continue
		}
		known[Name(image.Ref)] = true
		kind, _, _ := strings.Cut(image.Document, "/")
		operator := text.Printable(cmp.Or(kind, image.Ref))
		unknown = append(unknown, Unknown{Operator: operator, Pattern: image.Ref + ":<tag>", In: f})
	}
	return unknown
}

// program returns the name of the image that is most likely the operator, and the images of all containers.
// The name is empty if there is none. If the table has one of them, own is nil too.
func (f *Findings) program() (name string, own map[string]bool) {
	own = map[string]bool{}
	for _, image := range f.Images {
		parsed, err := layout.ParseImage(image.Ref)
		if err != nil || !image.isWorkload() || own[image.Ref] {
			continue
		}
		if slices.ContainsFunc(table().operators, func(o operator) bool { return o.runsAs(image) }) {
			return "", nil
		}
		own[image.Ref] = true
		if name == "" || !strings.Contains(name, "operator") && strings.Contains(parsed.Name(), "operator") {
			name = parsed.Name()
		}
	}
	return name, own
}

// hasObjectsIn reports whether other has an object that names an image, of a kind that f defines.
func (f *Findings) hasObjectsIn(other *Findings) bool {
	return slices.ContainsFunc(f.APIs, func(api string) bool { return other.apisWithImages[api] })
}
