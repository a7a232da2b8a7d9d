package yamlfile

import (
	"cmp"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// source finds nodes in a file's text. The parser tells only where each starts.
type source struct {
	text    string
	lines   []int // the offset of each
	newline string
}

var (
	lineBreak        = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)
	newline          = regexp.MustCompile(`\r\n|[\r\n]`)
	restOfLine       = regexp.MustCompile(`^[^\r\n]*`)
	properties       = regexp.MustCompile(`^(\s*(&[\w-]+|![^\s,\]}]*))*`)
	propertiesOnLine = regexp.MustCompile(`^([ \t]+[&!]\S*)*`)
	blank            = regexp.MustCompile(`^(\s|#[^\r\n]*)*`)
	colon            = regexp.MustCompile(`^\s*:`)
	closing          = regexp.MustCompile(`^(\s|,|#[^\r\n]*)*[\]}]`)
	doubleQuoted     = regexp.MustCompile(`^"(?s:[^"\\]|\\.)*"`)
	singleQuoted     = regexp.MustCompile(`^'([^']|'')*'`)
)

func newSource(text string) source {
	s := source{text: text, lines: []int{0}, newline: cmp.Or(newline.FindString(text), "\n")}
	for _, at := range lineBreak.FindAllStringIndex(text, -1) {
		s.lines = append(s.lines, at[1])
	}
	return s
}

func isFlow(node *yaml.Node) bool { return node.Style&yaml.FlowStyle != 0 }

func isEmpty(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.Value == "" && node.Style&^yaml.TaggedStyle == 0
}

func (s source) skip(at int, pattern *regexp.Regexp) int {
	return at + len(pattern.FindString(s.text[at:]))
}

func (s source) endOfLine(at int) int { return s.skip(at, restOfLine) }

func (s source) afterColon(key *yaml.Node) int { return s.skip(s.end(key), colon) }

// start is where a node begins, with its anchor and tag.
func (s source) start(node *yaml.Node) int {
	if node.Line > len(s.lines) {
		return len(s.text)
	}
	at := s.lines[node.Line-1]
	for range node.Column - 1 {
		_, size := utf8.DecodeRuneInString(s.text[at:])
		at += size
	}
	return at
}

func (s source) afterProperties(node *yaml.Node) int {
	if node.Anchor == "" && node.Style&yaml.TaggedStyle == 0 {
		return s.start(node)
	}
	return s.skip(s.start(node), properties)
}

// content is where a node begins, without its anchor and tag.
func (s source) content(node *yaml.Node) int { return s.skip(s.afterProperties(node), blank) }

func (s source) end(node *yaml.Node) int {
	at := s.content(node)
	switch {
	case isEmpty(node):
		return s.afterProperties(node)
	case node.Kind == yaml.AliasNode:
		return at + len("*") + len(node.Value)
	case node.Style&yaml.DoubleQuotedStyle != 0:
		return s.skip(at, doubleQuoted)
	case node.Style&yaml.SingleQuotedStyle != 0:
		return s.skip(at, singleQuoted)
	case node.Kind != yaml.ScalarNode:
		if isFlow(node) && strings.IndexAny(s.text[at:], "[{") == 0 { // the pair in [a: b] has no braces
			return s.skip(s.endOfEntries(node), closing)
		}
		return s.endOfEntries(node)
	case node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		at = s.endOfLine(at)
	}
	// Folding changes only the space between words.
	for word := range strings.FieldsSeq(node.Value) {
		if i := strings.Index(s.text[at:], word); i >= 0 {
			at += i + len(word)
		}
	}
	return at
}

func (s source) endOfEntries(collection *yaml.Node) int {
	entries := collection.Content
	if len(entries) == 0 {
		return s.content(collection) + len("{")
	}
	last := entries[len(entries)-1]
	if collection.Kind == yaml.MappingNode && isEmpty(last) && last.Anchor == "" {
		return s.afterColon(entries[len(entries)-2])
	}
	return s.end(last)
}

func (s source) splice(from, to int, with string) string { return s.text[:from] + with + s.text[to:] }

// replace writes value in the place of a key's old one.
func (s source) replace(key, old *yaml.Node, value string) string {
	if old.Anchor != "" {
		value = "&" + old.Anchor + " " + value
	}
	at := s.afterColon(key)
	switch {
	case isEmpty(old) && old.Anchor == "" && old.Style == 0:
		return s.splice(at, at, " "+value)
	case isEmpty(old) || s.content(old) <= s.endOfLine(at):
		return s.splice(s.start(old), s.end(old), value)
	}
	// A comment beside the key stays. The lines of the old value go, unless they hold comments too.
	comments := s.text[s.skip(at, propertiesOnLine):s.endOfLine(at)]
	end := s.endOfLine(s.end(old))
	if lines := s.text[s.endOfLine(at):end]; commentStart.MatchString(lines) {
		comments += contentStart.ReplaceAllString(lines, "$1# $2")
	}
	return s.splice(at, end, " "+value+comments)
}

var (
	commentStart = regexp.MustCompile(`\s#`)
	contentStart = regexp.MustCompile(`([\r\n][ \t]*)([^\s#])`)
)

// insert returns the ways to add an entry to a mapping.
func (s source) insert(mapping *yaml.Node, lines ...string) []string {
	end := s.endOfEntries(mapping)
	switch {
	case len(mapping.Content) == 0:
		return []string{s.splice(end, end, lines[0])}
	case isFlow(mapping) && s.text[end-1] == ':':
		return []string{s.splice(end, end, " , "+lines[0])}
	case isFlow(mapping):
		return []string{s.splice(end, end, ", "+lines[0])}
	}
	first := mapping.Content[0]
	indent := first.Column - 1
	top := s.start(first)
	nextLine := s.newline + strings.Repeat(" ", indent)
	// At the end is best, but there a line break may become part of a block of text.
	atEnd := s.addLines(s.endOfLine(end), indent, lines...)
	atTop := s.splice(top, top, strings.Join(lines, nextLine)+nextLine)
	return []string{atEnd, atTop}
}

// addLines puts lines after the one that ends at an offset.
func (s source) addLines(at, indent int, lines ...string) string {
	nextLine := s.newline + strings.Repeat(" ", indent)
	return s.splice(at, at, nextLine+strings.Join(lines, nextLine))
}
