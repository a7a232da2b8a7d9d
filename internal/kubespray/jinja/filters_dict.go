package jinja

import "slices"

var dictFilters = builtins{
	"dict2items":  define("key_name value_name", dictToItems),
	"items2dict":  define("key_name value_name", itemsToDict),
	"dictsort":    define("case_sensitive by reverse", dictSort),
	"combine":     define("*", combine),
	"extract":     define("container morekeys", extract),
	"subelements": define("subelements skip_missing", subelements),
	"items": define("", func(c *call) Value {
		if isUndefined(c.input) {
			return []Value{}
		}
		return dictItems(dictOf(c.input))
	}).orUndefined(),
	"community.general.dict": define("", func(c *call) Value {
		c.positional = []Value{c.input}
		return updated(&Dict{}, c)
	}),
}

func dictToItems(c *call) Value {
	items := []Value{}
	for key, v := range dictOf(c.input).All() {
		items = append(items, NewDict(c.argOr(0, "key"), key, c.argOr(1, "value"), v))
	}
	return items
}

func itemsToDict(c *call) Value {
	keyName := c.argOr(0, "key")
	valueName := c.argOr(1, "value")
	d := &Dict{}
	for _, entry := range c.inputItems() {
		key, hasKey := findItem(defined(entry), keyName)
		v, hasValue := findItem(entry, valueName)
		if !hasKey || !hasValue {
			panic(c.failf("each item needs the keys %s and %s", Repr(keyName), Repr(valueName)))
		}
		d.Set(hashable(key), v)
	}
	return d
}

func dictSort(c *call) Value {
	column := slices.Index([]string{"key", "value"}, c.strOr(1, "key"))
	if column < 0 {
		panic(c.failf("sorts by key or by value"))
	}
	return sortedBy(dictItems(dictOf(c.input)), c.flag(2), keyOf(int64(column), c.flag(0)))
}

func extract(c *call) Value {
	v := item(c.raw(0), c.input)
	if !c.given(1) {
		return v
	}
	keys := []Value{c.arg(1)}
	if isList(keys[0]) {
		keys = iterate(keys[0])
	}
	for _, key := range keys {
		v = item(v, key)
	}
	return v
}

func subelements(c *call) Value {
	elements := c.inputItems()
	if d, ok := asDict(c.input); ok {
		elements = d.Clone().values
	}
	pairs := []Value{}
	for _, element := range elements {
		children := itemAt(element, c.str(0))
		if isUndefined(children) && c.flag(1) {
			continue
		}
		if !isList(children) {
			panic(c.failf("each item needs a list under %s", c.str(0)))
		}
		for _, child := range iterate(children) {
			pairs = append(pairs, Tuple{element, child})
		}
	}
	return pairs
}

func combine(c *call) Value {
	c.onlyOptions("recursive", "list_merge")
	m := merger{recursive: truth(c.option("recursive", false)), lists: c.stringOf(c.option("list_merge", "replace"))}
	if !slices.Contains([]string{"replace", "keep", "append", "prepend", "append_rp", "prepend_rp"}, m.lists) {
		panic(c.failf("list_merge must be replace, keep, append, prepend, append_rp or prepend_rp"))
	}
	result := &Dict{}
	for _, d := range reversed(flatten(append([]Value{c.input}, c.positional...), 1, true)) {
		result = m.dicts(dictOf(export(d)), result)
	}
	return result
}

// merger holds the options of combine.
type merger struct {
	recursive bool
	lists     string
}

func (m merger) dicts(low, high *Dict) *Dict {
	if equalDicts(low, high) {
		return high
	}
	result := low.Clone()
	for key, v := range high.All() {
		old, _ := low.Get(key)
		if m.recursive && isDict(old) && isDict(v) {
			v = m.dicts(dictOf(old), dictOf(v))
		} else if isList(old) && isList(v) {
			v = m.items(iterate(old), iterate(v))
		}
		result.Set(key, v)
	}
	return result
}

func (m merger) items(low, high []Value) []Value {
	if m.lists == "append_rp" || m.lists == "prepend_rp" {
		low = keepItems(low, func(v Value) bool { return indexOf(high, v) < 0 })
	}
	switch m.lists {
	case "keep":
		return low
	case "append", "append_rp":
		return append(copyItems(low), high...)
	case "prepend", "prepend_rp":
		return append(copyItems(high), low...)
	}
	return high
}
