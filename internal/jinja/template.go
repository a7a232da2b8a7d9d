package jinja

import (
	"fmt"
	"strings"
)

// IsTemplate reports whether Ansible would render s.
func IsTemplate(s string) bool {
	return strings.Contains(s, "{{") || strings.Contains(s, "{%") || strings.Contains(s, "{#")
}

// Template is a parsed template. It is safe for concurrent use.
type Template struct{}

// Parse parses the value of a variable or of a task's argument.
func Parse(source string) (*Template, error) { return nil, unsupported("a template") }

// ParseFile parses a file of the template module, where backslashes in string literals are always escapes.
func ParseFile(source string) (*Template, error) { return nil, unsupported("a template") }

// Render returns what Ansible makes of the template: a string, unless it reads True, False, a list or a dict.
func (t *Template) Render(scope Scope) (Value, error) { return nil, unsupported("a template") }

// RenderText returns the text, with no conversion, as the template module writes it.
func (t *Template) RenderText(scope Scope) (string, error) { return "", unsupported("a template") }

// Variables returns the sorted names that the template may read from its scope.
func (t *Template) Variables() []string { return nil }

// Expression is a parsed expression without braces, as in when. It is safe for concurrent use.
type Expression struct{}

// ParseExpression parses an expression without braces.
func ParseExpression(source string) (*Expression, error) { return nil, unsupported("a template") }

// Eval returns the expression's value, with no conversion.
func (e *Expression) Eval(scope Scope) (Value, error) { return nil, unsupported("a template") }

// Holds evaluates the expression as a when condition.
func (e *Expression) Holds(scope Scope) (bool, error) { return false, unsupported("a template") }

// Variables returns the sorted names that the expression may read from its scope.
func (e *Expression) Variables() []string { return nil }

// Str is Python's str(v).
func Str(v Value) string { return fmt.Sprint(v) }

// Repr is Python's repr(v).
func Repr(v Value) string { return fmt.Sprint(v) }

// Equal is Python's a == b.
func Equal(a, b Value) bool { return Repr(a) == Repr(b) }

// Literal is Python's ast.literal_eval; ok is false when s is not a literal.
func Literal(s string) (v Value, ok bool) { return nil, false }
