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

// failure carries an error up to [catch]. As in text/template, the recursive
// parser and evaluator unwind by panicking, which never leaves the package.
type failure struct{ err error }

func fail(err error) failure { return failure{err} }

func failf(format string, args ...any) failure { return failure{fmt.Errorf(format, args...)} }

func unsupported(format string, args ...any) failure {
	return failure{&UnsupportedError{What: fmt.Sprintf(format, args...)}}
}

func syntaxf(line int, format string, args ...any) failure {
	return failure{&SyntaxError{Line: line, Message: fmt.Sprintf(format, args...)}}
}

// catch, when deferred, stores a failure in err.
func catch(err *error) {
	switch p := recover().(type) {
	case nil:
	case failure:
		*err = p.err
	default:
		panic(p)
	}
}

// must returns v, or fails with err.
func must[T any](v T, err error) T {
	if err != nil {
		panic(fail(err))
	}
	return v
}
