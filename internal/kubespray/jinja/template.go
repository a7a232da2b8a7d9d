package jinja

import (
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/sorted"
)

// IsTemplate reports whether Ansible would render s.
func IsTemplate(s string) bool { return nextMarkup(s) < len(s) }

// Template is a parsed template. It is safe for concurrent use.
type Template struct {
	body      block
	variables []string
	// onlyVariable is the name in a template that is nothing but "{{ name }}".
	onlyVariable     string
	trailingNewlines int
	// mutates is set when the source calls a method such as append.
	mutates  bool
	patterns patternCache
}

// Variables returns the sorted names that the template may read from its scope.
// Names that are computed, as in lookup('vars', name), are not among them.
func (t *Template) Variables() []string {
	return sorted.Set(t.variables)
}

var onlyVariable = regexp.MustCompile(`^\{\{\s*(\w+)\s*\}\}\n?$`)

// Parse parses the value of a variable or of a task's argument. As in Ansible,
// a backslash in a string is a plain character inside {{ }} and an escape inside {% %}.
func Parse(source string) (*Template, error) { return parseTemplate(source, true) }

// ParseFile parses a file of the template module, where a backslash in a string is always an escape.
func ParseFile(source string) (*Template, error) { return parseTemplate(source, false) }

func parseTemplate(source string, keepBackslashes bool) (_ *Template, err error) {
	defer catch(&err)
	t := &Template{trailingNewlines: trailingNewlines(source)}
	l := newLexer(source, keepBackslashes)
	l.header()
	p := parser{tokens: l.template(), line: 1, template: t}
	t.body, _ = p.body()
	if m := onlyVariable.FindStringSubmatch(source); m != nil {
		t.onlyVariable = m[1]
	}
	return t, nil
}

// Render returns what Ansible makes of the template. That is a string, unless
// the text reads True, False, a list or a dict, or the template is one variable
// that holds a number or null (see [RawScope]). The strings of the result are
// [Unsafe] if the template read an unsafe string or used a lookup.
func (t *Template) Render(scope Scope) (_ Value, err error) {
	defer catch(&err)
	if v, ok := t.scalarVariable(scope); ok {
		return v, nil
	}
	r := newRenderer(t, scope)
	r.converts = true
	result := r.capture(t.body)
	if text, ok := AsString(result); ok && trailingNewlines(text) < t.trailingNewlines {
		result = t.restoreNewlines(text)
	}
	if r.unsafe {
		return markUnsafe(result), nil
	}
	return result, nil
}

// RenderText returns the text, with no conversion, as the template module writes it.
func (t *Template) RenderText(scope Scope) (_ string, err error) {
	defer catch(&err)
	return t.restoreNewlines(Str(newRenderer(t, scope).capture(t.body))), nil
}

func (t *Template) scalarVariable(scope Scope) (v Value, ok bool) {
	if t.onlyVariable == "" {
		return nil, false
	}
	if raw, isRaw := scope.(RawScope); isRaw {
		v, ok = raw.Raw(t.onlyVariable)
	} else {
		v, ok = lookupIn(scope, t.onlyVariable)
	}
	_, isNumber := asFloat(v)
	return v, ok && (v == nil || isNumber)
}

func trailingNewlines(s string) int { return len(s) - len(strings.TrimRight(s, "\n")) }

func (t *Template) restoreNewlines(text string) string {
	return text + strings.Repeat("\n", max(0, t.trailingNewlines-trailingNewlines(text)))
}
