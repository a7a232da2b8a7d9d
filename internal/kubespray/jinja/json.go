package jinja

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
)

// jsonWriter writes as Python's json.dumps does.
type jsonWriter struct {
	strings.Builder
	// indent is negative for one line.
	indent          int
	sortKeys, ascii bool
	comma, colon    string
}

func toJSON(indent Value, sortKeys bool) *builtin {
	return define("indent sort_keys ensure_ascii separators", func(c *call) Value {
		w := jsonWriter{indent: -1, comma: ", ", colon: ": "}
		w.sortKeys = truth(c.argOr(1, sortKeys))
		w.ascii = truth(c.argOr(2, true))
		if width := c.argOr(0, indent); width != nil {
			w.indent = sliceBound(width, 0, 0, maxSize, 0)
			w.comma = ","
		}
		if c.given(3) {
			separators := c.pairsOf([]Value{c.arg(3)})[0]
			w.comma = c.stringOf(separators[0])
			w.colon = c.stringOf(separators[1])
		}
		w.value(export(c.input), 0)
		return Verbatim(w.String())
	})
}

func (w *jsonWriter) value(v Value, depth int) {
	if s, ok := AsString(v); ok {
		w.quoted(s)
	} else if items, ok := AsList(v); ok {
		w.collection("[]", items, depth, func(item Value) { w.value(item, depth+1) })
	} else if d, ok := v.(*Dict); ok {
		keys := d.Keys()
		if w.sortKeys {
			keys = sortedItems(keys, false)
		}
		w.collection("{}", keys, depth, func(key Value) {
			entry, _ := d.Get(key)
			w.quoted(jsonScalar(key))
			w.WriteString(w.colon)
			w.value(entry, depth+1)
		})
	} else {
		w.WriteString(jsonScalar(v))
	}
}

func jsonScalar(v Value) string {
	switch v.(type) {
	case nil:
		return "null"
	case bool:
		return strings.ToLower(Repr(v))
	case float64:
		return strings.Replace(strings.Replace(Repr(v), "nan", "NaN", 1), "inf", "Infinity", 1)
	}
	return Str(v)
}

func (w *jsonWriter) collection(brackets string, items []Value, depth int, write func(Value)) {
	w.WriteByte(brackets[0])
	for i, item := range items {
		if i > 0 {
			w.WriteString(w.comma)
		}
		w.newline(depth + 1)
		write(item)
	}
	if len(items) > 0 {
		w.newline(depth)
	}
	w.WriteByte(brackets[1])
}

func (w *jsonWriter) newline(depth int) {
	checkSize(w.Len() + w.indent*depth)
	if w.indent >= 0 {
		w.WriteString("\n" + strings.Repeat(" ", w.indent*depth))
	}
}

func (w *jsonWriter) quoted(s string) {
	w.WriteByte('"')
	for _, c := range s {
		if i := strings.IndexRune("\"\\\b\f\n\r\t", c); i >= 0 {
			w.WriteString(`\` + `"\bfnrt`[i:i+1])
		} else if c < ' ' || c > '~' && w.ascii {
			for _, unit := range utf16.AppendRune(nil, c) {
				fmt.Fprintf(w, `\u%04x`, unit)
			}
		} else {
			w.WriteRune(c)
		}
	}
	w.WriteByte('"')
}

func fromJSON(c *call) Value {
	source := c.inputString()
	if !json.Valid([]byte(source)) {
		panic(c.failf("the text is not JSON"))
	}
	decoder := json.NewDecoder(strings.NewReader(source))
	decoder.UseNumber()
	return readJSON(decoder)
}

// readJSON reads tokens, as unmarshalling would lose the order of keys.
func readJSON(decoder *json.Decoder) Value {
	token := must(decoder.Token())
	if n, ok := token.(json.Number); ok {
		if strings.ContainsAny(string(n), ".eE") {
			return toFloat(string(n), nil)
		}
		return must(strconv.ParseInt(string(n), 10, 64))
	}
	opening, ok := token.(json.Delim)
	if !ok {
		return token
	}
	items := []Value{}
	for decoder.More() {
		items = append(items, readJSON(decoder))
	}
	must(decoder.Token())
	if opening == '{' {
		return NewDict(items...)
	}
	return items
}
