package jinja

import (
	"slices"
	"strings"
)

var allTests = builtins{
	"defined":   typeTest(func(v Value) bool { return !isUndefined(v) }),
	"undefined": typeTest(isUndefined),
	"none":      hasType("NoneType"),
	"boolean":   hasType("bool"),
	"integer":   hasType("int"),
	"float":     hasType("float"),
	"number":    hasType("int", "float", "bool"),
	"string":    hasType("str"),
	"mapping":   hasType("dict"),
	"sequence":  hasType("str", "list", "tuple", "dict"),
	"iterable":  define("", hasType("str", "list", "tuple", "dict").run),
	"true":      typeTest(func(v Value) bool { return v == Value(true) }),
	"false":     typeTest(func(v Value) bool { return v == Value(false) }),
	"nan":       typeTest(isNaN),
	"sameas":    define("other", sameAs).orUndefined(),
	"lower":     stringMethods["islower"],
	"upper":     stringMethods["isupper"],

	"eq":       comparisonTest("=="),
	"ne":       comparisonTest("!="),
	"lt":       comparisonTest("<"),
	"le":       comparisonTest("<="),
	"gt":       comparisonTest(">"),
	"ge":       comparisonTest(">="),
	"in":       comparisonTest("in"),
	"contains": define("value", func(c *call) Value { return contains(c.input, c.arg(0)) }),
	"subset":   define("b", func(c *call) Value { return isSubset(c, c.input, c.arg(0)) }),
	"superset": define("b", func(c *call) Value { return isSubset(c, c.arg(0), c.input) }),

	"even":        define("", func(c *call) Value { return hasRemainder(c.input, int64(2), 0) }),
	"odd":         define("", func(c *call) Value { return hasRemainder(c.input, int64(2), 1) }),
	"divisibleby": define("num", func(c *call) Value { return hasRemainder(c.input, c.arg(0), 0) }),

	"truthy": define("convert_bool", func(c *call) Value { return isTruthy(c) }),
	"falsy":  define("convert_bool", func(c *call) Value { return !isTruthy(c) }),
	"any":    define("", func(c *call) Value { return slices.ContainsFunc(c.inputItems(), truth) }),
	"all": define("", func(c *call) Value {
		return !slices.ContainsFunc(c.inputItems(), func(v Value) bool { return !truth(v) })
	}),

	"match":   regexTest("pattern ignorecase multiline", "match"),
	"search":  regexTest("pattern ignorecase multiline", "search"),
	"regex":   regexTest("pattern ignorecase multiline match_type", "search"),
	"version": define("version operator strict version_type", versionTest),
	"abs":     define("", func(c *call) Value { return strings.HasPrefix(c.inputString(), "/") }),
}.aliased(`
	===eq equalto=eq !==ne <=lt lessthan=lt <==le >=gt greaterthan=gt >==ge
	issubset=subset issuperset=superset version_compare=version isnan=nan is_abs=abs`)

func typeTest(is func(Value) bool) *builtin {
	return define("", func(c *call) Value { return is(c.input) }).orUndefined()
}

func hasType(names ...string) *builtin {
	return typeTest(func(v Value) bool { return slices.Contains(names, TypeName(v)) })
}

func comparisonTest(operator string) *builtin {
	return define("other", func(c *call) Value { return holds(operator, c.input, c.arg(0)) })
}

func sameAs(c *call) Value {
	other := c.raw(0)
	if _, isBool := other.(bool); !isBool && other != nil {
		panic(unsupported("sameas with anything but true, false or none"))
	}
	return c.input == other
}

func hasRemainder(dividend, divisor Value, remainder int64) bool {
	return equal(arithmetic("%", number(dividend), divisor), remainder)
}

func isSubset(c *call, part, whole Value) bool {
	set := valueSet{renderer: c.renderer}
	for _, v := range iterate(whole) {
		set.add(v)
	}
	return !slices.ContainsFunc(iterate(part), set.add)
}

func isTruthy(c *call) bool {
	if s, ok := AsString(c.input); ok && c.flag(0) {
		switch strings.ToLower(strings.TrimSpace(s)) {
		case "n", "no", "off", "0", "false", "f":
			return false
		}
	}
	return Truthy(c.input)
}
