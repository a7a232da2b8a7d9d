package recipe

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/bundle/internal/deflate"
	"github.com/spraycan/spraycan/test/gzips"
)

func segmentOf(t require.TestingT, text []byte, level int) (segment *deflate.Segment, coded []deflate.Span) {
	var file bytes.Buffer
	require.NoError(t, gzips.Go.Compress(&file, bytes.NewReader(text), level))
	require.NoError(t, deflate.Split(&file, func(s *deflate.Segment) (err error) {
		segment = s
		_, coded, err = deflate.Measure(s.Pieces)
		return err
	}))
	return segment, coded
}

func TestAnyProfileAndAnyHintsGiveTheSameTokens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := gzips.Text(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(200, 6000).Draw(t, "size"))
		segment, coded := segmentOf(t, text, rapid.IntRange(1, 9).Draw(t, "level"))
		other, _ := segmentOf(t, text, rapid.IntRange(0, 9).Draw(t, "old level"))
		hints := other.Marks
		for range rapid.IntRange(0, 30).Draw(t, "wrong hints") {
			hints[rapid.IntRange(0, len(hints)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "hint")
		}
		var profile Profile
		for _, f := range profile.fields() {
			*f.value = int32(rapid.Uint64Range(f.least, f.most).Draw(t, "field"))
		}
		decoded := &deflate.Segment{Text: text}
		require.NoError(t, Decode(decoded, coded, hints, Encode(segment, coded, hints, profile)))
		for _, span := range coded {
			require.Equal(t, segment.Marks[span.Start:span.End], decoded.Marks[span.Start:span.End])
		}
	})
}

func TestTheTunerFindsAProfileThatNeedsNoHints(t *testing.T) {
	segment, coded := segmentOf(t, gzips.Text(1, 40_000), 6)
	var tuner Tuner
	recipe := Encode(segment, coded, make(deflate.Marks, len(segment.Text)), tuner.Choose(segment, coded))
	assert.Less(t, len(recipe), 200)
}

// Whatever a recipe says, each match that it gives must repeat the text.
func FuzzDecode(f *testing.F) {
	text := gzips.Text(1, 1500)
	segment, coded := segmentOf(f, text, 1)
	for _, profile := range []Profile{table(5, 1).sparse(1, 2), zlib(8, 128, 128).lazy(16)} {
		good := Encode(segment, coded, make(deflate.Marks, len(text)), profile)
		f.Add(good, []byte{})
		for at := 0; at < len(good); at += 1 + at/16 {
			f.Add(good[:at], []byte{})
			f.Add(slices.Concat(good[:at], []byte{^good[at]}, good[at+1:]), []byte(segment.Marks[at:]))
		}
	}
	f.Fuzz(func(t *testing.T, recipe, someHints []byte) {
		hints := make(deflate.Marks, len(text))
		copy(hints, someHints)
		decoded := &deflate.Segment{Text: text}
		if err := Decode(decoded, coded, hints, recipe); err != nil {
			require.ErrorIs(t, err, ErrMalformed)
			return
		}
		for at := range text {
			if match := decoded.Marks.Token(at); match.IsMatch() {
				require.Equal(t, text[at-int(match.Distance):][:match.Length], text[at:][:match.Length])
			}
		}
	})
}
