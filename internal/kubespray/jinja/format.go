package jinja

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var (
	percentField = regexp.MustCompile(`(?s)%(?:\(([^)]*)\))?([-+ #0]*)(\d*)(\.\d*)?[hlL]?(.?)`)
	braceField   = regexp.MustCompile(`\{\{|\}\}|\{([^{}!:]*)(?:!([rs]))?(?::([^{}]*))?\}|[{}]`)
	braceSpec    = regexp.MustCompile(`^(?:(.)?([<>=^]))?([-+ ]?)(#?)(0?)(\d*)(,?)(\.\d+)?([sdxXobeEfFgG%]?)$`)
	fieldPart    = regexp.MustCompile(`\.([^.\[]+)|\[([^\]]+)\]`)
)

var integerBases = map[string]int{"d": 10, "x": 16, "X": 16, "o": 8, "b": 2}

// field says how to write one value, for both of Python's format languages.
type field struct {
	fill, sign, verb   string
	align              byte
	width, precision   int
	prefixed, grouping bool
}

// replaceMatches replaces each match of a pattern by what convert makes of its groups.
func replaceMatches(pattern *regexp.Regexp, s string, convert func(groups []string) string) string {
	size := 0
	return pattern.ReplaceAllStringFunc(s, func(match string) string {
		converted := convert(pattern.FindStringSubmatch(match))
		size += len(converted)
		checkSize(size)
		return converted
	})
}

func sizeOf(digits string) int {
	n, _ := strconv.Atoi(digits)
	checkSize(n)
	return n
}

func precisionOf(dotted string) int {
	if dotted == "" {
		return -1
	}
	return sizeOf(dotted[1:])
}

// percentFormat is format % operand.
func percentFormat(format string, operand Value) string {
	values, ok := operand.(Tuple)
	if !ok {
		values = Tuple{operand}
	}
	result := replaceMatches(percentField, format, func(m []string) string {
		switch {
		case m[0] == "%%":
			return "%"
		case m[1] != "":
			return percentValue(m, defined(item(dictOf(operand), m[1])))
		case len(values) == 0:
			panic(failf("the format has more fields than there are values"))
		}
		v := values[0]
		values = values[1:]
		return percentValue(m, v)
	})
	if len(values) > 0 && !isDict(operand) && !isList(operand) {
		panic(failf("the format has fewer fields than there are values"))
	}
	return result
}

func percentValue(m []string, v Value) string {
	flags := m[2]
	f := field{
		fill: " ", align: '>', width: sizeOf(m[3]), precision: precisionOf(m[4]),
		verb: m[5], prefixed: strings.Contains(flags, "#"),
	}
	for _, sign := range []string{" ", "+"} {
		if strings.Contains(flags, sign) {
			f.sign = sign
		}
	}
	switch f.verb {
	case "s":
		v = text(v)
	case "r":
		v = Repr(export(v))
		f.verb = "s"
	case "d", "i", "u":
		v = toInt(number(v), 10, nil)
		f.verb = "d"
	case "x", "X", "o", "e", "E", "f", "F", "g", "G":
	default:
		panic(unsupported("the format field %%%s", f.verb))
	}
	if strings.Contains(flags, "-") {
		f.align = '<'
	} else if strings.Contains(flags, "0") && f.verb != "s" {
		f.fill = "0"
		f.align = '='
	}
	return f.format(v)
}

// braceFormat is str.format.
func braceFormat(c *call) Value {
	next := 0
	return replaceMatches(braceField, c.inputText(), func(m []string) string {
		switch m[0] {
		case "{{", "}}":
			return m[0][:1]
		case "{", "}":
			panic(unsupported("a format with a single or a nested brace"))
		}
		name := m[1][:wordLength(m[1])]
		var v Value
		switch {
		case name == "":
			v = c.raw(next)
			next++
		case isDigits(name):
			v = c.raw(sizeOf(name))
		default:
			v = c.option(name, Undefined{Name: name})
		}
		for _, part := range fieldPart.FindAllStringSubmatch(m[1][len(name):], -1) {
			v = fieldItem(v, part[1]+part[2])
		}
		return braceValue(v, m[2], m[3])
	})
}

func braceValue(v Value, conversion, spec string) string {
	if conversion == "r" {
		v = Repr(export(v))
	} else if conversion == "s" || spec == "" {
		v = text(v)
	}
	m := braceSpec.FindStringSubmatch(spec)
	if m == nil {
		panic(unsupported("the format field {:%s}", spec))
	}
	f := field{
		fill: cmp.Or(m[1], m[5], " "), sign: strings.TrimPrefix(m[3], "-"), prefixed: m[4] != "",
		width: sizeOf(m[6]), grouping: m[7] != "", precision: precisionOf(m[8]), verb: m[9], align: '>',
	}
	switch {
	case m[2] != "":
		f.align = m[2][0]
	case isString(v):
		f.align = '<'
	case m[5] != "":
		f.align = '='
	}
	return f.format(v)
}

func (f field) format(v Value) string {
	if s, ok := AsString(v); ok && (f.verb == "" || f.verb == "s") {
		if f.precision >= 0 && f.precision < length(s) {
			s = string([]rune(s)[:f.precision])
		}
		return pad(s, f.width, f.fill, f.align)
	}
	digits, negative := strings.CutPrefix(f.digits(number(v)), "-")
	if f.grouping {
		wholeDigits := len(digits) - len(strings.TrimLeft(digits, "0123456789"))
		for i := wholeDigits - 3; i > 0; i -= 3 {
			digits = digits[:i] + "," + digits[i:]
		}
	}
	if f.prefixed {
		if !strings.ContainsAny(f.verb, "xXob") || f.align == '=' {
			panic(unsupported("this use of # in a format field"))
		}
		digits = "0" + f.verb + digits
	}
	if negative {
		f.sign = "-"
	}
	return pad(f.sign+digits, f.width, f.fill, f.align)
}

func (f field) digits(v Value) string {
	n, isInt := v.(int64)
	precision := f.precision
	if precision < 0 {
		precision = 6
	}
	switch x := floatOf(v); {
	case f.verb == "" && f.precision < 0:
		return Repr(v)
	case isInt && strings.ContainsAny(f.verb, "dxXob"):
		digits := strconv.FormatInt(n, integerBases[f.verb])
		if f.verb == "X" {
			digits = strings.ToUpper(digits)
		}
		width := f.precision
		if n < 0 {
			width++ // for the sign
		}
		return pad(digits, width, "0", '=')
	case math.IsNaN(x) || math.IsInf(x, 0):
		return Repr(x)
	case f.verb == "%":
		return strconv.FormatFloat(x*100, 'f', precision, 64) + "%"
	case strings.ContainsAny(f.verb, "eEfFgG"):
		return strconv.FormatFloat(x, strings.Replace(f.verb, "F", "f", 1)[0], precision, 64)
	}
	panic(unsupported("the format %q for a value of type %s", f.verb, TypeName(v)))
}

// pad widens s with fill. The alignments are str.format's: <, >, ^, and = to fill after the sign.
func pad(s string, width int, fill string, align byte) string {
	if length(fill) != 1 {
		panic(failf("the fill must be one character"))
	}
	checkSize(width)
	n := max(width, length(s)) - length(s)
	switch {
	case align == '<':
		return s + strings.Repeat(fill, n)
	case align == '^':
		return strings.Repeat(fill, n/2) + s + strings.Repeat(fill, n-n/2)
	case align == '=' && strings.IndexAny(s, "+- ") == 0:
		return s[:1] + strings.Repeat(fill, n) + s[1:]
	}
	return strings.Repeat(fill, n) + s
}

func fieldItem(object Value, name string) Value {
	var key Value = name
	if isDigits(name) {
		key = int64(sizeOf(name))
	}
	if v, ok := findItem(object, key); ok {
		return v
	}
	return missing(object, key)
}
