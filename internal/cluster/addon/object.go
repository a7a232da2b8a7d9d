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

// group returns the API group, which is empty for the core group.
func (id identity) group() string {
	group, _, hasGroup := strings.Cut(id.APIVersion, "/")
	if !hasGroup {
		return ""
	}
	return group
}

// in reports whether the object is among others, in whatever version of its API.
func (id identity) in(others []identity) bool { return slices.ContainsFunc(others, id.same) }

// same takes a missing namespace to match any.
func (id identity) same(other identity) bool {
	ours := id.Metadata.Namespace
	theirs := other.Metadata.Namespace
	sameNamespace := ours == theirs || ours == "" || theirs == ""
	return sameNamespace && id.Kind == other.Kind && id.Metadata.Name == other.Metadata.Name &&
		id.group() == other.group()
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
	settingKind  = regexp.MustCompile(`^(ServiceAccount|ConfigMap|Secret|(Cluster)?Role(Binding)?|` +
		`PersistentVolume(Claim)?|` +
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

// ofKind returns the objects of some of Kubernetes's own kinds.
func ofKind(ids []identity, kinds ...string) []identity {
	return where(ids, func(id identity) bool {
		return id.stage() != customResources && slices.Contains(kinds, id.Kind)
	})
}

// object is a document of a manifest, with its text as upstream wrote it.
type object struct {
	identity
	text []byte
}

// isOnlyAName reports whether an object has no field beyond its identity, as is common for a namespace.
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

// join returns the objects as one manifest.
func join(objects []object) (stream []byte) {
	for _, o := range objects {
		stream = append(stream, "---\n"...)
		stream = append(stream, bytes.TrimSuffix(o.text, []byte("\n"))...)
		stream = append(stream, '\n')
	}
	return stream
}

// stubs returns a manifest that only names the objects.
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
		numbers[id.Kind]++
		if numbers[id.Kind] == 1 {
			kinds = append(kinds, id.Kind)
		}
	}
	for i, kind := range kinds {
		kinds[i] = fmt.Sprintf("%d %s", numbers[kind], text.Printable(kind))
	}
	return strings.Join(kinds, ", ")
}

func newIdentity(apiVersion, kind, namespace, name string) identity {
	id := identity{APIVersion: apiVersion, Kind: kind}
	id.Metadata.Namespace = namespace
	id.Metadata.Name = name
	return id
}
