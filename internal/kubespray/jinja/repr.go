package jinja

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// Str is Python's str(v).
func Str(v Value) string {
	if s, ok := AsString(v); ok {
		return s
	}
	return Repr(v)
}

// Repr is Python's repr(v). It does not compute the values of a [Mapping].
func Repr(v Value) string {
	if s, ok := AsString(v); ok {
		return quoteString(s)
	}
	if items, ok := AsList(v); ok {
		joined := strings.Join(mapItems(items, Repr), ", ")
		switch {
		case !isTuple(v):
			return "[" + joined + "]"
		case len(items) == 1:
			return "(" + joined + ",)"
		}
		return "(" + joined + ")"
	}
	switch x := v.(type) {
	case nil:
		return "None"
	case bool:
		if x {
			return "True"
		}
		return "False"
	case int64:
		return strconv.FormatInt(x, 10)
	case float64:
		return floatRepr(x)
	case *Dict:
		entries := make([]string, 0, x.Len())
		for key, item := range x.All() {
			entries = append(entries, Repr(key)+": "+Repr(item))
		}
		return "{" + strings.Join(entries, ", ") + "}"
	}
	return "<" + TypeName(v) + ">"
}

func floatRepr(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

func quoteString(s string) string {
	quote := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		quote = '"'
	}
	var b strings.Builder
	b.WriteRune(quote)
	for _, c := range s {
		switch {
		case c == quote || c == '\\':
			b.WriteString(`\` + string(c))
		case c == '\n':
			b.WriteString(`\n`)
		case c == '\r':
			b.WriteString(`\r`)
		case c == '\t':
			b.WriteString(`\t`)
		case unicode.IsPrint(c):
			b.WriteRune(c)
		case c <= 0xff:
			fmt.Fprintf(&b, `\x%02x`, c)
		case c <= 0xffff:
			fmt.Fprintf(&b, `\u%04x`, c)
		default:
			fmt.Fprintf(&b, `\U%08x`, c)
		}
	}
	b.WriteRune(quote)
	return b.String()
}
