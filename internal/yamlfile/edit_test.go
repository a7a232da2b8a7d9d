package yamlfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/internal/yamlfile"
)

func TestSetKeepsTheLayout(t *testing.T) {
	for _, c := range [][2]string{
		{"vars:\n  k:   old   # why\n", "vars:\n  k:   new   # why\n"},
		{"vars: {é: ü, k: 'o''ld # no', z: 1} # why", "vars: {é: ü, k: 'new', z: 1} # why"},
		{"vars:\n  \"k\": \"o\\\"ld\n    more\"\n", "vars:\n  \"k\": \"new\"\n"},
		{"vars:\n  k: &v old\n  other: *v\n", "vars:\n  k: &v new\n  other: *v\n"},
		{"vars:\n  other: &v old\n  k: *v # why\n", "vars:\n  other: &v old\n  k: new # why\n"},
		{"vars:\n  k: !!str 1.30\n", "vars:\n  k: new\n"},
		{"vars:\n  k: # why\n  z: 1\n", "vars:\n  k: new # why\n  z: 1\n"},
		{"vars:\n  k: &l # why\n  - a\n  - {b: [c, ], }\n  # next\n  z: *l\n", "vars:\n  k: &l new # why\n  # next\n  z: *l\n"},
		{"vars:\n  k:\n    # why\n    old # approved\n  z: 1\n", "vars:\n  k: new\n    # why\n    # old # approved\n  z: 1\n"},
		{"vars:\n  k:\n  - a # one\n  # - b\n  - c\n", "vars:\n  k: new\n  # - a # one\n  # - b\n  # - c\n"},
		{"vars:\n  k: |\n    # text\n    more\n\n  z: 1\n", "vars:\n  k: new\n\n  z: 1\n"},
		{"vars:\n    a: 1 # one\n\n# next\nname: x\n", "vars:\n    a: 1 # one\n    k: new\n\n# next\nname: x\n"},
		{"vars:\n  a: |+\n    text\n\nname: x\n", "vars:\n  k: new\n  a: |+\n    text\n\nname: x\n"},
		{"vars:\n  a:\n    k: deeper\n  b:\nname: x", "vars:\n  a:\n    k: deeper\n  b:\n  k: new\nname: x"},
		{"vars: {}\n", "vars: {k: new}\n"},
		{"vars: {\n  a: 1, # one\n}\n", "vars: {\n  a: 1, k: new, # one\n}\n"},
		{"vars: # none\n#  a: 1\nname: x\n", "vars: # none\n  k: new\n#  a: 1\nname: x\n"},
		{"vars: ~ # none\n", "vars: {k: new} # none\n"},
		{"---\nname: x\n# vars:\n...\n", "---\nname: x\nvars:\n  k: new\n# vars:\n...\n"},
		{"  name: x", "  name: x\n  vars:\n    k: new"},
		{`{"name": "x"}`, `{"name": "x", vars: {k: new}}`},
		{"a: &shared {k: old}\nvars: *shared\n", "a: &shared {k: old}\nvars: {<<: *shared, k: new}\n"},
		{"a: &shared {k: old}\nvars:\n  <<: *shared\n", "a: &shared {k: old}\nvars:\n  <<: *shared\n  k: new\n"},
	} {
		got, err := yamlfile.Set([]byte(c[0]), "vars", "k", "new")
		if assert.NoError(t, err, c[0]) {
			assert.Equal(t, c[1], string(got))
		}
	}
}

func TestSetRefusesWhatWouldChangeMore(t *testing.T) {
	for _, file := range []string{"<<: {vars: {a: 1}}\n", "vars:\n  k: [&inner a]\n  z: *inner\n", "vars: [a]\n"} {
		_, err := yamlfile.Set([]byte(file), "vars", "k", "new")
		assert.ErrorContains(t, err, "set it by hand", file)
	}
}

func TestValuesMeanWhatWasTyped(t *testing.T) {
	for typed, want := range map[string]string{
		"1.30": `"1.30"`, "1.34.3": "1.34.3", "v1.30": "v1.30", "true": "true", "3": "3", "010": `"010"`, "1:30": `"1:30"`, "": `""`,
		"2025-01-01": `"2025-01-01"`, "[a, b]": "[a, b]", `"3"`: `"3"`, "{{ x }}": `"{{ x }}"`, "a # b": `"a # b"`, "a\nname: b": `"a\nname: b"`,
	} {
		got, err := yamlfile.TypedValue(typed)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, typed := range []string{"[a", "[a], b: c", "[a]} #", "[a,\nb]", "\xff"} {
		_, err := yamlfile.TypedValue(typed)
		assert.Error(t, err, typed)
	}
	got, err := yamlfile.Set([]byte("vars: {k: 'old'}"), "vars", "k", "no")
	require.NoError(t, err)
	assert.Equal(t, "vars: {k: no}", string(got), "quotes would turn a boolean into text")
}

// drawFile returns the text before and after the value of vars.k, in a file of any layout.
func drawFile(t *rapid.T) (before, after string) {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
	flow, indent := rapid.Bool().Draw(t, "flow"), pick(" ", "  ", "    ")
	end := func() string { return pick("", " # k: é", "   #", "  ") + "\n" + pick("", "\n", "# vars: {k: 1}\n") }
	others := func(prefix string) (text string) {
		for i := range rapid.IntRange(0, 3).Draw(t, "others") {
			entry := fmt.Sprintf("%s%d: %s", prefix, i, pick("1.30", "'k: \"'", `"ü\" #"`, "[a, {k: b}]", "{}", "😀 x", "!!str 1", "&a b"))
			switch {
			case flow:
				text += entry + "," + pick(" ", "\n"+indent)
			case rapid.Bool().Draw(t, "block"):
				text += fmt.Sprintf("%s%s%d: %s\n%[1]s  k: x\n", indent, prefix, i, pick("|", ">-", "", "&b"))
			default:
				text += indent + entry + end()
			}
		}
		return text
	}
	before = pick("", "---\n", "# é\n\n") + "name: x" + end()
	if flow {
		return before + "vars: {" + others("a") + "k:" + pick(" ", "  "), ", " + others("z") + "}" + end()
	}
	return before + "vars:" + end() + others("a") + indent + "k:" + pick(" ", "   "), end() + others("z") + pick("", "site: {k: 1}", "site: x\n")
}

func TestSetChangesOnlyTheValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, after := drawFile(t)
		old := rapid.SampledFrom([]string{"old", "1.30", "two words", "[a, [b, 'c]']]", "{a: b}", "~", "!!str 3"}).Draw(t, "old")
		text := rapid.String().Draw(t, "text")
		newline := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "newline")
		codec := rapid.SampledFrom([]encoding.Encoding{encoding.Nop, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)}).Draw(t, "encoding")
		save := func(content string) []byte {
			saved, err := codec.NewEncoder().Bytes([]byte(strings.ReplaceAll(content, "\n", newline)))
			require.NoError(t, err)
			return saved
		}
		read := func(file []byte) map[string]any {
			var spec struct{ Vars map[string]any }
			require.NoError(t, yaml.Unmarshal(file, &spec))
			return spec.Vars
		}
		file := save(before + old + after)

		replaced, err := yamlfile.Set(file, "vars", "k", yamlfile.QuoteText(text))
		require.NoError(t, err)
		require.Equal(t, save(before+yamlfile.QuoteText(text)+after), replaced)
		require.Equal(t, text, read(replaced)["k"])

		added, err := yamlfile.Set(file, "vars", "more", yamlfile.QuoteText(text))
		require.NoError(t, err)
		want := read(file)
		want["more"] = text
		require.Equal(t, want, read(added))
		common := 0
		for common < len(file) && file[common] == added[common] {
			common++
		}
		require.True(t, strings.HasSuffix(string(added), string(file[common:])), "one stretch is put in, and nothing else changes")
	})
}
