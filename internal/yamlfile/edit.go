package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

var (
	// Words, whole numbers and versions of three parts read back as they were typed.
	plain      = regexp.MustCompile(`^([A-Za-z_/][\w./+-]*|0|-?[1-9]\d*|\d+\.\d+\.\d[\w.+-]*)$`)
	structured = regexp.MustCompile(`^(\[|\{[^{%#]|["'].*["']$)`)
)

// TypedValue returns the YAML for a value typed on a command line. Booleans, whole numbers, [lists],
// {mappings} and quoted text keep their meaning, and anything else is text: 1.30 stays 1.30.
func TypedValue(typed string) (string, error) {
	switch {
	case !utf8.ValidString(typed):
		return "", errors.New("the value is not UTF-8")
	case plain.MatchString(typed):
		return typed, nil
	case !structured.MatchString(typed):
		return strconv.Quote(typed), nil // Go's quoting is also YAML's.
	}
	if _, err := parseValue(typed); err != nil || strings.ContainsAny(typed, "\r\n") {
		return "", fmt.Errorf("%s starts as a YAML list, mapping or quotation, but is not one on one line; "+
			"for plain text, put it in a further pair of quotes", typed)
	}
	return typed, nil
}

// QuoteText returns the YAML for a value that is text whatever it looks like.
func QuoteText(text string) string {
	if node, err := parseValue(text); err == nil && node.Tag == "!!str" && plain.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// parseValue reads a value that has to fit inside braces.
func parseValue(value string) (*yaml.Node, error) {
	root, err := parse("{key: " + value + ", next: 0}")
	if err == nil && len(root.Content) != 4 {
		err = errors.New("more than one value")
	}
	if err != nil {
		return nil, err
	}
	return root.Content[1], nil
}

func parse(text string) (*yaml.Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, err
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return nil, errors.New("not a mapping")
	}
	return document.Content[0], nil
}

// Set returns file with value, which is YAML on one line, under key in the top-level mapping
// section. It adds either if it is missing. An anchor on the old value stays, so its aliases follow.
func Set(file []byte, section, key, value string) ([]byte, error) {
	codec := encodingOf(file)
	text, err := codec.NewDecoder().Bytes(file)
	if err != nil {
		return nil, err
	}
	root, err := parse(string(text))
	if err != nil {
		return nil, err
	}
	wanted, err := parseValue(value)
	if err != nil {
		return nil, err
	}
	// Each way to write the change is read back, so a layout that is misjudged cannot change anything else.
	for _, edited := range newSource(string(text)).set(root, section, key, value, wanted) {
		if got, err := parse(edited); err == nil && sameContent(root, got) {
			return codec.NewEncoder().Bytes([]byte(edited))
		}
	}
	return nil, fmt.Errorf("%s.%s cannot be set without disturbing what is around it; set it by hand", section, key)
}

func encodingOf(file []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(file, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(file, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(file, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return encoding.Nop
}

// set returns the ways to write the change, best first, and makes the same change to root.
func (s source) set(root *yaml.Node, section, key, value string, wanted *yaml.Node) []string {
	entry := QuoteText(key) + ": " + value
	pair := []*yaml.Node{{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}, wanted}
	mapping := &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map", Content: pair}
	sectionKey, parent := find(root, section)
	switch {
	case parent == nil:
		if merge, _ := find(root, "<<"); merge != nil {
			return nil // The section may come from there.
		}
		lines := []string{section + ":", "  " + entry}
		if isFlow(root) {
			lines = []string{section + ": {" + entry + "}"}
		}
		edits := s.insert(root, lines...)
		root.Content = append(root.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: section}, mapping)
		return edits
	case parent.Kind == yaml.AliasNode:
		edited := s.replace(sectionKey, parent, "{<<: *"+parent.Value+", "+entry+"}")
		mergeKey := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!merge", Value: "<<"}
		mapping.Content = append(mapping.Content, mergeKey, parent.Alias)
		*parent = *mapping
		return []string{edited}
	case parent.Tag == "!!null":
		edits := []string{s.replace(sectionKey, parent, "{"+entry+"}")}
		if parent.Value == "" {
			asBlock := s.addLines(s.endOfLine(s.afterColon(sectionKey)), sectionKey.Column+1, entry)
			edits = slices.Insert(edits, 0, asBlock)
		}
		*parent = *mapping
		return edits
	case parent.Kind != yaml.MappingNode:
		return nil
	}
	oldKey, old := find(parent, key)
	if old == nil {
		edits := s.insert(parent, entry)
		parent.Content = append(parent.Content, pair...)
		return edits
	}
	if quote := quoteOf(old); wanted.Kind == yaml.ScalarNode && wanted.Style == 0 && isWord(wanted) {
		value = quote + value + quote
	}
	edited := s.replace(oldKey, old, value)
	*old = *wanted
	return []string{edited}
}

func quoteOf(node *yaml.Node) string {
	return map[yaml.Style]string{yaml.SingleQuotedStyle: "'", yaml.DoubleQuotedStyle: `"`}[node.Style]
}

// isWord reports whether quotes leave a plain value's meaning alone, also for Ansible, to which `no` is false.
func isWord(node *yaml.Node) bool { return node.Tag == "!!str" && node.Decode(new(bool)) != nil }

func find(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Kind == yaml.ScalarNode && pair[0].Value == name {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}

func sameContent(a, b *yaml.Node) bool {
	a, errA := Expand(a)
	b, errB := Expand(b)
	return errA == nil && errB == nil && equal(a, b)
}

func equal(a, b *yaml.Node) bool {
	if a.Kind != b.Kind || a.Tag != b.Tag || a.Value != b.Value {
		return false
	}
	if a.Kind != yaml.MappingNode {
		return slices.EqualFunc(a.Content, b.Content, equal)
	}
	samePair := func(p, q []*yaml.Node) bool { return slices.EqualFunc(p, q, equal) }
	return slices.EqualFunc(sortedPairs(a), sortedPairs(b), samePair)
}

func sortedPairs(mapping *yaml.Node) [][]*yaml.Node {
	byKey := func(p, q []*yaml.Node) int { return strings.Compare(p[0].Value, q[0].Value) }
	return slices.SortedStableFunc(slices.Chunk(mapping.Content, 2), byKey)
}
