// Package imagescan finds the container images that Kubernetes manifests name. It uses no network.
//
// A container's image is certain. Elsewhere, as in the ConfigMaps, variables and arguments where
// operators keep theirs, a value counts by its shape and by the name that it stands under.
package imagescan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/yamlfile"
)

// MaxSize is the most text that is searched at once.
const MaxSize = 64 << 20

const (
	maxDepth     = 256
	maxEmbedding = 4
	maxExpansion = 16 // what aliases may multiply the text by
)

var errTooLarge = fmt.Errorf("past the limit of %d levels, or of %d times its size with aliases expanded",
	maxDepth, maxExpansion)

// Image is one mention of an image.
type Image struct {
	// Ref is spelled as the manifest has it. Only a container's own image can be malformed.
	Ref string
	// Document is like "Deployment/web", and Path like "spec.template.spec.containers[0].image".
	Document, Path string
}

// Where says where the image was found.
func (i Image) Where() string { return text.Printable(strings.TrimSpace(i.Document + " " + i.Path)) }

// Images returns every mention of an image in a stream of YAML or JSON documents, in order.
func Images(manifest []byte) ([]Image, error) {
	manifest, err := text.Read(bytes.NewReader(manifest), MaxSize)
	if err != nil {
		return nil, err
	}
	s := &search{budget: maxExpansion*len(manifest) + 1<<20}
	err = eachDocument(manifest, func(root *yaml.Node) { s.walk(root, &place{}) })
	if s.budget < 0 {
		return nil, errTooLarge
	}
	return s.found, err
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

func (p *place) path() string {
	if p.parent == nil {
		return ""
	}
	return strings.TrimPrefix(p.parent.path()+p.step, ".")
}

// search collects the images of one stream. Its budget, in bytes, ends it early on an alias bomb.
type search struct {
	found  []Image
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

func (s *search) add(image string, at *place) {
	path := at.path()
	s.spend(len(path), at.depth)
	s.found = append(s.found, Image{Ref: image, Document: at.document, Path: path})
}
