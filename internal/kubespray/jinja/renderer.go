package jinja

import (
	"errors"
	"math"
	"strings"
)

// renderer holds the state of one rendering.
type renderer struct {
	mutates        bool
	patterns       *patternCache
	scope          Scope
	filters, tests builtins
	frame          *frame
	// copies keeps the scope's values that a mutating template may have changed.
	copies map[string]Value

	output     []Value
	outputSize int
	// converts is set when text that reads as a bool, list or dict becomes one.
	converts bool
	unsafe   bool

	work, depth int
}

// frame holds the names that set, for and macros bind.
type frame struct {
	parent *frame
	names  map[string]Value
}

func newRenderer(t *Template, scope Scope) *renderer {
	return &renderer{
		mutates: t.mutates, patterns: &t.patterns, scope: scope,
		filters: allFilters, tests: allTests, frame: &frame{},
	}
}

func (f *frame) set(name string, v Value) {
	if f.names == nil {
		f.names = map[string]Value{}
	}
	f.names[name] = v
}

// within runs body in a new frame below parent.
func (r *renderer) within(parent *frame, body func()) {
	outer := r.frame
	r.frame = &frame{parent: parent}
	body()
	r.frame = outer
}

func (r *renderer) eval(e expr) Value {
	r.spend(stepWork)
	// Chains such as a + b + c nest without the parser recursing.
	r.depth++
	if r.depth > 10*maxDepth {
		panic(failf("the template nests more than %d operations, or a macro calls itself without end", 10*maxDepth))
	}
	v := e.eval(r)
	r.depth--
	r.unsafe = r.unsafe || isUnsafe(v)
	if r.mutates {
		return privateCopy(v)
	}
	return v
}

func (r *renderer) variable(name string) Value {
	for f := r.frame; f != nil; f = f.parent {
		if v, ok := f.names[name]; ok {
			return v
		}
	}
	if v, ok := r.copies[name]; ok {
		return v
	}
	v, ok := lookupIn(r.scope, name)
	switch {
	case !ok && isFunction(name):
		return function(name)
	case !ok:
		return Undefined{Name: name}
	case r.mutates:
		if r.copies == nil {
			r.copies = map[string]Value{}
		}
		v = privateCopy(v)
		r.copies[name] = v
	}
	return v
}

// lookupIn reads a scope or a [Mapping], where a value that uses something undefined is itself undefined.
func lookupIn(scope Scope, name string) (Value, bool) {
	v, ok, err := scope.Lookup(name)
	if err == nil {
		return v, ok
	}
	if missing, ok := errors.AsType[*UndefinedError](err); ok {
		return Undefined{Name: missing.Name, Hint: err.Error(), Cause: err}, true
	}
	panic(fail(err))
}

func (r *renderer) print(v Value) {
	size := addSize(0, v, 0)
	r.spend(size)
	r.outputSize += size
	checkSize(r.outputSize)
	r.output = append(r.output, v)
}

// capture runs body and returns what it printed.
func (r *renderer) capture(body block) Value {
	outer := r.output
	outerSize := r.outputSize
	r.output = nil
	r.outputSize = 0
	body.run(r)
	printed := r.output
	r.output = outer
	r.outputSize = outerSize
	if r.converts && len(printed) == 1 && survivesConversion(printed[0]) {
		return printed[0]
	}
	text := r.concatenate(printed)
	if r.converts && looksLikeLiteral(text) {
		if v, ok := parseLiteral(text, true); ok {
			return v
		}
	}
	return text
}

// looksLikeLiteral reports whether Ansible tries to read a text as a list, a dict or a bool.
func looksLikeLiteral(text string) bool {
	return strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") || text == "True" || text == "False"
}

// concatenate joins printed values into text.
func (r *renderer) concatenate(printed []Value) string {
	var text strings.Builder
	for _, v := range printed {
		if v == nil || isBlank(v) {
			continue
		}
		text.WriteString(Str(mapLeaves(v, func(leaf Value) Value {
			r.unsafe = r.unsafe || isUnsafe(leaf)
			return checkData(leaf)
		})))
	}
	return text.String()
}

// survivesConversion reports whether printing v and converting the text gives v, so that both can be skipped.
func survivesConversion(v Value) bool {
	switch v.(type) {
	case Verbatim, bool:
		return true
	case []Value, *Dict:
		return isLiteral(v)
	}
	return false
}

func isLiteral(v Value) bool {
	switch x := v.(type) {
	case nil, bool, int64, string:
		return true
	case float64:
		return !math.IsNaN(x) && !math.IsInf(x, 0)
	case []Value:
		for _, item := range x {
			if !isLiteral(item) {
				return false
			}
		}
		return true
	case *Dict:
		for key, item := range x.All() {
			if !isLiteral(key) || !isLiteral(item) {
				return false
			}
		}
		return true
	}
	return false
}

// mapLeaves returns a deep copy of v, of lists, tuples and dicts only, with everything else passed through leaf.
func mapLeaves(v Value, leaf func(Value) Value) Value { return mapLeavesAt(v, leaf, 0) }

func mapLeavesAt(v Value, leaf func(Value) Value, depth int) Value {
	if depth > maxDepth {
		panic(failf("a value is nested more than %d deep", maxDepth))
	}
	if items, ok := AsList(v); ok {
		return sameKind(v, mapItems(items, func(item Value) Value { return mapLeavesAt(item, leaf, depth+1) }))
	}
	if d, ok := asDict(v); ok {
		copied := &Dict{}
		for key, item := range d.All() {
			copied.Set(key, mapLeavesAt(item, leaf, depth+1))
		}
		return copied
	}
	return leaf(v)
}

// export returns v as plain data, or fails.
func export(v Value) Value { return mapLeaves(v, checkData) }

func checkData(v Value) Value {
	switch x := v.(type) {
	case nil, bool, int64, float64, string, Unsafe, Verbatim:
		return v
	case Undefined:
		panic(fail(&UndefinedError{x}))
	case *method:
		panic(failf("%s is a method of every %s: call it, or write ['%[1]s'] for the item",
			x.name, TypeName(x.receiver)))
	}
	panic(unsupported("the text of a function or an object"))
}

func markUnsafe(v Value) Value {
	return mapLeaves(v, func(leaf Value) Value {
		if s, ok := leaf.(string); ok {
			return Unsafe(s)
		}
		return leaf
	})
}
