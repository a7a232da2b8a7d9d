package jinja

import (
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/yamlfile"
)

// The YAML filters handle everyday documents and refuse the rest: anchors, tags,
// dates, numbers in other bases, and lines that PyYAML would fold.
var (
	yamlDecimal = regexp.MustCompile(`^-?(?:0|[1-9]\d*)(?:\.\d+)?$`)
	// yamlSyntax matches a string that would be read as syntax if it stood unquoted.
	yamlSyntax = regexp.MustCompile("^[ #,\\[\\]{}&*!|>'\"%@`]|^[-?](?: |$)|^---|^\\.\\.\\.|:(?: |$)| #| $")
)

const yamlWidth = 80

func fromYAML(c *call) Value {
	source, ok := AsString(c.input)
	if !ok {
		return c.input
	}
	var document yaml.Node
	if strings.Contains(strings.TrimSpace(source), "\n---") {
		panic(unsupported("from_yaml of text with --- inside it"))
	}
	if err := yamlfile.Size([]byte(source)); err != nil {
		panic(c.failf("%w", err))
	}
	if err := yaml.Unmarshal([]byte(source), &document); err != nil {
		panic(c.failf("%w", err))
	}
	if len(document.Content) == 0 {
		return nil
	}
	return yamlValue(document.Content[0])
}

func yamlValue(node *yaml.Node) Value {
	switch {
	case node.Kind == yaml.AliasNode || node.Style&yaml.TaggedStyle != 0:
		panic(unsupported("from_yaml of an alias or a tag"))
	case node.Kind == yaml.SequenceNode:
		return mapItems(node.Content, yamlValue)
	case node.Kind == yaml.MappingNode:
		return NewDict(mapItems(node.Content, yamlValue)...)
	case node.Style != 0:
		return node.Value
	}
	scalarType, value := yamlfile.Resolve(node.Value)
	switch {
	case scalarType == yamlfile.String || scalarType == yamlfile.Null || scalarType == yamlfile.Bool:
		return value
	case !yamlDecimal.MatchString(node.Value):
		panic(unsupported("from_yaml of a date or an unusual number"))
	case isString(value):
		panic(tooLarge())
	}
	return value
}

// yamlWriter writes as PyYAML does.
type yamlWriter struct {
	indent int
	// flowLeaves puts a collection of scalars on one line.
	flowLeaves, sortKeys bool
}

func toYAML(indent int, flowLeaves bool) *builtin {
	return define("indent sort_keys width", func(c *call) Value {
		w := yamlWriter{indent: c.integerOr(0, indent), flowLeaves: flowLeaves, sortKeys: truth(c.argOr(1, true))}
		v := export(c.input)
		if !isCollection(v) {
			panic(unsupported("%s of a scalar", c.name))
		}
		if w.indent < 2 || w.indent > 9 { // as PyYAML does
			w.indent = 2
		}
		lines := w.lines(v)
		for _, line := range lines {
			if length(line) > c.integerOr(2, yamlWidth) && strings.Count(strings.TrimLeft(line, " -"), " ") > 1 {
				panic(unsupported("%s of a line that would be folded", c.name))
			}
		}
		return Verbatim(strings.Join(lines, "\n") + "\n")
	})
}

func isCollection(v Value) bool { return isList(v) || isTuple(v) || isDict(v) }

// children returns the keys of a dict, or none for a list, and the values.
func (w yamlWriter) children(v Value) (keys, values []Value) {
	d, ok := v.(*Dict)
	if !ok {
		return nil, iterate(v)
	}
	keys = d.Keys()
	if w.sortKeys {
		keys = sortedItems(keys, false)
	}
	return keys, mapItems(keys, func(key Value) Value { return item(d, key) })
}

// inline returns v on one line, if that is how it is written.
func (w yamlWriter) inline(v Value) (string, bool) {
	if !isCollection(v) {
		return yamlScalar(v, false), true
	}
	keys, values := w.children(v)
	if len(values) > 0 && (!w.flowLeaves || len(keepItems(values, isCollection)) > 0) {
		return "", false
	}
	parts := mapItems(values, func(item Value) string { return yamlScalar(item, true) })
	for i, key := range keys {
		parts[i] = yamlScalar(key, true) + ": " + parts[i]
	}
	if isDict(v) {
		return "{" + strings.Join(parts, ", ") + "}", true
	}
	return "[" + strings.Join(parts, ", ") + "]", true
}

func (w yamlWriter) lines(v Value) []string {
	if line, ok := w.inline(v); ok {
		return []string{line}
	}
	keys, values := w.children(v)
	var lines []string
	for i, child := range values {
		lead := "-"
		margin := strings.Repeat(" ", w.indent)
		if keys != nil {
			lead = yamlScalar(keys[i], false) + ":"
		}
		if line, ok := w.inline(child); ok {
			lines = append(lines, lead+" "+line)
			continue
		}
		nested := w.lines(child)
		if keys == nil {
			lead += margin[1:] + nested[0]
			nested = nested[1:]
		} else if !isDict(child) {
			margin = "" // a list stands level with its key
		}
		lines = append(lines, lead)
		for _, line := range nested {
			lines = append(lines, margin+line)
		}
	}
	return lines
}

func yamlScalar(v Value, inFlow bool) string {
	s, ok := AsString(v)
	if !ok {
		s = jsonScalar(v)
		if v != nil && TypeName(v) != "bool" && !yamlDecimal.MatchString(s) {
			panic(unsupported("writing %s as YAML", Repr(v)))
		}
		return s
	}
	if strings.ContainsFunc(s, func(c rune) bool { return !unicode.IsPrint(c) || c > 0xffff }) {
		panic(unsupported("writing a string with line breaks or control characters as YAML"))
	}
	readsAsSyntax := yamlSyntax.MatchString(s) || inFlow && strings.ContainsAny(s, ",?[]{}:")
	if readsAsSyntax || yamlfile.TypeOf(s) != yamlfile.String {
		return "'" + strings.ReplaceAll(s, "'", "''") + "'"
	}
	return s
}
