package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/text"
)

const (
	maxNodes = 200_000 // with aliases expanded, as is maxText
	maxText  = 8 << 20
	maxDepth = 64
)

// StrictParser collects one file's problems, and knows the line of each key path such as "nodes[1].os".
type StrictParser struct {
	File string
	// Noun is what messages call the file.
	Noun string
	// Special, if set, sees each value first, and reports whether it has dealt with it.
	Special func(node *yaml.Node, t reflect.Type, path string) bool
	// Lines is filled by Parse.
	Lines map[string]int

	problems []error
}

// Parse returns the file's root, checked against the shape of t and ready to be decoded.
func (p *StrictParser) Parse(data []byte, t reflect.Type) (*yaml.Node, error) {
	root, err := p.document(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.File, err)
	}
	p.Lines = map[string]int{"": 1}
	p.conform(root, t, "")
	return root, p.Err()
}

// Err joins the problems reported so far.
func (p *StrictParser) Err() error { return errors.Join(p.problems...) }

func (p *StrictParser) document(data []byte) (*yaml.Node, error) {
	if err := Size(data); err != nil {
		return nil, err
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("the %s is empty; it needs at least a name", p.Noun)
	} else if err != nil {
		return nil, Explain(data, err)
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second.Content[0].Tag != "!!null") {
		return nil, fmt.Errorf("the %s is one YAML document; remove the second `---`", p.Noun)
	}
	return Expand(document.Content[0])
}

// Expand copies a node without its aliases, anchors and comments, and refuses one that is then too large.
func Expand(node *yaml.Node) (*yaml.Node, error) {
	return new(expansion).expand(node, 0)
}

// expansion counts what has been copied.
type expansion struct{ nodes, text int }

func (e *expansion) expand(node *yaml.Node, depth int) (*yaml.Node, error) {
	e.nodes++
	e.text += len(node.Value)
	switch {
	case e.nodes > maxNodes:
		return nil, fmt.Errorf("line %d: past the limit of %d values, with aliases expanded", node.Line, maxNodes)
	case e.text > maxText:
		return nil, fmt.Errorf("line %d: past the limit of %s, with aliases expanded", node.Line, text.Size(maxText))
	case depth > maxDepth:
		return nil, fmt.Errorf("line %d: nested past the limit of %d levels, or an alias contains itself",
			node.Line, maxDepth)
	}
	if node.Kind == yaml.AliasNode {
		return e.expand(node.Alias, depth+1)
	}
	style := node.Style &^ yaml.FlowStyle
	plain := &yaml.Node{Kind: node.Kind, Style: style, Tag: node.Tag, Value: node.Value, Line: node.Line}
	for _, child := range node.Content {
		child, err := e.expand(child, depth+1)
		if err != nil {
			return nil, err
		}
		plain.Content = append(plain.Content, child)
	}
	return plain, nil
}

// Report records err, if there is one, at the line of path or of the nearest key above it.
func (p *StrictParser) Report(path string, err error) {
	if err == nil {
		return
	}
	for p.Lines[path] == 0 {
		path = path[:max(strings.LastIndexAny(path, ".["), 0)]
	}
	p.problems = append(p.problems, fmt.Errorf("%s:%d: %w", p.File, p.Lines[path], err))
}

// Reportf is Report with a format.
func (p *StrictParser) Reportf(path, format string, args ...any) {
	p.Report(path, fmt.Errorf(format, args...))
}

// conform checks that node has the shape of t, and rewrites the short forms that people type.
func (p *StrictParser) conform(node *yaml.Node, t reflect.Type, path string) {
	if p.Lines[path] == 0 {
		p.Lines[path] = node.Line
	}
	switch {
	case node.Tag == "!!null":
	case p.Special != nil && p.Special(node, t, path):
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
			p.Reportf(path, "%s must be a single value, not a list or mapping", path)
		}
	default:
		p.conformMapping(node, t, path)
	}
}

// BecomeValueOf turns node into a mapping that has it under key.
func BecomeValueOf(key string, node *yaml.Node) {
	*node = yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: key}, new(*node)}}
}

func (p *StrictParser) conformMapping(node *yaml.Node, t reflect.Type, path string) {
	fields := fieldsOf(t)
	known := slices.Sorted(maps.Keys(fields))
	if node.Kind != yaml.MappingNode {
		p.Reportf(path, "expected `key: value` pairs for %s", p.describe(path, known))
		return
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		value := pair[1]
		child := strings.TrimPrefix(path+"."+key.Value, ".")
		p.Lines[child] = key.Line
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
			suggestion := text.DidYouMean(key.Value, known)
			p.Reportf(child, "unknown key %q in %s%s", key.Value, p.describe(path, known), suggestion)
		}
	}
}

func (p *StrictParser) describe(path string, keys []string) string {
	switch {
	case path == "":
		return "the " + p.Noun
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
