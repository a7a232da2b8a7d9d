package jinja

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/test/need"
)

func TestUnsupportedFailsOnlyWhenEvaluated(t *testing.T) {
	for source, what := range map[string]string{
		"{{ [1] | random }}":                              `the filter "random"`,
		"{{ [1] | map('shuffle') }}":                      `the filter "shuffle"`,
		"{{ '/' is exists }}":                             `the test "exists"`,
		"{{ now() | default('') }}":                       "the function now()",
		"{{ lookup('pipe', 'id', errors='ignore') }}":     `the lookup "pipe"`,
		"{% include 'other' %}":                           "{% include %}",
		"{% for x in [] recursive %}{% endfor %}":         "recursive",
		"{{ 2 ** 64 }}":                                   "more than 64 bits",
		"{{ 'a' | b64encode(encoding='utf-16') }}":        "the argument encoding",
		"{{ {'a': 1} | json_query('keys(@)') }}":          "json_query",
		"{{ {'a': 1} | json_query('*') }}":                "json_query",
		"{{ '010' | from_yaml }}":                         "unusual number",
		"{{ [('a ' * 50)] | to_nice_yaml }}":              "folded",
		"{{ '10.0.0.1' | ansible.utils.ipaddr('6to4') }}": `query "6to4"`,
		"{{ ''.__class__ }}":                              "__class__",
	} {
		_, err := render(source, Vars{})
		assert.ErrorAs(t, err, new(*UnsupportedError), source)
		assert.ErrorContains(t, err, what, source)

		v, err := render("{% if false %}"+source+"{% endif %}ok", Vars{})
		require.NoError(t, err, source)
		assert.Equal(t, "ok", v)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for source, want := range map[string]string{
		"{{ nope.a }}":                      "'nope' is undefined",
		"{{ sums.amd64['1.2'] }}":           "'dict object' has no attribute '1.2'",
		"{{ conf.items }}":                  "write ['items'] for the item",
		"{{ ver is version('1.29', '>') }}": "write both with a leading v or both without",
		"a\n{% if %}":                       `line 2: expected a value, got "%}"`,
		"{% for x in y %}\n\n":              `expected "endfor", got the end`,
	} {
		_, err := render(source, readScope(t))
		assert.ErrorContains(t, err, want, source)
	}
	_, err := Parse("\n\n{{ ( }}")
	syntax, ok := errors.AsType[*SyntaxError](err)
	require.True(t, ok)
	assert.Equal(t, 3, syntax.Line)
}

func TestLimits(t *testing.T) {
	for _, c := range []struct{ source, want string }{
		{strings.Repeat("a", maxSource+1), "larger than 1 MiB"},
		{"{{ " + strings.Repeat("(", 1000) + " }}", "nested more than"},
		{"{{ " + strings.Repeat("not ", 1000) + " }}", "nested more than"},
		{strings.Repeat("{% if 1 %}", 1000), "nested more than"},
		{"{{ 1" + strings.Repeat("+1", 10000) + " }}", "nests more than"},
		{"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "calls itself"},
		{"{{ range(10**12) }}", "more than 16 MiB"},
		{"{{ 'a' * 10**12 }}", "more than 16 MiB"},
		{"{{ [[0] * 10000] * 10000 }}", "more than 16 MiB"},
		{"{{ '%999999999999d' % 1 }}", "more than 16 MiB"},
		{"{{ ('a' * 99999).replace('a', 'b' * 99999) }}", "more than 16 MiB"},
		{"{{ range(9999) | product(range(9999)) }}", "more than 16 MiB"},
		{"{% for i in range(99) %}{{ 'a' * 999999 }}{% endfor %}", "more than 16 MiB"},
		{"{% set a = [] %}" + strings.Repeat("{% set a = [a, a] %}", 64), "more than 16 MiB"},
		{"{% set a = [] %}{{ a.append(a) }}", "nested more than"},
		{"{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}", "too many steps"},
	} {
		_, err := render(c.source, Vars{})
		assert.ErrorContains(t, err, c.want, "%.80s", c.source)
	}
}

func TestRenderTextAndFiles(t *testing.T) {
	template, err := ParseFile("{% for n in nums %}\r\n{{ [n, 'a\\tb'] }}\r\n{% endfor %}\r\n")
	require.NoError(t, err)
	text, err := template.RenderText(Vars{"nums": []Value{int64(1), true}})
	require.NoError(t, err)
	assert.Equal(t, "[1, 'a\\tb']\n[True, 'a\\tb']\n", text)
}

func TestVariables(t *testing.T) {
	for source, want := range map[string]string{
		"{{ b.c | default(a) if a is version(v) else true }}":             "a b v",
		"{% for x in range(n) if x %}{{ x }}{{ loop.last }}{% endfor %}":  "n",
		"{% for x in x %}{% endfor %}":                                    "x",
		"{% set x = 1 %}{% set y = y %}{{ x }}":                           "y",
		"{% if c %}{% set x = 1 %}{% endif %}{{ x }}":                     "c x",
		"{% for x in [] %}{% else %}{{ x }}{% endfor %}":                  "x",
		"{% macro m(p) %}{{ p }}{{ g }}{% endmacro %}{{ m(1) }}{{ q.a }}": "g q",
	} {
		template, err := Parse(source)
		require.NoError(t, err)
		assert.Equal(t, strings.Fields(want), template.Variables(), source)
	}
}

// hosts is a Mapping in which reading a host that holds an error fails.
type hosts map[string]Value

func (h hosts) Keys() []string { return slices.Sorted(maps.Keys(h)) }

func (h hosts) Lookup(name string) (Value, bool, error) {
	if err, ok := h[name].(error); ok {
		return nil, false, err
	}
	return Vars(h).Lookup(name)
}

func TestMappingsAreLazy(t *testing.T) {
	errVault := errors.New("encrypted")
	scope := Vars{"hostvars": hosts{
		"a": hosts{"ip": "10.0.0.1", "secret": errVault},
		"b": hosts{"ip": fmt.Errorf("ip: %w", &UndefinedError{Undefined{Name: "facts"}})},
	}}
	v, err := render("{{ hostvars | map('extract', hostvars, 'ip') | map('default', '-') | list + ['c' in hostvars] }}", scope)
	require.NoError(t, err)
	assert.Equal(t, []Value{"10.0.0.1", "-", false}, v)

	_, err = render("{{ hostvars.a.secret | default('') }}", scope)
	assert.ErrorIs(t, err, errVault)
	_, err = render("{{ hostvars.b.ip }}", scope)
	assert.EqualError(t, err, "ip: 'facts' is undefined")
}

func TestUnsafeTextStaysText(t *testing.T) {
	scope := Vars{"u": Unsafe("{{ x }}"), "l": []Value{Unsafe("{{ x }}")}, "x": "name", "name": "rendered"}
	for source, want := range map[string]Value{
		"{{ u }}":                              Unsafe("{{ x }}"),
		"{{ [u | upper] }}":                    []Value{Unsafe("{{ X }}")},
		"{{ l | join }}":                       Unsafe("{{ x }}"),
		"{{ lookup('vars', u, default='-') }}": Unsafe("-"),
	} {
		v, err := render(source, scope)
		require.NoError(t, err, source)
		assert.Equal(t, want, v, source)
	}
}

func TestConcurrentRenderingLeavesTheScopeAlone(t *testing.T) {
	template, err := Parse("{{ d.l.append(n | regex_replace('a', 'b')) }}{{ d.update(x=1) }}{{ d }}")
	require.NoError(t, err)
	shared := NewDict("l", make([]Value, 0, 8))
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			v, err := template.Render(Vars{"d": shared, "n": fmt.Sprint("a", i)})
			assert.NoError(t, err)
			assert.Equal(t, fmt.Sprintf("{'l': ['b%d'], 'x': 1}", i), Repr(v))
		})
	}
	group.Wait()
	assert.Equal(t, "{'l': []}", Repr(shared))
}

func TestLiteral(t *testing.T) {
	for source, want := range map[string]string{
		"False": "False", " 1_0": "10", "-0x1F": "-31", "1.20": "1.2", "1.": "1.0", "+.5e1": "5.0", "00": "0",
		"1,2": "(1, 2)", "(1)": "1", "[1,\n 2] # note": "[1, 2]", `u'a' "b" r'\n'`: `'ab\\n'`, `'''a'b'''`: `"a'b"`,
		"{1: None, (1,): {}}": "{1: None, (1,): {}}",
	} {
		v, ok := Literal(source)
		assert.True(t, ok, source)
		assert.Equal(t, want, Repr(v), source)
	}
	for _, source := range []string{
		"", "false", "010", "1.2.3", "v1", "10.0.0.1", "1 2", "1+2", "--1", "Trueish", "'a", "'a\nb'", "[1,,]", "{[]: 1}", `'\x1'`,
		strings.Repeat("[", 1<<20),
	} {
		_, ok := Literal(source)
		assert.False(t, ok, "%.20s", source)
	}
}

func TestEveryFixtureTemplateParses(t *testing.T) {
	templates := map[string]string{}
	var collect func(node *yaml.Node, path string)
	collect = func(node *yaml.Node, path string) {
		if IsTemplate(node.Value) {
			templates[node.Value] = path
		}
		for _, child := range node.Content {
			collect(child, path)
		}
	}
	require.NoError(t, filepath.WalkDir(need.Shared(t, "kubespray/fixtures"), func(path string, _ fs.DirEntry, err error) error {
		if extension := filepath.Ext(path); err != nil || extension != ".yml" && extension != ".yaml" {
			return err
		}
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		var document yaml.Node
		require.NoError(t, yaml.Unmarshal(content, &document), path)
		collect(&document, path)
		return nil
	}))
	require.Greater(t, len(templates), 500)
	t.Log(len(templates), "distinct templates")
	for source, path := range templates {
		_, err := Parse(source)
		assert.NoError(t, err, "%s: %s", path, source)
	}
}

func BenchmarkParseAndRender(b *testing.B) {
	scope := Vars{"base": "https://example.org", "version": "1.31.2", "arch": "amd64"}
	for b.Loop() {
		_, err := render("{{ base }}/v{{ version }}/{{ 'new' if version is version('1.30', '>=') else 'old' }}/{{ arch | lower }}", scope)
		require.NoError(b, err)
	}
}
