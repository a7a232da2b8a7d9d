package addon

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/text"
)

const (
	kindCRD       = "CustomResourceDefinition"
	kindNamespace = "Namespace"
)

// identity names an object.
type identity addons.ObjectID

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
	separator = addons.DocumentSeparator
)

func inStage(ids []identity, s stage) []identity {
	return where(ids, func(id identity) bool { return id.stage() == s })
}

// where returns the items for which keep is true.
func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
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

// split cuts a manifest into its objects.
func split(manifest []byte) (objects []object, err error) {
	found, err := addons.SplitManifest(manifest)
	for _, o := range found {
		objects = append(objects, object{identity(o.ID), o.Text})
	}
	return objects, err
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
