package jinja

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"
)

// Equal is Python's a == b. An [Undefined] equals nothing.
func Equal(a, b Value) (same bool) {
	var err error
	defer catch(&err)
	return equal(a, b)
}

func equal(a, b Value) bool {
	a = strict(a)
	b = strict(b)
	if x, ok := AsString(a); ok {
		y, ok := AsString(b)
		return ok && x == y
	}
	if x, ok := AsList(a); ok {
		y, ok := AsList(b)
		return ok && isTuple(a) == isTuple(b) && slices.EqualFunc(x, y, equal)
	}
	if isDict(a) {
		return isDict(b) && equalDicts(dictOf(a), dictOf(b))
	}
	if _, ok := asFloat(a); ok {
		return hashKey(a) == hashKey(b)
	}
	return a == b
}

func equalDicts(a, b *Dict) bool {
	for key, x := range a.All() {
		if y, ok := b.Get(key); !ok || !equal(x, y) {
			return false
		}
	}
	return a.Len() == b.Len()
}

// compare orders two numbers, strings, lists or tuples.
func compare(a, b Value) int {
	a = defined(a)
	b = defined(b)
	if x, y, ok := both(asInt, a, b); ok {
		return cmp.Compare(x, y)
	}
	if x, y, ok := both(asFloat, a, b); ok {
		return cmp.Compare(x, y)
	}
	if x, y, ok := both(AsString, a, b); ok {
		return strings.Compare(x, y)
	}
	if x, y, ok := both(AsList, a, b); ok && isTuple(a) == isTuple(b) {
		return slices.CompareFunc(x, y, func(p, q Value) int {
			if equal(p, q) {
				return 0
			}
			return compare(p, q)
		})
	}
	panic(failf("cannot order %s and %s", TypeName(a), TypeName(b)))
}

func both[T any](as func(Value) (T, bool), a, b Value) (x, y T, ok bool) {
	x, okA := as(a)
	y, okB := as(b)
	return x, y, okA && okB
}

// holds applies a comparison operator.
func holds(operator string, a, b Value) bool {
	switch operator {
	case "==":
		return equal(a, b)
	case "!=":
		return !equal(a, b)
	case "in":
		return contains(b, a)
	case "not in":
		return !contains(b, a)
	}
	return ordered(operator, compare(a, b)) && !isNaN(a) && !isNaN(b)
}

func isNaN(v Value) bool {
	f, ok := v.(float64)
	return ok && math.IsNaN(f)
}

// ordered reports whether the result of a three-way comparison satisfies operator.
func ordered(operator string, order int) bool {
	switch {
	case order < 0:
		return operator == "<" || operator == "<=" || operator == "!="
	case order > 0:
		return operator == ">" || operator == ">=" || operator == "!="
	}
	return operator == "<=" || operator == ">=" || operator == "=="
}

func contains(container, v Value) bool {
	if s, ok := AsString(container); ok {
		part, ok := AsString(defined(v))
		if !ok {
			panic(failf("only a string can be in a string, not %s", TypeName(v)))
		}
		return strings.Contains(s, part)
	}
	if isDict(container) {
		_, found := findItem(container, hashable(v))
		return found
	}
	return indexOf(iterate(container), v) >= 0
}

func indexOf(items []Value, v Value) int {
	return slices.IndexFunc(items, func(item Value) bool { return equal(item, v) })
}

func arithmetic(operator string, a, b Value) Value {
	if format, ok := AsString(a); ok && operator == "%" {
		return percentFormat(format, b)
	}
	a = defined(a)
	b = defined(b)
	if x, y, ok := both(asInt, a, b); ok && operator != "/" && (operator != "**" || y >= 0) {
		return integerArithmetic(operator, x, y)
	}
	if x, y, ok := both(asFloat, a, b); ok {
		return floatArithmetic(operator, x, y)
	}
	switch operator {
	case "+":
		if x, y, ok := both(AsString, a, b); ok {
			return x + y
		}
		if x, y, ok := both(AsList, a, b); ok && isTuple(a) == isTuple(b) {
			return sameKind(a, append(copyItems(x), y...))
		}
	case "*":
		if v, ok := repeat(a, b); ok {
			return v
		}
		if v, ok := repeat(b, a); ok {
			return v
		}
	}
	panic(failf("%s does not work on %s and %s", operator, TypeName(a), TypeName(b)))
}

func repeat(v, times Value) (Value, bool) {
	n, ok := asInt(times)
	if !ok {
		return nil, false
	}
	count := int(min(max(n, 0), maxSize+1))
	checkRepeat(shallowSize(v), count)
	if s, ok := AsString(v); ok {
		return strings.Repeat(s, count), true
	}
	items, ok := AsList(v)
	return sameKind(v, slices.Repeat(items, count)), ok
}

func tooLarge() failure { return unsupported("an integer of more than 64 bits") }

func integerArithmetic(operator string, a, b int64) int64 {
	x := big.NewInt(a)
	y := big.NewInt(b)
	switch operator {
	case "+":
		x.Add(x, y)
	case "-":
		x.Sub(x, y)
	case "*":
		x.Mul(x, y)
	case "**":
		if b > 64 && x.BitLen() > 1 {
			panic(tooLarge())
		}
		x.Exp(x, y, nil)
	default:
		checkDivisor(float64(b))
		remainder := a % b
		x.Quo(x, y)
		// Python rounds the quotient down, where Go rounds it towards zero.
		if remainder != 0 && (remainder < 0) != (b < 0) {
			remainder += b
			x.Sub(x, big.NewInt(1))
		}
		if operator == "%" {
			return remainder
		}
	}
	if !x.IsInt64() {
		panic(tooLarge())
	}
	return x.Int64()
}

func checkDivisor(divisor float64) {
	if divisor == 0 {
		panic(failf("division by zero"))
	}
}

func floatArithmetic(operator string, a, b float64) float64 {
	switch operator {
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	case "**":
		return finite(math.Pow(a, b))
	}
	checkDivisor(b)
	if operator == "/" {
		return a / b
	}
	remainder := math.Mod(a, b)
	if remainder != 0 && (remainder < 0) != (b < 0) {
		remainder += b
	}
	if operator == "%" {
		return math.Copysign(remainder, b)
	}
	return math.Round((a - remainder) / b)
}

func finite(f float64) float64 {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		panic(failf("the result is not a finite real number"))
	}
	return f
}

func truncate(f float64) int64 {
	if math.Abs(finite(f)) >= 1<<63 {
		panic(tooLarge())
	}
	return int64(f)
}
