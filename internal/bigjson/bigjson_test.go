package bigjson

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

type part struct {
	Digest string `json:"digest"`
	Size   int64  `json:"size"`
}

type document struct {
	part
	Note   string            `json:"note,omitempty"`
	Base   part              `json:"base,omitzero"`
	Next   *part             `json:"next,omitempty"`
	Parts  []part            `json:"parts"`
	Tags   map[string]string `json:"tags"`
	Packed []byte            `json:"packed,omitempty"`
}

func TestWriteGivesTheBytesOfTheStandardLibrary(t *testing.T) {
	word := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("<>&\"\\/\b\f\n\x00\x7f\u2028\u2029\ufffdé"))))
	parts := rapid.Custom(func(t *rapid.T) part { return part{word.Draw(t, "digest"), rapid.Int64().Draw(t, "size")} })
	rapid.Check(t, func(t *rapid.T) {
		d := document{Note: word.Draw(t, "note"), Next: rapid.Ptr(parts, true).Draw(t, "next")}
		if rapid.Bool().Draw(t, "filled") {
			d.part, d.Base, d.Parts = parts.Draw(t, "own"), parts.Draw(t, "base"), rapid.SliceOf(parts).Draw(t, "parts")
			d.Tags, d.Packed = rapid.MapOf(word, word).Draw(t, "tags"), rapid.SliceOf(rapid.Byte()).Draw(t, "packed")
		}
		style := Style{rapid.SampledFrom([]string{" ", "  "}).Draw(t, "indent"), rapid.Bool().Draw(t, "escape")}
		var want, got strings.Builder
		encoder := json.NewEncoder(&want)
		encoder.SetIndent("", style.Indent)
		encoder.SetEscapeHTML(style.EscapeHTML)
		require.NoError(t, encoder.Encode(d))
		require.NoError(t, Write(&got, &d, style))
		assert.Equal(t, want.String(), got.String()+"\n")
	})
}

func TestOnlyListsOfTinyItemsAreRefused(t *testing.T) {
	list := func(item string, n int) string { return `{"parts": [` + strings.Repeat(item+",", n-1) + item + "]}" }
	var d document
	require.NoError(t, Unmarshal([]byte(list("{}", freeItems)), &d))
	require.NoError(t, Unmarshal([]byte(list(`{"digest": "`+strings.Repeat(",", 20)+`"}`, 2*freeItems)), &d))
	assert.Len(t, d.Parts, 2*freeItems)
	for _, data := range []string{
		list("{}", 2*freeItems), list("null", 2*freeItems), list("[0,0,0]", freeItems),
		`{"note": "` + "\xff" + `", "note": "",` + list("0", 2*freeItems)[1:],
	} {
		assert.ErrorContains(t, Unmarshal([]byte(data), &document{}), "past the limit of 200000 items", "%.40s", data)
	}
}
