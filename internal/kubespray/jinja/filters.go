package jinja

import (
	"math"
	"strconv"
	"strings"
)

var allFilters = merged(
	valueFilters, textFilters, listFilters, dictFilters, regexFilters, encodingFilters, addressFilters(),
).aliased("d=default count=length e=escape community.general.json_query=json_query")

var valueFilters = builtins{
	"default":    define("default_value boolean", defaultFilter).orUndefined(),
	"mandatory":  define("msg", mandatory).orUndefined(),
	"type_debug": define("", func(c *call) Value { return TypeName(c.input) }).orUndefined(),
	"ternary":    define("true_val false_val none_val", ternary),
	"bool":       define("", boolFilter),
	"string":     define("", func(c *call) Value { return Verbatim(c.inputText()) }),
	"int":        define("default base", intFilter),
	"float":      define("default", func(c *call) Value { return toFloat(c.input, c.argOr(0, 0.0)) }),
	"round":      define("precision method", round),
	"abs":        define("", absolute),
	"pow":        define("y", func(c *call) Value { return arithmetic("**", floatOf(c.input), c.arg(0)) }),
}

func defaultFilter(c *call) Value {
	if isUndefined(c.input) || c.flag(1) && !Truthy(c.input) {
		return c.argOr(0, "")
	}
	return c.input
}

func mandatory(c *call) Value {
	u, ok := c.input.(Undefined)
	if !ok {
		return c.input
	}
	// Not an UndefinedError: default must not hide it.
	panic(c.failf("%s", c.strOr(0, (&UndefinedError{u}).Error())))
}

func ternary(c *call) Value {
	whenTrue := c.raw(0)
	whenFalse := c.raw(1)
	switch {
	case c.input == nil && c.given(2):
		return c.raw(2)
	case Truthy(c.input):
		return whenTrue
	}
	return whenFalse
}

func boolFilter(c *call) Value {
	if c.input == nil {
		return nil
	}
	if s, ok := AsString(c.input); ok {
		s = strings.ToLower(s)
		return s == "yes" || s == "on" || s == "1" || s == "true"
	}
	return equal(c.input, true)
}

func intFilter(c *call) Value { return toInt(c.input, c.integerOr(1, 10), c.argOr(0, int64(0))) }

// toInt converts as the filter int does, and returns fallback for what is not a number.
func toInt(v Value, base int, fallback Value) Value {
	if n, ok := asInt(v); ok {
		return n
	}
	if s, ok := AsString(v); ok {
		if n, ok := parseInt(s, base); ok {
			return n
		}
	}
	if f, ok := toFloat(v, nil).(float64); ok && !math.IsNaN(f) && !math.IsInf(f, 0) {
		return truncate(f)
	}
	return fallback
}

func toFloat(v, fallback Value) Value {
	f, ok := asFloat(defined(v))
	if s, isString := AsString(v); isString {
		f, ok = parseFloat(s)
	}
	if !ok {
		return fallback
	}
	return f
}

func absolute(c *call) Value {
	if math.Signbit(floatOf(c.input)) {
		return arithmetic("*", int64(-1), c.input)
	}
	return number(c.input)
}

func round(c *call) Value {
	f := floatOf(c.input)
	precision := min(c.integerOr(0, 0), 300)
	scale := math.Pow10(precision)
	switch c.strOr(1, "common") {
	case "ceil":
		return finite(math.Ceil(f*scale) / scale)
	case "floor":
		return finite(math.Floor(f*scale) / scale)
	case "common":
	default:
		panic(c.failf("the method must be common, ceil or floor"))
	}
	_, isInt := asInt(c.input)
	switch {
	case precision < 0:
		unit := math.Pow10(-precision)
		f = finite(math.RoundToEven(f/unit) * unit)
	case isInt:
		return number(c.input)
	default:
		f, _ = parseFloat(strconv.FormatFloat(f, 'f', precision, 64))
	}
	if isInt {
		return truncate(f)
	}
	return f
}
