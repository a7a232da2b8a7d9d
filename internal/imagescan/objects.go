package imagescan

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// resource is an object from which an operator makes pods.
type resource struct {
	// kind is like "Cluster.postgresql.cnpg.io".
	kind, document string
	// fields has those of its values that the table of operators names, by paths such as "spec.version".
	fields map[string]string
}

// noteObject notes what an object means for the images of other objects and charts.
func (s *search) noteObject(kind string, m *mapping, at *place) {
	if at.parent != nil { // It is nested in another, and so not applied.
		return
	}
	qualified := kind + "." + path.Dir(m.text("apiVersion"))
	switch {
	case kind == "CustomResourceDefinition":
		s.noteAPIs(s.mapping(m.values["spec"]))
	case kind == "Role" || kind == "ClusterRole":
		for _, rule := range s.items(m.values["rules"]) {
			s.noteRule(s.mapping(rule))
		}
	case kind == "ClusterRoleBinding":
		s.createsPods = s.createsPods || s.textAt(m, "roleRef.name") == "cluster-admin"
	case table().kinds[qualified]:
		fields := map[string]string{}
		for name := range table().fields {
			fields[name] = s.textAt(m, name)
		}
		s.resources = append(s.resources, resource{kind: qualified, document: at.document, fields: fields})
	}
}

// items returns the items of a list, and none for anything else.
func (s *search) items(list *yaml.Node) []*yaml.Node {
	if list == nil || list.Kind != yaml.SequenceNode || !s.spend(len(list.Content), 0) {
		return nil
	}
	return list.Content
}

// textAt returns the scalar under a path of keys. For a list or mapping that is not empty it returns "true".
func (s *search) textAt(m *mapping, name string) string {
	key, rest, isDeeper := strings.Cut(name, ".")
	value := m.values[key]
	switch {
	case value == nil:
		return ""
	case isDeeper:
		return s.textAt(s.mapping(value), rest)
	case len(value.Content) > 0:
		return "true"
	}
	return m.text(key)
}

var apiName = regexp.MustCompile(`^[a-z0-9.-]+/[a-z0-9-]+/[\w-]+$`)

// noteAPIs notes what the spec of a CRD makes the cluster serve.
func (s *search) noteAPIs(spec *mapping) {
	versions := []string{spec.text("version")} // apiextensions.k8s.io/v1beta1 had this.
	for _, item := range s.items(spec.values["versions"]) {
		if version := s.mapping(item); version.text("served") != "false" {
			versions = append(versions, version.text("name"))
		}
	}
	for _, version := range versions {
		api := spec.text("group") + "/" + version + "/" + s.textAt(spec, "names.kind")
		if apiName.MatchString(api) {
			s.APIs = append(s.APIs, path.Dir(api), api)
		}
	}
}

// noteRule notes whether a rule of a role lets a program start containers.
func (s *search) noteRule(m *mapping) {
	has := func(key string, wanted ...string) bool {
		isWanted := func(item *yaml.Node) bool { return slices.Contains(wanted, resolved(item).Value) }
		return slices.ContainsFunc(s.items(m.values[key]), isWanted)
	}
	if !has("verbs", "create", "*") {
		return
	}
	isCore := has("apiGroups", "", "apps", "batch", "*")
	s.createsWorkloads = s.createsWorkloads || has("resources", "deployments", "statefulsets", "daemonsets")
	s.createsPods = s.createsPods || isCore && has("resources", "pods", "jobs", "*")
}

// noteSetting notes the value of a key, variable or flag that changes an operator's images.
func (s *search) noteSetting(value string, at *place) {
	name := at.name
	if strings.HasPrefix(value, "--") {
		name, value, _ = strings.Cut(value, "=")
	}
	name = strings.TrimPrefix(name, "--")
	if table().settings[name] && value != "" && !at.inSchema && !at.inSecret {
		s.settings[name] = value
	}
}
