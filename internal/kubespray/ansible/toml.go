package ansible

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
	"go.yaml.in/yaml/v3"
)

// maxTOMLSize is small, as the parser takes much more time for each value than YAML's does.
const maxTOMLSize = 2 << 20

// deepTOML matches a key or a value that is nested past maxNesting, on which the parser is slow.
var deepTOML = regexp.MustCompile(`(?m)(?:[\[{][^\]}]*?){100}|^[\s\[]*(?:[\w"' -]+\.){100}`)

// chooseTOMLParser allows for Ansible's trying INI first, whatever a file's name.
func chooseTOMLParser(f *file) (parser, error) {
	trial := newInventory()
	tomlErr := trial.parseTOML(f)
	switch {
	case newInventory().parseINI(f) != nil:
		return (*Inventory).parseTOML, tomlErr
	case tomlErr == nil && len(trial.hosts) > 0:
		return nil, fmt.Errorf("%s: Ansible would take this TOML for INI, and lose its hosts; "+
			"write a variable as name = value, with the spaces", f.name)
	}
	return (*Inventory).parseINI, nil
}

// parseTOML reads a TOML inventory, which has the shape of a YAML one but for its list of children.
func (inv *Inventory) parseTOML(f *file) error {
	switch {
	case strings.HasPrefix(f.content, byteOrderMark):
		return fmt.Errorf("%s: %w", f.name, errByteOrderMark)
	case len(f.content) > maxTOMLSize || deepTOML.MatchString(f.content):
		return fmt.Errorf("%s: a TOML inventory is limited to %d MiB, and to values nested %d deep",
			f.name, maxTOMLSize>>20, maxNesting)
	}
	var groups map[string]any
	meta, err := toml.Decode(f.content, &groups)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok { // Its message may quote a password.
		return fmt.Errorf("%s:%d: this is not valid TOML; look for text that lacks its quotes, or a repeated key",
			f.name, syntax.Position.Line)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	if needsNewerTOML(f.content) {
		return fmt.Errorf("%s: Ansible reads only TOML 1.0; keep each { } on one line with no comma at its end, "+
			`and write \e and \x as \u`, f.name)
	}
	order := tomlOrder{}
	for i, key := range slices.Backward(meta.Keys()) {
		for depth := range key {
			order[key[:depth+1].String()] = i
		}
	}
	root := order.node(groups, nil)
	for group := range slices.Chunk(root.Content, 2) {
		if err := reshapeTOMLGroup(group[1]); err != nil {
			return fmt.Errorf("%s: the group %s: %w", f.name, group[0].Value, err)
		}
	}
	return inv.parseGroups(f, root)
}

var (
	// tomlText matches a string or a comment.
	tomlText = regexp.MustCompile(`(?s)"""(?:\\.|.)*?"{3,5}|'''.*?'{3,5}|"(?:\\.|[^"])*"|'[^']*'|#[^\n]*`)
	// tomlBrackets matches an innermost list or inline table.
	tomlBrackets = regexp.MustCompile(`\[[^\[\]{}]*\]|\{[^\[\]{}]*\}`)
	newerEscape  = regexp.MustCompile(`^"(?:[^\\]|\\[^ex])*\\[ex]`)
	newerTable   = regexp.MustCompile(`^\{.*(?:\n|,\s*\})`)
)

// needsNewerTOML finds what the parser takes as TOML 1.1, and Python's does not.
func needsNewerTOML(content string) bool {
	if slices.ContainsFunc(tomlText.FindAllString(content, -1), newerEscape.MatchString) {
		return true
	}
	content = tomlText.ReplaceAllString(content, "x")
	for tomlBrackets.MatchString(content) {
		if slices.ContainsFunc(tomlBrackets.FindAllString(content, -1), newerTable.MatchString) {
			return true
		}
		content = tomlBrackets.ReplaceAllString(content, "x")
	}
	return false
}

// reshapeTOMLGroup turns the list of children into a mapping, and refuses what only YAML may have.
func reshapeTOMLGroup(group *yaml.Node) error {
	if group.Kind != yaml.MappingNode {
		return nil
	}
	for section := range slices.Chunk(group.Content, 2) {
		name := section[0].Value
		value := section[1]
		switch {
		case (name == "hosts" || name == "vars") && value.Kind != yaml.MappingNode:
			return fmt.Errorf("its %s must be a table", name)
		case name == "children" && value.Kind != yaml.SequenceNode:
			return errors.New("its children must be a list of names")
		case name == "children":
			children := yaml.Node{Kind: yaml.MappingNode}
			for _, child := range value.Content {
				children.Content = append(children.Content, child, &yaml.Node{Kind: yaml.ScalarNode})
			}
			*value = children
		}
	}
	return nil
}

// tomlOrder has the place at which each key is first written, which the parser's maps do not keep.
type tomlOrder map[string]int

func (o tomlOrder) node(value any, path toml.Key) *yaml.Node {
	switch value := value.(type) {
	case map[string]any:
		return o.mapping(value, path)
	case []map[string]any:
		return tomlList(o, value, path)
	case []any:
		return tomlList(o, value, path)
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: value}
	case float64:
		number := strconv.FormatFloat(value, 'g', -1, 64)
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!float", Style: yaml.TaggedStyle, Value: number}
	case time.Time:
		return o.node(strings.TrimSuffix(value.Format(time.DateTime), " 00:00:00"), path)
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
}

func (o tomlOrder) mapping(table map[string]any, path toml.Key) *yaml.Node {
	below := func(key string) toml.Key { return append(slices.Clip(path), key) }
	keys := slices.Sorted(maps.Keys(table))
	slices.SortStableFunc(keys, func(a, b string) int { return o[below(a).String()] - o[below(b).String()] })
	node := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range keys {
		node.Content = append(node.Content, o.node(key, nil), o.node(table[key], below(key)))
	}
	return node
}

func tomlList[T any](o tomlOrder, items []T, path toml.Key) *yaml.Node {
	node := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range items {
		node.Content = append(node.Content, o.node(item, path))
	}
	return node
}
