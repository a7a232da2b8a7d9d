package jinja

import (
	"fmt"
	"strings"
)

// method is a method together with the value it was taken from.
type method struct {
	*builtin
	name     string
	receiver Value
}

// attribute is object.name: a method if there is one, else an item.
func attribute(object Value, name string) Value {
	if v, ok := findAttribute(object, name); ok {
		return v
	}
	if v, ok := findItem(object, name); ok {
		return v
	}
	return missing(object, name)
}

// item is object[key]: an item if there is one, else a method.
func item(object, key Value) Value {
	if v, ok := findItem(object, key); ok {
		return v
	}
	if name, ok := AsString(key); ok {
		if v, ok := findAttribute(object, name); ok {
			return v
		}
	}
	return missing(object, key)
}

// missing returns the undefined value that stands for a key which object lacks.
func missing(object, key Value) Value {
	if isBlank(object) {
		return defined(object)
	}
	if isUndefined(object) {
		return object
	}
	if isUndefined(key) {
		return key
	}
	what := "element"
	if isString(key) {
		what = "attribute"
	}
	return Undefined{Hint: fmt.Sprintf("'%s object' has no %s %s", TypeName(object), what, Repr(key))}
}

func findAttribute(object Value, name string) (Value, bool) {
	var methods builtins
	switch o := object.(type) {
	case *namespace:
		return o.attributes.Get(name)
	case *loop:
		if v, ok := o.attribute(name); ok {
			return v, true
		}
		methods = loopMethods
	case *Dict, Mapping:
		methods = dictMethods
	case string, Unsafe, Verbatim:
		methods = stringMethods
	case []Value, *mutableList, Tuple:
		methods = listMethods
	}
	if b, ok := methods[name]; ok {
		return &method{b, name, object}, true
	}
	if strings.HasPrefix(name, "__") && strings.HasSuffix(name, "__") {
		panic(unsupported("the Python attribute %s", name))
	}
	return nil, false
}

func findItem(object, key Value) (Value, bool) {
	switch o := object.(type) {
	case *Dict:
		return o.Get(strict(key))
	case Mapping:
		if name, ok := AsString(strict(key)); ok {
			return lookupIn(o, name)
		}
		return nil, false
	}
	items, ok := AsList(object)
	index, isIndex := asInt(key)
	if isIndex && !ok && isString(object) {
		items = iterate(object)
	}
	if index < 0 {
		index += int64(len(items))
	}
	if !isIndex || index < 0 || index >= int64(len(items)) {
		return nil, false
	}
	return items[index], true
}

// itemAt follows a path such as "a.b.0", as the attribute argument of filters does.
func itemAt(object, path Value) Value {
	dotted, ok := AsString(path)
	if !ok {
		if path == nil {
			return object
		}
		return item(object, path)
	}
	for part := range strings.SplitSeq(dotted, ".") {
		if index, ok := parseInt(part, 10); ok && isDigits(part) {
			object = item(object, index)
		} else {
			object = item(object, part)
		}
	}
	return object
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// slice is object[start:stop:step].
func slice(object, start, stop, step Value) Value {
	if isUndefined(object) {
		return missing(object, nil)
	}
	if isDict(object) {
		panic(failf("a dict cannot be sliced"))
	}
	items := iterate(object)
	n := len(items)
	stride := sliceBound(step, 1, -n-1, n+1, 0)
	if stride == 0 {
		panic(failf("the step of a slice cannot be zero"))
	}
	picked := []Value{}
	if stride > 0 {
		end := sliceBound(stop, n, 0, n, n)
		for i := sliceBound(start, 0, 0, n, n); i < end; i += stride {
			picked = append(picked, items[i])
		}
	} else {
		end := sliceBound(stop, -1, -1, n-1, n)
		for i := sliceBound(start, n-1, -1, n-1, n); i > end; i += stride {
			picked = append(picked, items[i])
		}
	}
	if isString(object) {
		return strings.Join(mapItems(picked, Str), "")
	}
	return sameKind(object, picked)
}

// sliceBound clamps a bound, after adding wrap to a negative one.
func sliceBound(bound Value, fallback, lowest, highest, wrap int) int {
	if bound == nil {
		return fallback
	}
	i, ok := asInt(defined(bound))
	if !ok {
		panic(failf("the bounds of a slice must be ints, not %s", TypeName(bound)))
	}
	if i < 0 {
		i += int64(wrap)
	}
	return int(min(max(i, int64(lowest)), int64(highest)))
}
