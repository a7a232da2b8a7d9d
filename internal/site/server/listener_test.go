package server

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestOnlyARequestWithTooManyLinesIsRefusedHoweverItArrives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		end := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end")
		line := rapid.SampledFrom([]string{"a: b", "a", " ", "\r\r"}).Draw(t, "line") + end
		var requests strings.Builder
		want := io.EOF
		for _, lines := range rapid.SliceOf(rapid.IntRange(maxHeaderLines-3, maxHeaderLines+1)).Draw(t, "requests") {
			requests.WriteString(strings.Repeat(line, lines) + end)
			if lines > maxHeaderLines {
				want = errTooManyHeaders
			}
		}
		from := strings.NewReader(requests.String())
		buffer := make([]byte, rapid.IntRange(1, 4096).Draw(t, "buffer"))
		var counter lineCounter
		var err error
		for err == nil {
			_, err = counter.read(from, buffer)
		}
		require.Equal(t, want, err)
	})
}
