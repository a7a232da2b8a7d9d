package jinja

import "slices"

// mutableList is a list in a template that calls methods such as append, where
// every name for a list must see its changes.
type mutableList struct{ items []Value }

func isMutator(name string) bool {
	switch name {
	case "append", "extend", "insert", "pop", "remove", "clear", "reverse", "sort", "update", "setdefault":
		return true
	}
	return false
}

// privateCopy returns v with each list and dict replaced by one that the rendering may change.
func privateCopy(v Value) Value {
	switch x := v.(type) {
	case []Value:
		return &mutableList{mapItems(x, privateCopy)}
	case Tuple:
		return Tuple(mapItems(x, privateCopy))
	case *Dict:
		if x != nil && x.private {
			return x
		}
		copied := x.Clone()
		copied.values = mapItems(copied.values, privateCopy)
		copied.private = true
		return copied
	}
	return v
}

// changesList defines a method that replaces the items of its receiver.
func changesList(parameters string, change func(c *call, items []Value) (changed []Value, result Value)) *builtin {
	return define(parameters, func(c *call) (result Value) {
		list, ok := c.input.(*mutableList)
		if !ok {
			panic(unsupported("%s() on this %s", c.name, TypeName(c.input)))
		}
		list.items, result = change(c, list.items)
		c.checkLimits(list)
		return result
	})
}

func changesDict(parameters string, change func(c *call, d *Dict) Value) *builtin {
	return define(parameters, func(c *call) Value {
		d, ok := c.input.(*Dict)
		if !ok || d == nil || !d.private {
			panic(unsupported("%s() on this dict", c.name))
		}
		result := change(c, d)
		c.checkLimits(d)
		return result
	})
}

func without(items []Value, i int) []Value { return append(copyItems(items[:i]), items[i+1:]...) }

func position(c *call) int {
	i := indexOf(c.inputItems(), c.arg(0))
	if i < 0 {
		panic(c.failf("the value is not in the list"))
	}
	return i
}

var listMethods = builtins{
	"index": define("value", func(c *call) Value { return int64(position(c)) }),
	"copy":  define("", func(c *call) Value { return copyItems(c.inputItems()) }),
	"count": define("value", func(c *call) Value {
		return int64(len(keepItems(c.inputItems(), func(v Value) bool { return equal(v, c.arg(0)) })))
	}),
	"append": changesList("value", func(c *call, items []Value) ([]Value, Value) {
		return append(items, c.raw(0)), nil
	}),
	"extend": changesList("values", func(c *call, items []Value) ([]Value, Value) {
		return append(items, iterate(c.arg(0))...), nil
	}),
	"remove": changesList("value", func(c *call, items []Value) ([]Value, Value) {
		return without(items, position(c)), nil
	}),
	"clear":   changesList("", func(*call, []Value) ([]Value, Value) { return nil, nil }),
	"reverse": changesList("", func(_ *call, items []Value) ([]Value, Value) { return reversed(items), nil }),
	"sort": changesList("reverse", func(c *call, items []Value) ([]Value, Value) {
		return sortedItems(items, c.flag(0)), nil
	}),
	"insert": changesList("index value", func(c *call, items []Value) ([]Value, Value) {
		return slices.Insert(copyItems(items), sliceBound(c.arg(0), 0, 0, len(items), len(items)), c.raw(1)), nil
	}),
	"pop": changesList("index", func(c *call, items []Value) ([]Value, Value) {
		i := c.integerOr(0, -1)
		v, ok := findItem(items, int64(i))
		if !ok {
			panic(c.failf("the index is out of range"))
		}
		return without(items, (i+len(items))%len(items)), v
	}),
}

func dictItems(d *Dict) []Value {
	items := make([]Value, 0, d.Len())
	for key, v := range d.All() {
		items = append(items, Tuple{key, v})
	}
	return items
}

var dictMethods = builtins{
	"keys":   define("", func(c *call) Value { return copyItems(c.inputItems()) }),
	"items":  define("", func(c *call) Value { return dictItems(dictOf(c.input)) }),
	"values": define("", func(c *call) Value { return copyItems(dictOf(c.input).Clone().values) }),
	"copy":   define("", func(c *call) Value { return dictOf(c.input).Clone() }),
	"get": define("key default", func(c *call) Value {
		if v, ok := findItem(c.input, hashable(c.arg(0))); ok {
			return v
		}
		return c.argOr(1, nil)
	}),
	"update": changesDict("*", func(c *call, d *Dict) Value {
		updated(d, c)
		return nil
	}),
	"clear": changesDict("", func(_ *call, d *Dict) Value {
		*d = Dict{private: true}
		return nil
	}),
	"setdefault": changesDict("key default", func(c *call, d *Dict) Value {
		v, ok := d.Get(hashable(c.arg(0)))
		if !ok {
			v = c.argOr(1, nil)
			d.Set(c.arg(0), v)
		}
		return v
	}),
	"pop": changesDict("key default", popEntry),
}

func popEntry(c *call, d *Dict) Value {
	popped, ok := d.Get(hashable(c.arg(0)))
	if !ok && !c.has(1) {
		panic(c.failf("the key is not in the dict"))
	}
	if !ok {
		return c.raw(1)
	}
	rest := Dict{private: true}
	for key, v := range d.All() {
		if hashKey(key) != hashKey(c.arg(0)) {
			rest.Set(key, v)
		}
	}
	*d = rest
	return popped
}
