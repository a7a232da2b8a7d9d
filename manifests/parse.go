package manifests

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/text"
)

const (
	maxSpecSize  = 1 << 20
	maxSpecNodes = 200_000 // with aliases expanded
	maxSpecDepth = 64
)

// LoadSpec reads a spec file. Its error lists every problem, each with its line.
func LoadSpec(path string) (*Spec, error) {
	data, err := text.ReadFile(path, maxSpecSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Usage.Errorf("%s does not exist; write one with `spraycan init`, or name yours with -f", path)
	}
	if err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	spec, err := ParseSpec(path, data)
	return spec, fault.Usage.Wrap(err)
}

// ParseSpec reads data as if it were the spec file at path.
func ParseSpec(path string, data []byte) (*Spec, error) {
	root, err := parseDocument(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	p := &parser{file: path, lines: map[string]int{"": 1}}
	p.conform(root, reflect.TypeFor[Spec](), "")
	if len(p.problems) > 0 {
		return nil, errors.Join(p.problems...)
	}
	spec := &Spec{File: path, Dir: filepath.Dir(path)}
	if err := root.Decode(spec); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if p.normalize(spec); len(p.problems) > 0 {
		return nil, errors.Join(p.problems...)
	}
	return spec, nil
}

func parseDocument(data []byte) (*yaml.Node, error) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, errors.New("the spec is empty; it needs at least a name")
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second.Content[0].Tag != "!!null") {
		return nil, errors.New("a spec is one YAML document; remove the second `---`")
	}
	budget := maxSpecNodes
	return expand(document.Content[0], 0, &budget)
}

// expand copies a node without its aliases, anchors and comments.
func expand(node *yaml.Node, depth int, budget *int) (*yaml.Node, error) {
	if *budget--; *budget < 0 || depth > maxSpecDepth {
		return nil, fmt.Errorf("line %d: past the limit of %d values or %d levels, with aliases expanded", node.Line, maxSpecNodes, maxSpecDepth)
	}
	if node.Kind == yaml.AliasNode {
		return expand(node.Alias, depth+1, budget)
	}
	plain := &yaml.Node{Kind: node.Kind, Style: node.Style &^ yaml.FlowStyle, Tag: node.Tag, Value: node.Value, Line: node.Line}
	for _, child := range node.Content {
		child, err := expand(child, depth+1, budget)
		if err != nil {
			return nil, err
		}
		plain.Content = append(plain.Content, child)
	}
	return plain, nil
}

// parser collects a spec's problems, and knows the line of each key path such as "nodes[1].os".
type parser struct {
	file     string
	lines    map[string]int
	problems []error
}

// report records err, if there is one, at the line of path or of the nearest key above it.
func (p *parser) report(path string, err error) {
	if err == nil {
		return
	}
	for p.lines[path] == 0 {
		path = path[:max(strings.LastIndexAny(path, ".["), 0)]
	}
	p.problems = append(p.problems, fmt.Errorf("%s:%d: %w", p.file, p.lines[path], err))
}

func (p *parser) reportf(path, format string, args ...any) {
	p.report(path, fmt.Errorf(format, args...))
}

// conform checks that node has the shape of t, and rewrites the short forms that people type.
func (p *parser) conform(node *yaml.Node, t reflect.Type, path string) {
	if p.lines[path] == 0 {
		p.lines[path] = node.Line
	}
	switch {
	case node.Tag == "!!null":
	case path == "vars":
		p.checkVars(node)
	case t == reflect.TypeFor[Vars]():
		p.checkValues(node, path)
	case t == reflect.TypeFor[Addon]() && node.Kind == yaml.ScalarNode:
		becomeValueOf("name", node)
	case t == reflect.TypeFor[Controller]() && node.Kind == yaml.ScalarNode:
		if node.Decode(new(bool)) != nil {
			p.reportf(path, "controller is either false or a mapping, such as {python: %q}", node.Value)
		}
	case t == reflect.TypeFor[File]() && node.Kind == yaml.ScalarNode:
		becomeValueOf("url", node)
	case t.Kind() == reflect.Pointer:
		p.conform(node, t.Elem(), path)
	case t.Kind() == reflect.Slice:
		if node.Kind != yaml.SequenceNode {
			*node = yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{new(*node)}}
		}
		node.Content = slices.DeleteFunc(node.Content, func(item *yaml.Node) bool { return item.Tag == "!!null" })
		for i, item := range node.Content {
			p.conform(item, t.Elem(), fmt.Sprintf("%s[%d]", path, i))
		}
	case t.Kind() == reflect.String:
		if node.Kind != yaml.ScalarNode {
			p.reportf(path, "%s must be a single value, not a list or mapping", path)
		}
	default:
		p.conformMapping(node, t, path)
	}
}

// becomeValueOf turns node into a mapping that has it under key.
func becomeValueOf(key string, node *yaml.Node) {
	*node = yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: key}, new(*node)}}
}

func (p *parser) conformMapping(node *yaml.Node, t reflect.Type, path string) {
	fields := fieldsOf(t)
	known := slices.Sorted(maps.Keys(fields))
	if node.Kind != yaml.MappingNode {
		p.reportf(path, "expected `key: value` pairs for %s", describe(path, known))
		return
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		child := strings.TrimPrefix(path+"."+key.Value, ".")
		p.lines[child] = key.Line
		switch {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			for _, merged := range value.Content {
				p.conformMapping(merged, t, path)
			}
		case key.Tag == "!!merge":
			p.conformMapping(value, t, path)
		case t.Kind() == reflect.Map:
			p.conform(value, t.Elem(), child)
		case fields[key.Value] != nil:
			p.conform(value, fields[key.Value], child)
		default:
			p.reportf(child, "unknown key %q in %s%s", key.Value, describe(path, known), text.DidYouMean(key.Value, known))
		}
	}
}

func describe(path string, keys []string) string {
	switch {
	case path == "":
		return "the spec"
	case len(keys) == 0:
		return path
	}
	return fmt.Sprintf("%s (%s)", path, strings.Join(keys, ", "))
}

// fieldsOf returns the YAML keys of a struct type, and nothing for a map.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	if t.Kind() == reflect.Struct {
		for _, field := range reflect.VisibleFields(t) {
			if key := field.Tag.Get("yaml"); key != "-" && !field.Anonymous {
				fields[key] = field.Type
			}
		}
	}
	return fields
}

// UnmarshalYAML reads a mapping, or a boolean that switches the controller on or off.
func (c *Controller) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		var enabled bool
		err := node.Decode(&enabled)
		c.Disabled = !enabled
		return err
	}
	type fields Controller
	return node.Decode((*fields)(c))
}
