package jinja

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// defined returns v, or fails if it is undefined.
func defined(v Value) Value {
	if u, ok := v.(Undefined); ok {
		panic(fail(&UndefinedError{u}))
	}
	return v
}

// strict is like [defined], but lets the result of an inline if without else pass.
func strict(v Value) Value {
	if isBlank(v) {
		return v
	}
	return defined(v)
}

func isBlank(v Value) bool {
	u, ok := v.(Undefined)
	return ok && u.blank
}

func isUndefined(v Value) bool {
	_, ok := v.(Undefined)
	return ok
}

func isString(v Value) bool {
	_, ok := AsString(v)
	return ok
}

func isUnsafe(v Value) bool {
	_, ok := v.(Unsafe)
	return ok
}

func isTuple(v Value) bool {
	_, ok := v.(Tuple)
	return ok
}

func isList(v Value) bool { return TypeName(v) == "list" }

func isDict(v Value) bool { return TypeName(v) == "dict" }

// isSpace is Python's str.isspace, which adds four separators to Unicode's white space.
func isSpace(c rune) bool { return unicode.IsSpace(c) || 0x1c <= c && c <= 0x1f }

func truth(v Value) bool { return Truthy(strict(v)) }

// text is str(v), and fails on what has no stable text.
func text(v Value) string {
	if s, ok := AsString(v); ok || isBlank(v) {
		return s
	}
	return Str(export(v))
}

func asInt(v Value) (int64, bool) {
	switch n := v.(type) {
	case int64:
		return n, true
	case bool:
		if n {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

func asFloat(v Value) (float64, bool) {
	if n, ok := asInt(v); ok {
		return float64(n), true
	}
	f, ok := v.(float64)
	return f, ok
}

// number returns v as an int64 or a float64.
func number(v Value) Value {
	if n, ok := asInt(v); ok {
		return n
	}
	return floatOf(v)
}

func floatOf(v Value) float64 {
	f, ok := asFloat(defined(v))
	if !ok {
		panic(failf("a number is needed, not %s", TypeName(v)))
	}
	return f
}

// asDict returns a dict, or computes every value of a [Mapping].
func asDict(v Value) (*Dict, bool) {
	switch m := v.(type) {
	case *Dict:
		return m, true
	case Mapping:
		d := &Dict{}
		for _, key := range m.Keys() {
			item, _ := lookupIn(m, key)
			d.Set(key, item)
		}
		return d, true
	}
	return nil, false
}

func dictOf(v Value) *Dict {
	d, ok := asDict(defined(v))
	if !ok {
		panic(failf("a dict is needed, not %s", TypeName(v)))
	}
	return d
}

func isHashable(v Value) bool {
	if t, ok := v.(Tuple); ok {
		return len(keepItems(t, isHashable)) == len(t)
	}
	return !isList(strict(v)) && !isDict(v)
}

func hashable(v Value) Value {
	if !isHashable(v) {
		panic(failf("a %s cannot be the key of a dict", TypeName(v)))
	}
	return v
}

// iterate returns what a for loop over v visits. The caller must not change it.
func iterate(v Value) []Value {
	if items, ok := AsList(strict(v)); ok || isBlank(v) {
		return items
	}
	if s, ok := AsString(v); ok {
		checkRepeat(len(s), itemSize)
		return Strings(strings.Split(s, ""))
	}
	switch m := v.(type) {
	case *Dict:
		return m.Keys()
	case Mapping:
		return Strings(m.Keys())
	}
	panic(failf("a value of type %s has no items", TypeName(v)))
}

func length(v Value) int {
	if s, ok := AsString(v); ok {
		return utf8.RuneCountInString(s)
	}
	return len(iterate(v))
}

// sameKind returns items as a tuple if like is one, else as a list.
func sameKind(like Value, items []Value) Value {
	if isTuple(like) {
		return Tuple(items)
	}
	return items
}

func mapItems[T, U any](items []T, convert func(T) U) []U {
	result := make([]U, len(items))
	for i, item := range items {
		result[i] = convert(item)
	}
	return result
}

func keepItems(items []Value, keep func(Value) bool) []Value {
	kept := []Value{}
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func copyItems(items []Value) []Value { return append([]Value{}, items...) }
