package jinja

const (
	// maxSource bounds the text of one template.
	maxSource = 1 << 20
	// maxDepth bounds the nesting of syntax, of values and of macro calls.
	maxDepth = 200
	// maxSize bounds one value or one output, in bytes.
	maxSize = 16 << 20
	// itemSize is what each item of a list or dict counts towards maxSize.
	itemSize = 16
	maxItems = maxSize / itemSize
	// maxWork bounds one rendering: the bytes it produces, plus stepWork for each operation.
	maxWork  = 1 << 29
	stepWork = 64
)

func checkSize(size int) {
	if size > maxSize {
		panic(failf("the template makes a value of more than %d MiB or %d items", maxSize>>20, maxItems))
	}
}

// checkRepeat refuses count copies of something of the given size before they are made.
func checkRepeat(size, count int) {
	checkSize(min(size, maxSize+1) * min(count, maxSize+1))
}

func (r *renderer) spend(work int) {
	r.work += work
	if r.work > maxWork {
		panic(failf("the template takes too many steps, past the limit of %d; shorten its loops", maxWork/stepWork))
	}
}

// checkLimits refuses a value that is too large, too deep or cyclic, and charges for the rest.
func (r *renderer) checkLimits(v Value) Value {
	r.spend(addSize(0, v, 0))
	return v
}

// Size is what a rendered value counts towards the limits, in bytes.
func Size(v Value) (size int) {
	if s, ok := AsString(v); ok {
		size = len(s)
	} else if items, ok := AsList(v); ok {
		for _, item := range items {
			size += Size(item)
		}
	} else if d, ok := v.(*Dict); ok {
		for key, item := range d.All() {
			size += Size(key) + Size(item)
		}
	}
	return size + itemSize
}

func addSize(size int, v Value, depth int) int {
	if depth > maxDepth {
		panic(failf("the template makes a value that is nested more than %d deep", maxDepth))
	}
	size += itemSize
	if s, ok := AsString(v); ok {
		size += len(s)
	} else if items, ok := AsList(v); ok {
		for _, item := range items {
			size = addSize(size, item, depth+1)
		}
	} else if d, ok := v.(*Dict); ok {
		for key, item := range d.All() {
			size = addSize(addSize(size, key, depth+1), item, depth+1)
		}
	}
	checkSize(size)
	return size
}

// shallowSize is the work of one pass over a string or a list.
func shallowSize(v Value) int {
	s, _ := AsString(v)
	items, _ := AsList(v)
	return len(s) + len(items)*itemSize
}
