// Package imagescan finds the container images that Kubernetes manifests name. It uses no network.
//
// A container's image is certain. Elsewhere, as in the ConfigMaps, variables and arguments where
// operators keep theirs, a value counts by its shape and by the name that it stands under.
// What operators keep in their binaries is in operators.yaml, which [AddOperands] applies.
package imagescan

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/yamlfile"
)

// MaxSize is the most text that is searched at once.
const MaxSize = 64 << 20

const (
	maxDepth      = 256
	maxEmbedding  = 4
	maxNameLength = 253 // of any key that Kubernetes allows
	maxExpansion  = 16  // what aliases may multiply the text by
)

var errTooLarge = fmt.Errorf("past the limit of %d levels, or of %d times its size with aliases expanded",
	maxDepth, maxExpansion)

// Image is one mention of an image.
type Image struct {
	// Ref is spelled as the manifest has it. Only a container's own image can be malformed.
	Ref string
	// Document is like "Deployment/web", and Path like "spec.template.spec.containers[0].image".
	Document, Path string
	// Indirect marks one that comes from a Secret, a chart's own list, the table of operators, or values side by side.
	// A lock from before v0.3.0 has none of these.
	Indirect bool
	// Reason says why an unused image does not run.
	Reason string
}

// Name returns the last part of an image's path: "pause" for "registry.k8s.io/pause:3.10".
func Name(ref string) string {
	name := ref[strings.LastIndex(ref, "/")+1:]
	name, _, _ = strings.Cut(name, "@")
	name, _, _ = strings.Cut(name, ":")
	return name
}

// Findings are what a search finds in one stream of documents.
type Findings struct {
	// Images are the mentions of images that may run, and Unused those of the others.
	Images, Unused []Image
	// APIs are those that its CRDs define, such as "example.org/v1" and "example.org/v1/Widget".
	APIs []string

	// resources are its objects of the kinds that the table of operators names.
	resources []resource
	// settings are the values of the options that the table names.
	settings map[string]string
	// apisWithImages are the kinds of its objects that name an image, spelled as in APIs.
	apisWithImages map[string]bool
	// createsWorkloads is set if it has a role that may create Deployments or their like.
	createsWorkloads bool
	// createsPods is set if it may create pods or jobs, or anything at all, as many programs may.
	createsPods bool
}

// AddUnused notes an image that does not run, with the reason.
func (f *Findings) AddUnused(image Image, reason string) {
	image.Reason = reason
	f.Unused = append(f.Unused, image)
}

// Optional returns the unused images that other settings would run, if their names are complete.
func (f *Findings) Optional() []Image {
	isPartial := func(image Image) bool { return image.Reason == renamed || !isPinned(image.Ref) }
	return slices.DeleteFunc(slices.Clone(f.Unused), isPartial)
}

// Written returns the images that the documents spell out, whether they run or not.
// Those are what a lock from before v0.3.0 has.
func (f *Findings) Written() []Image {
	return slices.DeleteFunc(slices.Concat(f.Images, f.Unused), func(image Image) bool { return image.Indirect })
}

// Add takes in the findings of another rendering of the same chart.
func (f *Findings) Add(other *Findings) {
	f.Images = append(f.Images, other.Images...)
	f.Unused = append(f.Unused, other.Unused...)
	f.APIs = append(f.APIs, other.APIs...)
	f.resources = append(f.resources, other.resources...)
}

// Where says where the image was found.
func (i Image) Where() string { return text.Printable(strings.TrimSpace(i.Document + " " + i.Path)) }

// Images returns every mention of an image that may run, in a stream of YAML or JSON documents, in order.
func Images(manifest []byte) ([]Image, error) {
	found, err := Search(manifest)
	return found.Images, err
}

// Search looks through a stream of YAML or JSON documents. With an error it returns what it found until then.
func Search(manifest []byte) (*Findings, error) {
	manifest, err := text.Read(bytes.NewReader(manifest), MaxSize)
	if err != nil {
		return &Findings{}, err
	}
	s := &search{budget: maxExpansion*len(manifest) + 1<<20}
	s.settings = map[string]string{}
	s.apisWithImages = map[string]bool{}
	err = eachDocument(manifest, func(root *yaml.Node) { s.walk(root, &place{}) })
	if s.budget < 0 {
		return &Findings{}, errTooLarge
	}
	s.dropPartsOfTagged()
	return &s.Findings, err
}

func eachDocument(stream []byte, use func(root *yaml.Node)) error {
	if err := yamlfile.Size(stream); err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(stream))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return yamlfile.Explain(stream, err)
		}
		use(document.Content[0])
	}
}

// place is where a value stands.
type place struct {
	parent *place
	step   string // ".key" or "[0]"
	// name is what the value is called: its key, its list's key, or its variable.
	name     string
	document string
	depth    int
	// embedded counts the strings around the value that hold documents of their own.
	embedded int
	inSchema bool
	inSecret bool
	// isJoined marks an image that was put together from values side by side.
	isJoined bool
	// registry and tag are those of the nearest sections around it that state one for an image.
	registry, tag string
	// api is the apiVersion and kind of the document.
	api string
	// unused is the reason why no image from here runs, if there is one.
	unused string
}

func (p *place) below(step, name string) *place {
	child := *p
	child.parent = p
	child.step = step
	child.name = name
	child.depth++
	return &child
}

func (p *place) field(key string) *place { return p.below("."+key, key) }

func (p *place) item(i int) *place { return p.below(fmt.Sprintf("[%d]", i), p.name) }

// The reasons why an image that a manifest names does not run.
const (
	switchedOff  = "its section is switched off"
	notStarted   = "the operator does not start it with these settings"
	renamed      = "the operator adds to its name"
	inExample    = "it is in an example"
	noRepository = "its section names no repository"
	noTag        = "it is only a part of a name, with no tag"
)

func (p *place) unusedAs(reason string) *place {
	unused := *p
	unused.unused = cmp.Or(p.unused, reason)
	return &unused
}

func (p *place) path() string {
	if p.parent == nil {
		return ""
	}
	return strings.TrimPrefix(p.parent.path()+p.step, ".")
}

// search collects the images of one stream. Its budget, in bytes, ends it early on an alias bomb.
type search struct {
	Findings
	budget int
}

// spend takes from the budget, and reports whether the search may go on.
func (s *search) spend(bytes, depth int) bool {
	s.budget -= 1 + bytes
	if depth > maxDepth {
		s.budget = -1
	}
	return s.budget >= 0
}

func (s *search) add(ref string, at *place) {
	if at.inSecret && !isPlainlyImage(ref, at.name) {
		return
	}
	path := at.path()
	s.spend(len(path), at.depth)
	image := Image{Ref: ref, Document: at.document, Path: path, Indirect: at.inSecret || at.isJoined}
	if at.unused != "" {
		s.AddUnused(image, at.unused)
	} else {
		s.Images = append(s.Images, image)
		s.apisWithImages[at.api] = true
	}
}
