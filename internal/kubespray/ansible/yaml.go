package ansible

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/yamlfile"
)

const (
	// maxValues and maxText count a file with every alias expanded.
	maxValues   = yamlfile.MaxValues
	maxText     = 64 << 20
	maxNesting  = 100
	maxWarnings = 100
)

// document turns one file's YAML nodes into values.
type document struct {
	file         *file
	source       Source
	values, text int
	warnings     []string
}

// pair is one entry of a mapping.
type pair struct{ key, value *yaml.Node }

// ParseVars reads the text of a YAML or JSON file of variables, and returns
// warnings of keys that it sets twice. The file name is for messages.
func ParseVars(name, content string, source Source) (Vars, []string, error) {
	return (&file{name: name, content: content}).parseVars(source)
}

func (f *file) parseVars(source Source) (Vars, []string, error) {
	doc := &document{file: f, source: source}
	root, err := f.parse()
	if err != nil {
		return nil, nil, err
	}
	vars, err := doc.vars(root)
	return vars, doc.warnings, err
}

func (d *document) errorf(node *yaml.Node, format string, args ...any) error {
	position := (&Variable{File: d.file.name, Line: node.Line}).Position()
	return fmt.Errorf("%s: %s", position, fmt.Sprintf(format, args...))
}

func (d *document) warnf(node *yaml.Node, format string, args ...any) {
	warning := d.errorf(node, format, args...).Error()
	if len(d.warnings) < maxWarnings && !slices.Contains(d.warnings, warning) {
		d.warnings = append(d.warnings, warning)
	}
}

// isEmpty holds for null, "", [], 0 and false, which Ansible takes for no variables.
func (d *document) isEmpty(node *yaml.Node) bool {
	if node.Kind != yaml.ScalarNode {
		return node.Kind == yaml.SequenceNode && len(node.Content) == 0
	}
	value, err := d.scalar(node)
	return err == nil && !jinja.Truthy(value)
}

// vars reads a mapping of variables.
func (d *document) vars(node *yaml.Node) (Vars, error) {
	if d.isEmpty(node) {
		return Vars{}, nil
	}
	pairs, err := d.pairs(node, 0)
	if err != nil {
		return nil, err
	}
	vars := make(Vars, len(pairs))
	for _, p := range pairs {
		value, err := d.value(p.value, 0, false)
		if err != nil {
			return nil, err
		}
		vars[p.key.Value] = d.file.variable(p.key.Value, value, d.source, p.key.Line)
	}
	return vars, nil
}

// visit counts a node against the limits and follows it if it is an alias.
func (d *document) visit(node *yaml.Node, depth int) (*yaml.Node, error) {
	d.values++
	if d.values > maxValues {
		return nil, d.errorf(node, "the file has more than %d values once its aliases are expanded", maxValues)
	}
	d.text += len(unalias(node).Value)
	if d.text > maxText {
		return nil, d.errorf(node, "the file has more than %d MiB once its aliases are expanded", maxText>>20)
	}
	if depth > maxNesting {
		return nil, d.errorf(node, "values are nested more than %d deep, or an alias contains itself", maxNesting)
	}
	return unalias(node), nil
}

func unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

// pairs returns a mapping's entries, merged ones first. Where a key repeats, the last one counts.
func (d *document) pairs(node *yaml.Node, depth int) ([]pair, error) {
	node, err := d.visit(node, depth)
	if err != nil || isNull(node) {
		return nil, err
	}
	if node.Kind != yaml.MappingNode {
		return nil, d.errorf(node, "expected a mapping of the form name: value")
	}
	var merged, own []pair
	lines := make(map[string]int, len(node.Content)/2)
	for entry := range slices.Chunk(node.Content, 2) {
		key, err := d.visit(entry[0], depth)
		if err != nil {
			return nil, err
		}
		switch {
		case key.Kind != yaml.ScalarNode:
			return nil, d.errorf(key, `a key is itself a mapping or list; quote a value that starts with "{{"`)
		case key.Tag == "!!merge":
			more, err := d.merged(entry[1], depth+1)
			if err != nil {
				return nil, err
			}
			merged = append(merged, more...)
		default:
			if line, repeated := lines[key.Value]; repeated {
				d.warnf(key, "%s is also set on line %d; the last value counts", key.Value, line)
			}
			lines[key.Value] = key.Line
			own = append(own, pair{key, entry[1]})
		}
	}
	return append(merged, own...), nil
}

// merged returns the entries of a << key. In a list of mappings the first one wins.
func (d *document) merged(node *yaml.Node, depth int) ([]pair, error) {
	if isNull(unalias(node)) {
		return nil, d.errorf(node, "<< needs a mapping to merge")
	}
	if unalias(node).Kind != yaml.SequenceNode {
		return d.pairs(node, depth)
	}
	var merged []pair
	for _, item := range slices.Backward(unalias(node).Content) {
		pairs, err := d.pairs(item, depth)
		if err != nil {
			return nil, err
		}
		merged = append(merged, pairs...)
	}
	return merged, nil
}

func (d *document) value(node *yaml.Node, depth int, unsafe bool) (jinja.Value, error) {
	node, err := d.visit(node, depth)
	if err != nil {
		return nil, err
	}
	unsafe = unsafe || node.Tag == "!unsafe"
	switch node.Kind {
	case yaml.MappingNode:
		return d.dict(node, depth+1, unsafe)
	case yaml.SequenceNode:
		list := make([]jinja.Value, len(node.Content))
		for i, item := range node.Content {
			list[i], err = d.value(item, depth+1, unsafe)
			if err != nil {
				return nil, err
			}
		}
		return list, nil
	default:
		value, err := d.scalar(node)
		if text, ok := value.(string); ok && unsafe {
			return jinja.Unsafe(text), err
		}
		return value, err
	}
}

func (d *document) dict(node *yaml.Node, depth int, unsafe bool) (jinja.Value, error) {
	pairs, err := d.pairs(node, depth)
	if err != nil {
		return nil, err
	}
	dict := jinja.NewDict()
	for _, p := range pairs {
		key, err := d.key(p.key)
		if err != nil {
			return nil, err
		}
		value, err := d.value(p.value, depth, unsafe)
		if err != nil {
			return nil, err
		}
		dict.Set(key, value)
	}
	return dict, nil
}

func (d *document) key(node *yaml.Node) (jinja.Value, error) {
	if node.Value == "=" { // Ansible refuses it only as a value.
		return node.Value, nil
	}
	return d.scalar(node)
}

func (d *document) scalar(node *yaml.Node) (jinja.Value, error) {
	if node.Style == 0 {
		value, err := yamlfile.ReadPlain(node.Value)
		if err != nil {
			return nil, d.errorf(node, "%v; put the value in quotes", err)
		}
		return value, nil
	}
	switch node.Tag {
	case "!!str", "!unsafe", "!!timestamp", "!!binary", "!!python/unicode":
		return node.Value, nil
	case "!vault", "!vault-encrypted":
		return Vaulted{Ciphertext: node.Value}, nil
	case "!!null":
		return nil, nil
	case "!!int", "!!bool", "!!float":
		return d.typed(node)
	}
	if d.file.key != nil { // The tag may be a password that lacks its quotes.
		return nil, d.errorf(node, "Ansible does not know this tag; quote a value that starts with !")
	}
	return nil, d.errorf(node, "Ansible does not know the tag %s; quote a value that starts with !", node.Tag)
}

// typed reads a scalar whose tag makes it a number or a bool.
func (d *document) typed(node *yaml.Node) (jinja.Value, error) {
	_, value := yamlfile.Resolve(node.Value)
	number, err := strconv.ParseFloat(node.Value, 64)
	if node.Tag == "!!float" && !errors.Is(err, strconv.ErrSyntax) {
		return number, nil
	}
	if _, isText := value.(string); isText {
		return nil, d.errorf(node, "the value does not fit the tag %s; remove the tag", node.Tag)
	}
	return value, nil
}
