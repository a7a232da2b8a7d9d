package jinja

import (
	"slices"
	"strings"
)

var listFilters = builtins{
	"length":      define("", func(c *call) Value { return int64(length(c.input)) }),
	"list":        define("", func(c *call) Value { return copyItems(c.inputItems()) }),
	"first":       define("", func(c *call) Value { return itemOrUndefined(c.inputItems(), 0) }),
	"last":        define("", func(c *call) Value { return itemOrUndefined(c.inputItems(), -1) }),
	"reverse":     define("", reverseFilter),
	"join":        define("d attribute", joinFilter),
	"sort":        define("reverse case_sensitive attribute", sortFilter),
	"min":         extreme(slices.MinFunc[[]Value]),
	"max":         extreme(slices.MaxFunc[[]Value]),
	"sum":         define("attribute start", sum),
	"unique":      define("case_sensitive attribute", uniqueFilter),
	"groupby":     define("attribute default case_sensitive", groupBy),
	"batch":       define("linecount fill_with", batch),
	"flatten":     define("levels skip_nulls", flattenFilter),
	"map":         define("*", mapFilter),
	"select":      selects(true, false),
	"reject":      selects(false, false),
	"selectattr":  selects(true, true),
	"rejectattr":  selects(false, true),
	"zip":         define("*", func(c *call) Value { return zip(c, slices.Min[[]int]) }),
	"zip_longest": define("*", func(c *call) Value { return zip(c, slices.Max[[]int]) }),
	"product":     define("*", product),

	"union":                setOperation(func(_, _ bool) bool { return true }),
	"intersect":            setOperation(func(inA, inB bool) bool { return inA && inB }),
	"difference":           setOperation(func(_, inB bool) bool { return !inB }),
	"symmetric_difference": setOperation(func(inA, inB bool) bool { return inA != inB }),
}

func itemOrUndefined(items []Value, index int64) Value {
	if v, ok := findItem(items, index); ok {
		return v
	}
	return Undefined{Hint: "the list is empty"}
}

func reversed(items []Value) []Value {
	items = copyItems(items)
	slices.Reverse(items)
	return items
}

func reverseFilter(c *call) Value {
	if s, ok := AsString(c.input); ok {
		return reverseString(s)
	}
	return reversed(c.inputItems())
}

func joinFilter(c *call) Value {
	parts := mapItems(c.inputItems(), func(v Value) string { return text(itemAt(v, c.argOr(1, nil))) })
	return join(parts, text(c.argOr(0, "")))
}

// keyOf returns what a filter compares items by: an attribute, in lower case unless case matters.
func keyOf(path Value, caseSensitive bool) func(Value) Value {
	return func(v Value) Value {
		v = itemAt(v, path)
		if s, ok := AsString(v); ok && !caseSensitive {
			return strings.ToLower(s)
		}
		return v
	}
}

func sortedBy(items []Value, reverse bool, key func(Value) Value) []Value {
	keyed := mapItems(items, func(v Value) [2]Value { return [2]Value{key(v), v} })
	slices.SortStableFunc(keyed, func(a, b [2]Value) int {
		if reverse {
			a, b = b, a
		}
		return compare(a[0], b[0])
	})
	return mapItems(keyed, func(pair [2]Value) Value { return pair[1] })
}

func sortedItems(items []Value, reverse bool) []Value {
	return sortedBy(items, reverse, func(v Value) Value { return v })
}

func sortFilter(c *call) Value {
	paths := []Value{c.argOr(2, nil)}
	if s, ok := AsString(paths[0]); ok {
		paths = Strings(strings.Split(s, ","))
	}
	return sortedBy(c.inputItems(), c.flag(0), func(v Value) Value {
		return mapItems(paths, func(path Value) Value { return keyOf(path, c.flag(1))(v) })
	})
}

// extreme defines min or max.
func extreme(pick func([]Value, func(a, b Value) int) Value) *builtin {
	return define("case_sensitive attribute", func(c *call) Value {
		items := c.inputItems()
		key := keyOf(c.argOr(1, nil), c.flag(0))
		if len(items) == 0 {
			return itemOrUndefined(items, 0)
		}
		return pick(items, func(a, b Value) int { return compare(key(a), key(b)) })
	})
}

func sum(c *call) Value {
	total := c.argOr(1, int64(0))
	for _, v := range c.inputItems() {
		total = c.checkLimits(arithmetic("+", total, itemAt(v, c.argOr(0, nil))))
	}
	return total
}

// valueSet is a set that can also hold lists and dicts.
type valueSet struct {
	*renderer
	hashed Dict
	others []Value
}

func (s *valueSet) has(v Value) bool {
	if !isHashable(v) {
		s.spend(len(s.others) * stepWork)
		return indexOf(s.others, v) >= 0
	}
	_, ok := s.hashed.Get(v)
	return ok
}

// add reports whether v is new.
func (s *valueSet) add(v Value) bool {
	switch {
	case s.has(v):
		return false
	case isHashable(v):
		s.hashed.Set(v, nil)
	default:
		s.others = append(s.others, v)
	}
	return true
}

func uniqueFilter(c *call) Value {
	seen := valueSet{renderer: c.renderer}
	key := keyOf(c.argOr(1, nil), c.flag(0))
	return keepItems(c.inputItems(), func(v Value) bool { return seen.add(key(v)) })
}

// setOperation keeps items in the order in which they first appear. In Ansible
// their order changes from run to run, so this is one of its possible results.
func setOperation(keep func(inA, inB bool) bool) *builtin {
	return define("b", func(c *call) Value {
		a := valueSet{renderer: c.renderer}
		b := valueSet{renderer: c.renderer}
		items := keepItems(c.inputItems(), a.add)
		for _, v := range iterate(c.arg(0)) {
			if b.add(v) && !a.has(v) {
				items = append(items, v)
			}
		}
		return keepItems(items, func(v Value) bool { return keep(a.has(v), b.has(v)) })
	})
}

func groupBy(c *call) Value {
	label := func(v Value) Value { return orDefault(itemAt(v, c.arg(0)), c.argOr(1, nil)) }
	key := func(v Value) Value { return keyOf(nil, c.flag(2))(label(v)) }
	groups := []Value{}
	for items := sortedBy(c.inputItems(), false, key); len(items) > 0; {
		n := 1
		for n < len(items) && equal(key(items[n]), key(items[0])) {
			n++
		}
		groups = append(groups, Tuple{label(items[0]), items[:n:n]})
		items = items[n:]
	}
	return groups
}

func orDefault(v, fallback Value) Value {
	if fallback != nil && isUndefined(v) {
		return fallback
	}
	return v
}

func batch(c *call) Value {
	size := c.integer(0)
	if size < 1 {
		panic(c.failf("the size must be positive"))
	}
	batches := []Value{}
	for chunk := range slices.Chunk(c.inputItems(), size) {
		if c.given(1) {
			filling, _ := repeat([]Value{c.raw(1)}, int64(size-len(chunk)))
			chunk = append(chunk, iterate(filling)...)
		}
		batches = append(batches, chunk)
	}
	return batches
}

func flattenFilter(c *call) Value {
	return flatten(c.inputItems(), c.integerOr(0, maxDepth), truth(c.argOr(1, true)))
}

// flatten lifts the items of nested lists, down to the given number of levels.
func flatten(items []Value, levels int, skipNulls bool) []Value {
	flat := []Value{}
	for _, v := range items {
		if inner, ok := AsList(v); ok && levels > 0 {
			flat = append(flat, flatten(inner, levels-1, skipNulls)...)
		} else if !skipNulls || v != nil && !equal(v, "None") && !equal(v, "null") {
			flat = append(flat, v)
		}
	}
	return flat
}

// forward returns a function that applies the builtin that argument i names, with the arguments after it.
func (c *call) forward(table builtins, kind string, i int) func(Value) Value {
	return func(v Value) Value {
		name := c.str(i)
		inner := &call{renderer: c.renderer, positional: slices.Clip(c.positional[i+1:]), named: c.named}
		return inner.apply(table.find(kind, name), name, v)
	}
}

// itemsOrNone returns the items of the input; map and select take anything false as empty.
func (c *call) itemsOrNone() []Value {
	if !Truthy(c.input) {
		return nil
	}
	return c.inputItems()
}

func mapFilter(c *call) Value {
	path, byAttribute := c.named.Get("attribute")
	if !byAttribute || len(c.positional) > 0 {
		return mapItems(c.itemsOrNone(), c.forward(c.filters, "filter", 0))
	}
	c.onlyOptions("attribute", "default")
	fallback := c.option("default", nil)
	return mapItems(c.itemsOrNone(), func(v Value) Value { return orDefault(itemAt(v, path), fallback) })
}

// selects defines select, reject, selectattr or rejectattr.
func selects(wanted, byAttribute bool) *builtin {
	return define("*", func(c *call) Value {
		var path Value
		nameAt := 0
		if byAttribute {
			path = c.arg(0)
			nameAt = 1
		}
		test := func(v Value) Value { return v }
		if c.has(nameAt) {
			test = c.forward(c.tests, "test", nameAt)
		}
		return keepItems(c.itemsOrNone(), func(v Value) bool { return truth(test(itemAt(v, path))) == wanted })
	})
}

// allLists returns the items of the input and of each positional argument.
func (c *call) allLists() [][]Value {
	return mapItems(append([]Value{c.input}, c.positional...), iterate)
}

func zip(c *call, pickLength func([]int) int) Value {
	c.onlyOptions("fillvalue")
	lists := c.allLists()
	rows := make([]Value, pickLength(mapItems(lists, func(list []Value) int { return len(list) })))
	checkRepeat(len(lists)*itemSize, len(rows))
	for i := range rows {
		rows[i] = Tuple(mapItems(lists, func(list []Value) Value {
			if i < len(list) {
				return list[i]
			}
			return c.option("fillvalue", nil)
		}))
	}
	return rows
}

func product(c *call) Value {
	c.onlyOptions()
	rows := []Value{Tuple{}}
	for width, list := range c.allLists() {
		checkRepeat(len(rows)*(width+1)*itemSize, len(list))
		longer := []Value{}
		for _, row := range rows {
			for _, v := range list {
				longer = append(longer, Tuple(append(copyItems(iterate(row)), v)))
			}
		}
		rows = longer
	}
	return rows
}
