package manifests

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/sorted"
)

// SpecSchema returns the JSON Schema of a spec, for editors. It allows every spelling that
// [LoadSpec] reads. LoadSpec checks more than a schema can, such as keys that depend on each other.
func SpecSchema() []byte {
	definitions := schemaDefinitions{}
	root := definitions.mapping(reflect.TypeFor[Spec]())
	// Draft 7 is the newest that all editors know.
	root.Dialect = "http://json-schema.org/draft-07/schema#"
	root.Title = SpecFile
	root.Type = []string{"object"}
	root.Definitions = definitions
	data, _ := json.MarshalIndent(root, "", "  ") // strings, lists and maps always encode
	return append(data, '\n')
}

type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Examples    []string           `json:"examples,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Additional  json.RawMessage    `json:"additionalProperties,omitempty"`
	Definitions schemaDefinitions  `json:"definitions,omitempty"`
}

// schemaDefinitions holds the schema of each struct by its name.
type schemaDefinitions map[string]*schema

// A text may be left unquoted, whatever YAML then takes it for, and a key may be left empty.
var scalarTypes = []string{"string", "number", "boolean", "null"}

// of returns the schema of a type, in the shapes that yamlfile.StrictParser and parser.special read.
func (d schemaDefinitions) of(t reflect.Type) *schema {
	switch t.Kind() {
	case reflect.Pointer:
		return d.of(t.Elem())
	case reflect.Slice:
		item := d.of(t.Elem())
		return &schema{AnyOf: []*schema{{Type: []string{"array"}, Items: item}, item}}
	case reflect.Map:
		value, _ := json.Marshal(d.of(t.Elem()))
		return &schema{Type: []string{"object", "null"}, Additional: value}
	case reflect.Struct:
		name := strings.ToLower(t.Name())
		d[name] = d.mapping(t)
		return &schema{Ref: "#/definitions/" + name}
	case reflect.String:
		return &schema{Type: scalarTypes}
	case reflect.Bool:
		return &schema{Type: []string{"boolean", "string", "null"}}
	}
	panic("the schema has no form for " + t.String())
}

func (d schemaDefinitions) mapping(t reflect.Type) *schema {
	s := &schema{
		Type:       []string{"object", "null"},
		Properties: map[string]*schema{},
		Additional: json.RawMessage("false"),
	}
	for _, field := range reflect.VisibleFields(t) {
		name := field.Tag.Get("yaml")
		if name == "-" || field.Anonymous {
			continue
		}
		key := specKeys[t.Name()+"."+name]
		s.Properties[name] = d.property(field.Type, key)
		if key.required {
			s.Required = append(s.Required, name)
		}
	}
	switch t {
	case reflect.TypeFor[Addon](), reflect.TypeFor[File](), reflect.TypeFor[Image](), reflect.TypeFor[Package]():
		s.Type = append([]string{"object"}, scalarTypes...)
	case reflect.TypeFor[Chart]():
		s.AnyOf = []*schema{{Required: []string{"repo", "version"}}, {Required: []string{"path"}}}
	case reflect.TypeFor[Controller]():
		s.Type = append(s.Type, "boolean", "string")
		s.Pattern = switchSpelling
	}
	return s
}

func (d schemaDefinitions) property(t reflect.Type, key specKey) *schema {
	s := d.of(t)
	if s.Ref != "" {
		// Draft 7 ignores whatever stands beside a $ref.
		s = &schema{AnyOf: []*schema{s}}
	}
	if key.types != nil {
		s.Type = key.types
	}
	s.Description = key.about
	s.Pattern = key.pattern
	s.Examples = key.examples
	return s
}

// anyCase matches a pattern of lower-case words in either case and with spaces around it, as a
// schema's patterns have no flags.
func anyCase(pattern string) string {
	eitherCase := func(letter string) string { return "[" + letter + strings.ToUpper(letter) + "]" }
	return `^\s*(` + regexp.MustCompile(`[a-z]`).ReplaceAllStringFunc(pattern, eitherCase) + `)\s*$`
}

// distributionNames returns a pattern for all that a spec may call a distribution.
func distributionNames() string {
	var names, aliases []string
	for _, distribution := range platform.Distributions() {
		names = append(names, distribution.Name)
		aliases = append(aliases, distribution.Aliases...)
	}
	return strings.Join(slices.Concat(sorted.Set(names), sorted.Set(aliases)), "|")
}
