package addon

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/internal/text"
)

const (
	kindCRD       = "CustomResourceDefinition"
	kindNamespace = "Namespace"
)

// identity names an object. Its namespace is empty where the manifest gives none.
type identity struct {
	APIVersion string `json:"apiVersion" yaml:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace,omitempty"`
	} `json:"metadata"`
}

func (id identity) String() string {
	return text.Printable(id.Kind + " " + strings.TrimPrefix(id.Metadata.Namespace+"/"+id.Metadata.Name, "/"))
}

func (id identity) group() string { return id.APIVersion[:max(strings.Index(id.APIVersion, "/"), 0)] }

// in reports whether the object is among others, in whatever version of its API.
func (id identity) in(others []identity) bool {
	return slices.ContainsFunc(others, func(other identity) bool {
		ours, theirs := id.Metadata, other.Metadata
		return id.Kind == other.Kind && ours.Name == theirs.Name && id.group() == other.group() &&
			(ours.Namespace == theirs.Namespace || ours.Namespace == "" || theirs.Namespace == "")
	})
}

// stage orders objects so that each finds what it needs. Charts go between settings and workloads.
type stage int

const (
	definitions stage = iota
	settings
	workloads
	customResources
)

func (id identity) stage() stage {
	group := id.group()
	switch {
	case id.Kind == kindCRD || id.Kind == kindNamespace && group == "":
		return definitions
	case strings.Contains(group, ".") && !builtInGroup.MatchString(group):
		return customResources
	case settingKind.MatchString(id.Kind):
		return settings
	}
	return workloads
}

var (
	builtInGroup = regexp.MustCompile(`^(\w+|\w+\.(authorization|apiserver))\.k8s\.io$`)
	settingKind  = regexp.MustCompile(`^(ServiceAccount|ConfigMap|Secret|(Cluster)?Role(Binding)?|PersistentVolume(Claim)?|` +
		`(Priority|Runtime|Storage)Class|ResourceQuota|LimitRange|NetworkPolicy|PodSecurityPolicy)$`)
	separator = regexp.MustCompile(`(?m)^---[ \t]*(#.*)?$`)
)

func inStage(ids []identity, s stage) []identity {
	return where(ids, func(id identity) bool { return id.stage() == s })
}

func where(ids []identity, keep func(identity) bool) []identity {
	return slices.DeleteFunc(slices.Clone(ids), func(id identity) bool { return !keep(id) })
}

// without returns the objects that are not among others.
func without(ids, others []identity) []identity {
	return where(ids, func(id identity) bool { return !id.in(others) })
}

// among returns the objects that are also among others.
func among(ids, others []identity) []identity {
	return where(ids, func(id identity) bool { return id.in(others) })
}

func describe(ids []identity) (names []string) {
	for _, id := range ids {
		names = append(names, id.String())
	}
	return names
}

func ofKind(ids []identity, kinds ...string) []identity {
	return where(ids, func(id identity) bool { return id.stage() != customResources && slices.Contains(kinds, id.Kind) })
}

// object is a document of a manifest, with its text as upstream wrote it.
type object struct {
	identity
	text []byte
}

// isOnlyAName holds for an object with no field beyond its identity, as many a namespace is.
func (o object) isOnlyAName() bool {
	decoder := yaml.NewDecoder(bytes.NewReader(o.text))
	decoder.KnownFields(true)
	return decoder.Decode(new(identity)) == nil
}

// CheckManifest reports what would keep a manifest from being applied and removed.
func CheckManifest(manifest []byte) error {
	_, err := split(manifest)
	return err
}

// split cuts a manifest where kubectl would, and takes a List apart.
func split(manifest []byte) (objects []object, err error) {
	if manifest, err = text.Read(bytes.NewReader(manifest), imagescan.MaxSize); err != nil {
		return nil, err
	}
	var problems []error
	line := 1
	for _, document := range separator.Split(string(manifest), -1) {
		found, err := objectsOf([]byte(document))
		if objects = append(objects, found...); err != nil {
			problems = append(problems, fmt.Errorf("the document at line %d: %w", line, err))
		}
		line += strings.Count(document, "\n")
	}
	return objects, errors.Join(problems...)
}

func objectsOf(document []byte) (objects []object, err error) {
	var head *struct {
		ID    identity `yaml:",inline"`
		Items yaml.Node
	}
	switch err := yaml.Unmarshal(document, &head); {
	case err != nil || head == nil:
		return nil, err
	case strings.HasSuffix(head.ID.Kind, "List") && head.Items.Kind == yaml.SequenceNode:
	case head.ID.APIVersion == "" || head.ID.Kind == "" || head.ID.Metadata.Name == "":
		return nil, errors.New("an object needs an apiVersion, a kind and a metadata.name")
	default:
		return []object{{head.ID, document}}, nil
	}
	for _, item := range head.Items.Content {
		if document, err = yaml.Marshal(item); err != nil {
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

func identities(objects []object) (ids []identity) {
	for _, o := range objects {
		ids = append(ids, o.identity)
	}
	return ids
}

func join(objects []object) (stream []byte) {
	for _, o := range objects {
		stream = append(append(stream, "---\n"...), bytes.TrimSuffix(o.text, []byte("\n"))...)
		stream = append(stream, '\n')
	}
	return stream
}

// stubs is a manifest that only names the objects.
func stubs(ids []identity) (stream []byte) {
	for _, id := range ids {
		line, _ := json.Marshal(id) // strings always encode
		stream = fmt.Appendf(stream, "---\n%s\n", line)
	}
	return stream
}

// count says how many there are of each kind: "2 ConfigMap, 1 Secret".
func count(ids []identity) string {
	var kinds []string
	numbers := map[string]int{}
	for _, id := range ids {
		if numbers[id.Kind]++; numbers[id.Kind] == 1 {
			kinds = append(kinds, id.Kind)
		}
	}
	for i, kind := range kinds {
		kinds[i] = fmt.Sprintf("%d %s", numbers[kind], text.Printable(kind))
	}
	return strings.Join(kinds, ", ")
}
