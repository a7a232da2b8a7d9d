package jinja

import "strings"

// function is one of the global functions, by name.
type function string

// namespace is the one object whose attributes a template can set.
type namespace struct{ attributes *Dict }

func isFunction(name string) bool {
	switch name {
	case "range", "dict", "namespace", "lookup", "query", "q", "undef", "now", "lipsum", "cycler", "joiner":
		return true
	}
	return false
}

func (f function) call(c *call) Value {
	c.name = string(f)
	switch f {
	case "range":
		return rangeFunction(c)
	case "dict":
		return updated(&Dict{}, c)
	case "namespace":
		return &namespace{updated(&Dict{}, c)}
	case "lookup":
		return lookupFunction(c, truth(c.option("wantlist", false)))
	case "query", "q":
		return lookupFunction(c, true)
	case "undef":
		c.bind([]string{"hint"})
		return Undefined{Hint: c.strOr(0, "a mandatory variable has not been overridden")}
	}
	panic(unsupported("the function %s()", string(f)))
}

func rangeFunction(c *call) Value {
	c.bind([]string{"", "", ""})
	start := 0
	stop := c.integer(0)
	step := c.integerOr(2, 1)
	if c.has(1) {
		start = stop
		stop = c.integer(1)
	}
	if step == 0 {
		panic(c.failf("the step cannot be zero"))
	}
	items := []Value{}
	for i := start; step > 0 && i < stop || step < 0 && i > stop; i += step {
		items = append(items, int64(i))
		checkSize(len(items) * itemSize)
		if overflows := (i+step > i) != (step > 0); overflows {
			break
		}
	}
	return items
}

// updated adds the arguments of dict() or update() to d.
func updated(d *Dict, c *call) *Dict {
	if len(c.positional) > 1 {
		panic(c.failf("takes at most one positional argument"))
	}
	for _, source := range c.positional {
		for _, pair := range c.pairsOf(source) {
			d.Set(hashable(pair[0]), pair[1])
		}
	}
	for name, v := range c.named.All() {
		d.Set(name, v)
	}
	return d
}

// pairsOf returns the entries of a dict, or the items of a list of pairs.
func (c *call) pairsOf(source Value) [][2]Value {
	if isDict(source) {
		source = dictItems(dictOf(source))
	}
	return mapItems(iterate(source), func(pair Value) [2]Value {
		if length(pair) != 2 {
			panic(c.failf("needs pairs, not items of length %d", length(pair)))
		}
		return [2]Value(iterate(pair))
	})
}

// lookupFunction runs the one lookup that needs nothing but the scope.
func lookupFunction(c *call, wantList bool) Value {
	if name := shortName(c.str(0)); name != "vars" {
		panic(unsupported("the lookup %q", name))
	}
	terms := mapItems(c.positional[1:], func(term Value) Value { return mapLeaves(term, c.renderTerm) })
	results := mapItems(terms, func(term Value) Value { return lookupVariable(c, c.stringOf(term)) })
	c.unsafe = c.unsafe || len(results) > 0
	switch {
	case wantList || len(results) == 0:
		return results
	case len(keepItems(results, isString)) == len(results):
		return strings.Join(mapItems(results, Str), ",")
	case len(results) == 1:
		return results[0]
	}
	return results
}

// renderTerm renders a template inside an argument, as in lookup('vars', '{{ name }}_version').
func (r *renderer) renderTerm(term Value) Value {
	source, ok := term.(string)
	if !ok || !IsTemplate(source) || r.unsafe {
		return checkData(term)
	}
	t := must(Parse(source))
	inner := newRenderer(t, r.scope)
	inner.converts = true
	inner.work = r.work
	inner.depth = r.depth + maxDepth
	v := inner.capture(t.body)
	r.work = inner.work
	return v
}

func lookupVariable(c *call, name string) Value {
	v, ok := lookupIn(c.scope, name)
	if !ok {
		v = Undefined{Name: name}
	}
	if fallback := c.option("default", nil); fallback != nil && isUndefined(v) {
		return fallback
	}
	return defined(v)
}
