package jinja

import (
	"iter"
	"maps"
	"math"
	"slices"
)

// Dict is Python's dict: it keeps insertion order, and its keys keep their type,
// so that 1.17 and "1.17" differ while 1, 1.0 and true are one key.
// The zero value is empty, and a nil *Dict can be read.
type Dict struct {
	keys, values []Value
	index        map[Value]int
	// private marks a dict that one rendering alone holds, and so may change.
	private bool
}

// NewDict returns a dict of the given keys and values, which alternate.
func NewDict(pairs ...Value) *Dict {
	d := &Dict{}
	for i := 0; i+1 < len(pairs); i += 2 {
		d.Set(pairs[i], pairs[i+1])
	}
	return d
}

// Len returns the number of entries.
func (d *Dict) Len() int { return len(d.Keys()) }

// Keys returns the keys in order. The caller must not change the slice.
func (d *Dict) Keys() []Value {
	if d == nil {
		return nil
	}
	return slices.Clip(d.keys)
}

// Get returns the value of key.
func (d *Dict) Get(key Value) (Value, bool) {
	if d == nil {
		return nil, false
	}
	if i, ok := d.index[hashKey(key)]; ok {
		return d.values[i], true
	}
	return nil, false
}

// Set adds an entry at the end, or replaces the value of key where it stands.
func (d *Dict) Set(key, value Value) {
	hash := hashKey(key)
	if i, ok := d.index[hash]; ok {
		d.values[i] = value
		return
	}
	if d.index == nil {
		d.index = map[Value]int{}
	}
	d.index[hash] = len(d.keys)
	d.keys = append(d.keys, key)
	d.values = append(d.values, value)
}

// All yields the entries in order.
func (d *Dict) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for i, key := range d.Keys() {
			if !yield(key, d.values[i]) {
				return
			}
		}
	}
}

// Clone returns a shallow copy.
func (d *Dict) Clone() *Dict {
	if d == nil {
		return &Dict{}
	}
	return &Dict{keys: slices.Clone(d.keys), values: slices.Clone(d.values), index: maps.Clone(d.index)}
}

// compositeKey is the hash of a key that Go cannot compare, such as a tuple.
type compositeKey string

func hashKey(key Value) Value {
	switch k := key.(type) {
	case nil, string, int64:
		return key
	case Unsafe:
		return string(k)
	case Verbatim:
		return string(k)
	case bool:
		if k {
			return int64(1)
		}
		return int64(0)
	case float64:
		if k == math.Trunc(k) && math.Abs(k) < 1<<63 {
			return int64(k)
		}
		return key
	}
	return compositeKey(Repr(key))
}
