package jinja

import (
	"regexp"
	"slices"
	"strings"
)

// IsTemplate reports whether Ansible would render s.
func IsTemplate(s string) bool { return nextMarkup(s) < len(s) }

// program is what templates and expressions know about their own source.
type program struct {
	variables []string
	// mutates is set when the source calls a method such as append.
	mutates  bool
	patterns patternCache
}

// Variables returns the sorted names that the source may read from its scope.
// Names that are computed, as in lookup('vars', name), are not among them.
func (p *program) Variables() []string {
	return slices.Compact(slices.Sorted(slices.Values(p.variables)))
}

// Template is a parsed template. It is safe for concurrent use.
type Template struct {
	program
	body block
	// onlyVariable is the name in a template that is nothing but "{{ name }}".
	onlyVariable     string
	trailingNewlines int
}

var onlyVariable = regexp.MustCompile(`^\{\{\s*(\w+)\s*\}\}\n?$`)

// Parse parses the value of a variable or of a task's argument. As in Ansible,
// a backslash in a string is a plain character inside {{ }} and an escape inside {% %}.
func Parse(source string) (*Template, error) { return parseTemplate(source, true) }

// ParseFile parses a file of the template module, where a backslash in a string is always an escape.
func ParseFile(source string) (*Template, error) { return parseTemplate(source, false) }

func parseTemplate(source string, keepBackslashes bool) (_ *Template, err error) {
	defer catch(&err)
	t, l := &Template{trailingNewlines: trailingNewlines(source)}, newLexer(source, keepBackslashes)
	l.header()
	p := parser{tokens: l.template(), line: 1, program: &t.program}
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
	r := newRenderer(&t.program, scope)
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
	return t.restoreNewlines(Str(newRenderer(&t.program, scope).capture(t.body))), nil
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

// Expression is a parsed expression without braces, as in when. It is safe for concurrent use.
type Expression struct {
	program
	root expr
}

// ParseExpression parses an expression without braces. A backslash in a string is an escape.
func ParseExpression(source string) (_ *Expression, err error) {
	defer catch(&err)
	l := newLexer(source, false)
	l.code("")
	e := &Expression{}
	p := parser{tokens: l.tokens, line: 1, program: &e.program}
	e.root = p.tuple(p.expression)
	p.expectKind(tokenEOF, "the end")
	return e, nil
}

// Eval returns the expression's value, with no conversion. A value that is or
// holds an [Undefined] is an [*UndefinedError].
func (e *Expression) Eval(scope Scope) (_ Value, err error) {
	defer catch(&err)
	r := newRenderer(&e.program, scope)
	return export(r.weigh(r.eval(e.root))), nil
}

// Holds evaluates the expression as a when condition.
func (e *Expression) Holds(scope Scope) (_ bool, err error) {
	defer catch(&err)
	return truth(newRenderer(&e.program, scope).eval(e.root)), nil
}
