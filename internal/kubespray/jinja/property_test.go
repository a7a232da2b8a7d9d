package jinja

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// TestMain seeds the property tests; flags on the command line still win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "3000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func drawValue(t *rapid.T, depth int, tuples bool) Value {
	kind := rapid.IntRange(0, 4+3*min(depth, 1)).Draw(t, "kind")
	if kind < 5 {
		return []*rapid.Generator[any]{
			rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.Int64().AsAny(), rapid.Float64().AsAny(), rapid.String().AsAny(),
		}[kind].Draw(t, "scalar")
	}
	items, d := []Value{}, NewDict()
	for range rapid.IntRange(0, 3).Draw(t, "length") {
		items = append(items, drawValue(t, depth-1, tuples))
		d.Set(rapid.String().Draw(t, "key"), items[len(items)-1])
	}
	switch {
	case kind == 5:
		return d
	case kind == 6 && tuples:
		return Tuple(items)
	}
	return items
}

func TestLiteralReadsRepr(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := drawValue(t, 3, true)
		read, ok := Literal(Repr(v))
		require.True(t, ok, Repr(v))
		require.Equal(t, v, read)
		require.True(t, Equal(v, read))
	})
}

func TestJSONRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := []Value{drawValue(t, 3, false)}
		read, err := render("{{ v | to_json | from_json }}", Vars{"v": v})
		require.NoError(t, err)
		require.Equal(t, v, read)
	})
}

// A panic other than a failure passes through the API, and so fails the tests below.

func TestBuiltinsNeverPanic(t *testing.T) {
	scope := readScope(t)
	operand := rapid.SampledFrom(strings.Fields(`nope none true 0 1 -1 2 1.5 1e400 9223372036854775807 (-9223372036854775807-1)
		'' 'a' '%' '{}' '%5s' '\1' '(a)|' '<' '::1/0' 'name' 'upper' word multi ver nums words users conf [] {} (1,2) [nope] [[1,2]]
		range word.upper namespace() ([1]if(0))`))
	var forms []string
	for format, table := range map[string]builtins{
		"A | %s(B)": allFilters, "[A] | select('%s', B)": allTests, "(A).%s(B)": merged(stringMethods, listMethods, dictMethods),
	} {
		for name := range maps.Keys(table) {
			forms = append(forms, fmt.Sprintf(format, name))
		}
	}
	for operator := range strings.FieldsSeq("+ - * / // % ** ~ == < in") {
		forms = append(forms, "A "+operator+" (B)")
	}
	forms = append(forms, "(A)[B]", "(A)[::B]", "(A)[B:]", "(A)(B)", "dict(B)", "lookup('vars', B)")
	slices.Sort(forms)
	rapid.Check(t, func(t *rapid.T) {
		fill := strings.NewReplacer("A", operand.Draw(t, "input"), "B", strings.Join(rapid.SliceOfN(operand, 0, 3).Draw(t, "arguments"), ","))
		for _, form := range rapid.SliceOfN(rapid.SampledFrom(forms), 10, 10).Draw(t, "forms") {
			requirePlainOutcome(t, "{{ "+fill.Replace(form)+" }}", scope)
		}
	})
}

func TestSplicedTemplatesNeverPanic(t *testing.T) {
	cases, _ := readCases(t)
	scope := readScope(t)
	rapid.Check(t, func(t *rapid.T) {
		a, b := rapid.SampledFrom(cases).Draw(t, "a").source, rapid.SampledFrom(cases).Draw(t, "b").source
		requirePlainOutcome(t, a[:rapid.IntRange(0, len(a)).Draw(t, "i")]+b[rapid.IntRange(0, len(b)).Draw(t, "j"):], scope)
	})
}

func FuzzRender(f *testing.F) {
	cases, _ := readCases(f)
	for _, c := range cases {
		f.Add(c.source)
	}
	scope := readScope(f)
	f.Fuzz(func(t *testing.T, source string) {
		requirePlainOutcome(t, source, scope)
		if v, ok := Literal(source); ok {
			require.True(t, Equal(v, v))
		}
	})
}

// requirePlainOutcome checks that a template fails or gives plain data, with nothing undefined or internal in it.
func requirePlainOutcome(t require.TestingT, source string, scope Scope) {
	require.NotPanics(t, func() {
		if v, err := render(source, scope); err == nil {
			require.Equal(t, Repr(v), Repr(export(v)), source)
		}
	}, source)
}
