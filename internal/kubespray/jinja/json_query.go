package jinja

import (
	"maps"
	"math"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/jmespath/go-jmespath"
)

var (
	queryLiteral = regexp.MustCompile("'(?:\\\\.|[^'\\\\])*'|\"(?:\\\\.|[^\"\\\\])*\"|`[^`]*`")
	// inexactQuery matches what the library cannot do as Python's does: it holds
	// objects unordered and every number as a float, and it does not order strings.
	inexactQuery = regexp.MustCompile(`(?:^|[^\[])\*|\b(?:keys|values|merge|avg|to_string)\(|[<>]=?'|'[<>]`)
)

// queryData converts values for the JMESPath library and back.
type queryData struct {
	query string
	// originals restores the order of the dicts that a query hands back whole.
	originals map[uintptr]*Dict
}

func jsonQuery(c *call) Value {
	q := queryData{query: c.str(0), originals: map[uintptr]*Dict{}}
	if len(q.query) > maxDepth*maxDepth {
		panic(c.failf("the query is longer than %d bytes", maxDepth*maxDepth))
	}
	outline := queryLiteral.ReplaceAllStringFunc(q.query, func(literal string) string { return literal[:1] })
	if inexactQuery.MatchString(strings.Join(strings.Fields(outline), "")) {
		panic(unsupported("a json_query that walks a dict's keys or values, orders strings, " +
			"or uses merge, avg or to_string"))
	}
	data := q.data(export(c.input))
	defer runtime.KeepAlive(data) // originals refers to its maps by address
	result, err := q.search(data)
	if err != nil {
		// The library's message quotes the data, which may be secret.
		panic(c.failf("the query is malformed or does not fit its data"))
	}
	return q.value(result)
}

func (q queryData) search(data any) (any, error) {
	defer func() {
		// The library panics on some queries, such as contains() of a list in a list.
		if recover() != nil {
			panic(unsupported("this json_query"))
		}
	}()
	return jmespath.Search(q.query, data)
}

func (q queryData) data(v Value) any {
	if s, ok := AsString(v); ok {
		return s
	}
	if items, ok := AsList(v); ok {
		return mapItems(items, q.data)
	}
	switch x := v.(type) {
	case int64:
		return float64(x)
	case *Dict:
		object := make(map[string]any, x.Len())
		for key, item := range x.All() {
			object[Str(key)] = q.data(item)
		}
		q.originals[reflect.ValueOf(object).Pointer()] = x
		return object
	}
	return v
}

func (q queryData) value(data any) Value {
	switch x := data.(type) {
	case float64:
		if x == math.Trunc(x) {
			return truncate(x)
		}
	case []any:
		return mapItems(x, q.value)
	case map[string]any:
		if d, ok := q.originals[reflect.ValueOf(x).Pointer()]; ok {
			return d
		}
		d := &Dict{}
		byPosition := func(a, b string) int { return q.position(a) - q.position(b) }
		for _, key := range slices.SortedFunc(maps.Keys(x), byPosition) {
			d.Set(key, q.value(x[key]))
		}
		return d
	}
	return data
}

// position is where the query names the key of an object that it builds.
func (q queryData) position(key string) int {
	places := regexp.MustCompile(`[{,]\s*"?`+regexp.QuoteMeta(key)+`"?\s*:`).FindAllStringIndex(q.query, -1)
	if len(places) != 1 {
		panic(unsupported("a json_query that builds several objects with one key"))
	}
	return places[0][0]
}
