package helm

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/manifests"
)

// Chart is what a chart's files say before it is rendered. Those of its subcharts count.
type Chart struct {
	// HasRemoteSchema is set if helm would fetch a part of its schema.
	HasRemoteSchema bool

	listed []listedImage
	// source has its templates and values, and defaults its own values alone.
	source, defaults []byte
	// crds are the files of its crds directories.
	crds [][]byte
}

// Inspect reads a chart's archive.
func Inspect(archive []byte) (*Chart, error) {
	c := &Chart{}
	_, err := editChart(archive, func(file chartFile) []byte {
		c.add(file)
		return file.content
	})
	return c, err
}

func (c *Chart) add(file chartFile) {
	switch {
	case file.name == schemaFile:
		c.HasRemoteSchema = c.HasRemoteSchema || !bytes.Equal(withLocalSchema(file), file.content)
	case file.name == "Chart.yaml":
		c.listed = append(c.listed, listedIn(file)...)
	case strings.HasPrefix(file.name, "crds/"):
		c.crds = append(c.crds, file.content)
	case file.name == "values.yaml" || file.isTemplate():
		c.source = append(append(c.source, file.content...), '\n')
	}
	if file.name == "values.yaml" && file.subchart == "" {
		c.defaults = file.content
	}
}

// MayAskFor returns those of the APIs on which the chart's rendering may depend.
func (c *Chart) MayAskFor(apis []string) (asked []string) {
	if !bytes.Contains(c.source, []byte(".APIVersions")) {
		return nil
	}
	isMentioned := map[string]bool{}
	for _, api := range apis {
		group, _, _ := strings.Cut(api, "/")
		if _, known := isMentioned[group]; !known {
			isMentioned[group] = bytes.Contains(c.source, []byte(group))
		}
		if isMentioned[group] {
			asked = append(asked, api)
		}
	}
	slices.Sort(asked)
	return slices.Compact(asked)
}

var namedAPI = regexp.MustCompile(`APIVersions\.Has\s+"([\w./-]+)"`)

// NamedAPIs returns the APIs for which the chart's templates ask by name.
func (c *Chart) NamedAPIs() (apis []string) {
	for _, match := range namedAPI.FindAllSubmatch(c.source, -1) {
		apis = append(apis, string(match[1]))
	}
	return apis
}

// ownAPIs returns the APIs of the CRDs that helm installs before it renders the chart, if they may matter.
func (c *Chart) ownAPIs() (apis []string) {
	if !bytes.Contains(c.source, []byte(".APIVersions")) {
		return nil
	}
	for _, file := range c.crds {
		if found, err := imagescan.Search(file); err == nil { // The directory may hold other files.
			apis = append(apis, found.APIs...)
		}
	}
	return c.MayAskFor(apis)
}

// imageAnnotations are Helm's, Artifact Hub's and Bitnami's names for a chart's own list of its images.
var imageAnnotations = []string{"helm.sh/images", "artifacthub.io/images", "images"}

// listedImage is an entry of such a list.
type listedImage struct {
	Image string
	// Condition is the path of a value that switches it on.
	Condition string

	subchart, annotation string
}

// listedIn returns the images that a Chart.yaml lists. helm does not read these lists, so one may be malformed.
func listedIn(file chartFile) (listed []listedImage) {
	var about struct{ Annotations map[string]string }
	_ = yaml.Unmarshal(file.content, &about) // helm reports it.
	for _, annotation := range imageAnnotations {
		var entries []listedImage
		_ = yaml.Unmarshal([]byte(about.Annotations[annotation]), &entries) // The entries that are well-formed count.
		for _, entry := range entries {
			entry.subchart = file.subchart
			entry.annotation = annotation
			listed = append(listed, entry)
		}
	}
	return listed
}

// AddListed adds the images of the chart's own list to what was found in its rendering with these values.
// One that the templates and values do not name is for the application to start, so it is needed.
// For the others the rendering has decided, and they are unused if it lacks them.
func (c *Chart) AddListed(found *imagescan.Findings, rendered []byte, values manifests.Vars) {
	inRendering := slices.Concat(found.Images, found.Unused)
	for _, entry := range c.listed {
		parsed, err := layout.ParseImage(entry.Image)
		if err != nil {
			continue
		}
		image := imagescan.Image{
			Ref: entry.Image, Document: entry.subchart + "Chart.yaml", Path: entry.annotation, Indirect: true,
		}
		hasItsName := func(other imagescan.Image) bool { return imagescan.Name(other.Ref) == path.Base(parsed.Name()) }
		if slices.ContainsFunc(inRendering, hasItsName) || !c.needs(entry, rendered, values) {
			found.AddUnused(image, "the chart lists it, and does not run it with these values")
		} else {
			found.Images = append(found.Images, image)
		}
	}
}

// needs reports whether a listed image that the rendering lacks may run all the same.
func (c *Chart) needs(entry listedImage, rendered []byte, values manifests.Vars) bool {
	if entry.subchart != "" && !bytes.Contains(rendered, []byte("/"+entry.subchart+"templates/")) {
		return false
	}
	if entry.Condition != "" && entry.subchart == "" {
		keys := strings.Split(entry.Condition, ".")
		if setting := cmp.Or(valueAt([]byte(values), keys), valueAt(c.defaults, keys)); setting != nil {
			var isOn bool
			return setting.Decode(&isOn) != nil || isOn
		}
	}
	repository := strings.TrimPrefix(registryAndTag.ReplaceAllString(entry.Image, ""), "library/")
	return !regexp.MustCompile(`[\s"'/]` + regexp.QuoteMeta(repository) + `[\s"':@,}]`).Match(c.source)
}

var registryAndTag = regexp.MustCompile(`^[^/]*[.:][^/]*/|[:@][^/]*$`)

// valueAt returns the value under a path of keys in a values file, or nil.
func valueAt(values []byte, keys []string) *yaml.Node {
	node, err := ParseFile(manifests.Vars(values))
	if err != nil {
		return nil
	}
	for _, key := range keys {
		var children map[string]yaml.Node
		_ = node.Decode(&children) // What is no mapping has no keys.
		child, found := children[key]
		if !found {
			return nil
		}
		node = &child
	}
	return node
}

// Sets reports whether a values file has a value under a path such as "global.hub".
func Sets(values manifests.Vars, name string) bool {
	return valueAt([]byte(values), strings.Split(name, ".")) != nil
}

// Repeats reports whether two values files have the same scalar under a path.
func Repeats(base, top manifests.Vars, name string) bool {
	below := valueAt([]byte(base), strings.Split(name, "."))
	above := valueAt([]byte(top), strings.Split(name, "."))
	return below != nil && above != nil && above.Kind == yaml.ScalarNode && below.Value == above.Value
}
