package jinja

import (
	"maps"
	"slices"
	"strings"
)

// builtin is a filter, a test or a method.
type builtin struct {
	// parameters name the arguments after the input. Those of a variadic builtin can only be given by name.
	parameters []string
	variadic   bool
	// takesUndefined is set when an undefined input is no error.
	takesUndefined bool
	run            func(c *call) Value
}

type builtins map[string]*builtin

// define returns a builtin with the space-separated parameters; "*" stands for any arguments.
func define(parameters string, run func(c *call) Value) *builtin {
	return &builtin{parameters: strings.Fields(parameters), variadic: parameters == "*", run: run}
}

func (b *builtin) orUndefined() *builtin {
	b.takesUndefined = true
	return b
}

func merged(tables ...builtins) builtins {
	all := builtins{}
	for _, table := range tables {
		maps.Copy(all, table)
	}
	return all
}

// aliased adds other names for builtins, which are given as alias=name.
func (table builtins) aliased(aliases string) builtins {
	for pair := range strings.FieldsSeq(aliases) {
		i := strings.LastIndex(pair, "=")
		table[pair[:i]] = table[pair[i+1:]]
	}
	return table
}

func shortName(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, "ansible.builtin."), "ansible.legacy.")
}

func (table builtins) find(kind, name string) *builtin {
	b, ok := table[shortName(name)]
	if !ok {
		panic(unsupported("the %s %q", kind, name))
	}
	return b
}

// call is one use of a builtin, a function or a macro.
type call struct {
	*renderer
	name       string
	input      Value
	positional []Value
	named      *Dict
}

// absent fills the place of an argument that was left out before a named one.
type absent struct{}

func (c *call) setNamed(name, v Value) {
	if c.named == nil {
		c.named = &Dict{}
	}
	c.named.Set(name, v)
}

func (c *call) apply(b *builtin, name string, input Value) Value {
	c.name = name
	c.input = input
	if !b.variadic {
		c.bind(b.parameters)
	}
	if b.takesUndefined {
		return b.run(c)
	}
	c.spend(stepWork + shallowSize(strict(input)))
	if items, ok := AsList(input); ok && slices.ContainsFunc(items, isUnsafe) {
		c.unsafe = true
	}
	return c.checkLimits(b.run(c))
}

// bind moves named arguments to their positions.
func (c *call) bind(parameters []string) {
	if len(c.positional) > len(parameters) {
		panic(c.failf("takes at most %d arguments, got %d", len(parameters), len(c.positional)))
	}
	for name, v := range c.named.All() {
		i := slices.Index(parameters, Str(name))
		if i < 0 {
			panic(unsupported("the argument %s of %s", Str(name), c.name))
		}
		if c.has(i) {
			panic(c.failf("got the argument %s twice", Str(name)))
		}
		for len(c.positional) <= i {
			c.positional = append(c.positional, absent{})
		}
		c.positional[i] = v
	}
}

func (c *call) failf(format string, args ...any) failure {
	return failf("%s: %w", c.name, failf(format, args...).err)
}

func (c *call) has(i int) bool {
	if i >= len(c.positional) {
		return false
	}
	_, missing := c.positional[i].(absent)
	return !missing
}

// given reports whether argument i is present and not None.
func (c *call) given(i int) bool { return c.has(i) && c.positional[i] != nil }

// raw returns a required argument, which may be undefined.
func (c *call) raw(i int) Value {
	if !c.has(i) {
		panic(c.failf("argument %d is missing", i+1))
	}
	return c.positional[i]
}

func (c *call) arg(i int) Value { return strict(c.raw(i)) }

func (c *call) argOr(i int, fallback Value) Value {
	if !c.has(i) {
		return fallback
	}
	return c.raw(i)
}

func (c *call) flag(i int) bool { return truth(c.argOr(i, false)) }

func (c *call) str(i int) string { return c.stringOf(c.arg(i)) }

func (c *call) strOr(i int, fallback string) string {
	if !c.given(i) {
		return fallback
	}
	return c.str(i)
}

func (c *call) integer(i int) int {
	n, ok := asInt(c.arg(i))
	if !ok {
		panic(c.failf("argument %d must be an int, not %s", i+1, TypeName(c.arg(i))))
	}
	return int(n)
}

func (c *call) integerOr(i, fallback int) int {
	if !c.given(i) {
		return fallback
	}
	return c.integer(i)
}

// option returns a named argument of a variadic builtin.
func (c *call) option(name string, fallback Value) Value {
	if v, ok := c.named.Get(name); ok {
		return v
	}
	return fallback
}

// onlyOptions refuses named arguments of a variadic builtin other than the given ones.
func (c *call) onlyOptions(names ...string) {
	for _, name := range c.named.Keys() {
		if !slices.Contains(names, Str(name)) {
			panic(unsupported("the argument %s of %s", Str(name), c.name))
		}
	}
}

func (c *call) stringOf(v Value) string {
	s, ok := AsString(defined(v))
	if !ok {
		panic(c.failf("needs a string, not %s", TypeName(v)))
	}
	return s
}

// inputString returns the input, which must be a string.
func (c *call) inputString() string { return c.stringOf(c.input) }

// inputText returns the input as it prints.
func (c *call) inputText() string { return text(c.input) }

func (c *call) inputItems() []Value { return iterate(c.input) }
