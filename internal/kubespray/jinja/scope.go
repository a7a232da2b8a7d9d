// Package jinja evaluates Jinja as ansible-core 2.16 to 2.18 does in its default,
// non-native mode, with Python's values and semantics.
//
// [Parse] a string for which [IsTemplate] holds, then [Template.Render] it in a
// [Scope]. What cannot be computed exactly (random numbers, the time, unknown
// filters) is an [*UnsupportedError], and only once it is evaluated.
package jinja

// Scope supplies the variables of a template.
type Scope interface {
	// Lookup returns a variable with the templates inside it already rendered.
	// An error that wraps an [*UndefinedError] makes the variable undefined, so
	// that default and "is defined" work on it; any other error ends the rendering.
	Lookup(name string) (Value, bool, error)
}

// RawScope is a [Scope] that also knows variables as they were written.
//
// In Ansible "{{ a }}" keeps a number or null only if a is written as one: with
// a: 1 and b: "{{ a }}", b is 1 but "{{ b }}" is "1". In a scope without Raw
// every variable counts as written the way Lookup returns it.
type RawScope interface {
	Scope
	Raw(name string) (Value, bool)
}

// Vars is a [Scope] of plain values.
type Vars map[string]Value

// Lookup implements [Scope].
func (v Vars) Lookup(name string) (Value, bool, error) {
	value, ok := v[name]
	return value, ok, nil
}
