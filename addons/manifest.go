package addons

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/internal/text"
)

// SettledFile is added to an addon's directory when it is packed. It is the [Addon] as JSON,
// with the spec's version and values, and with its kustomizations rendered into manifests.
const SettledFile = ".spraycan/addon.json"

// ObjectID names a Kubernetes object. Its namespace is empty where the manifest gives none.
type ObjectID struct {
	APIVersion string `json:"apiVersion" yaml:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace,omitempty"`
	} `json:"metadata"`
}

// Object is one document of a manifest, with its text as upstream wrote it.
type Object struct {
	ID   ObjectID
	Text []byte
}

// DocumentSeparator matches the line between two documents of a manifest.
var DocumentSeparator = regexp.MustCompile(`(?m)^---[ \t]*(#.*)?$`)

// SplitManifest cuts a manifest into objects where kubectl would, and takes a List apart.
// It fails on whatever would keep the manifest from being applied and removed.
func SplitManifest(manifest []byte) ([]Object, error) {
	manifest, err := text.Read(bytes.NewReader(manifest), imagescan.MaxSize)
	if err != nil {
		return nil, err
	}
	var objects []Object
	var problems []error
	line := 1
	for _, document := range DocumentSeparator.Split(string(manifest), -1) {
		found, err := objectsOf([]byte(document))
		if err != nil {
			problems = append(problems, fmt.Errorf("the document at line %d: %w", line, err))
		}
		objects = append(objects, found...)
		line += strings.Count(document, "\n")
	}
	return objects, errors.Join(problems...)
}

func objectsOf(document []byte) ([]Object, error) {
	var head *struct {
		ID    ObjectID `yaml:",inline"`
		Items yaml.Node
	}
	if err := yaml.Unmarshal(document, &head); err != nil || head == nil {
		return nil, err
	}
	if strings.HasSuffix(head.ID.Kind, "List") && head.Items.Kind == yaml.SequenceNode {
		return objectsOfList(head.Items.Content)
	}
	if head.ID.APIVersion == "" || head.ID.Kind == "" || head.ID.Metadata.Name == "" {
		return nil, errors.New("an object needs an apiVersion, a kind and a metadata.name")
	}
	return []Object{{ID: head.ID, Text: document}}, nil
}

func objectsOfList(items []*yaml.Node) ([]Object, error) {
	var objects []Object
	for _, item := range items {
		document, err := yaml.Marshal(item)
		if err != nil {
			return nil, err
		}
		found, err := objectsOf(document)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}
