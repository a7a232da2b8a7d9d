package jinja

import "fmt"

// UndefinedError reports the use of an [Undefined] value.
type UndefinedError struct{ Undefined }

func (e *UndefinedError) Error() string {
	if e.Hint != "" {
		return e.Hint
	}
	return fmt.Sprintf("'%s' is undefined", e.Name)
}

// UnsupportedError reports something that Ansible may evaluate and this package
// does not, such as an unknown filter or a random number.
type UnsupportedError struct {
	// What names it: `the filter "random"`.
	What string
}

func (e *UnsupportedError) Error() string {
	return e.What + " cannot be evaluated without Ansible; set the variable to a plain value"
}

// SyntaxError reports a template that is not valid Jinja.
type SyntaxError struct {
	// Line counts from 1 within the template.
	Line    int
	Message string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("template syntax error on line %d: %s", e.Line, e.Message)
}

func unsupported(format string, args ...any) error {
	return &UnsupportedError{What: fmt.Sprintf(format, args...)}
}
