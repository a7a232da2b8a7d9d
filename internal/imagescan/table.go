package imagescan

import (
	"bytes"
	_ "embed"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

//go:embed operators.yaml
var operatorsFile []byte

// operator is a row of operators.yaml, which describes the fields.
type operator struct {
	Name     string
	Source   string
	Image    pattern
	Settings []string
	Blank    string
	Defaults map[string]string
	Aliases  map[string]string
	Versions map[string]map[string]string
	Operands []operand
}

// operand says which images an operator runs for one kind of object.
type operand struct {
	Kinds        []string
	Assumed      bool
	When, Unless map[string]pattern
	Replaces     []string
	Images       []string
}

// pattern is a regular expression for a whole value.
type pattern struct{ *regexp.Regexp }

// UnmarshalYAML compiles the expression.
func (p *pattern) UnmarshalYAML(node *yaml.Node) (err error) {
	p.Regexp, err = regexp.Compile("^(?:" + node.Value + ")$")
	return err
}

// placeholder matches "{name}" and "{name|other}".
var placeholder = regexp.MustCompile(`\{[^{}]+\}`)

func namesIn(braced string) []string { return strings.Split(strings.Trim(braced, "{}"), "|") }

// operatorTable has the rows, and the sets of what a search has to note for them.
type operatorTable struct {
	operators               []operator
	kinds, fields, settings map[string]bool
}

var table = sync.OnceValue(func() *operatorTable {
	t := &operatorTable{kinds: map[string]bool{}, fields: map[string]bool{}, settings: map[string]bool{}}
	decoder := yaml.NewDecoder(bytes.NewReader(operatorsFile))
	decoder.KnownFields(true)
	if err := decoder.Decode(&t.operators); err != nil {
		panic("operators.yaml: " + err.Error())
	}
	for _, o := range t.operators {
		for _, name := range o.Settings {
			t.settings[name] = true
		}
		for _, rule := range o.Operands {
			o.resolveAliases(rule.Images)
			t.index(rule)
		}
	}
	return t
})

func (o operator) resolveAliases(images []string) {
	for i := range images {
		for name, text := range o.Aliases {
			images[i] = strings.ReplaceAll(images[i], "{"+name+"}", text)
		}
	}
}

func (t *operatorTable) index(rule operand) {
	for _, kind := range rule.Kinds {
		t.kinds[kind] = true
	}
	for _, name := range rule.names() {
		if start := strings.Index(name, "spec."); start >= 0 {
			t.fields[name[start:]] = true
		}
	}
}

// names returns the names that a rule looks up.
func (rule operand) names() []string {
	names := slices.Concat(slices.Collect(maps.Keys(rule.When)), slices.Collect(maps.Keys(rule.Unless)))
	for _, braced := range placeholder.FindAllString(strings.Join(rule.Images, " "), -1) {
		names = append(names, namesIn(braced)...)
	}
	return names
}
