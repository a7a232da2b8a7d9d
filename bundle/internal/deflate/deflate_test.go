package deflate

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/test/gzips"
)

// rejoin takes a file apart, and returns its text once the segments are seen to give the file again.
func rejoin(t require.TestingT, file []byte) (text []byte, segments int, err error) {
	var joined []byte
	err = Split(iotest.HalfReader(bytes.NewReader(file)), func(s *Segment) error {
		size, _, err := Measure(s.Pieces)
		require.NoError(t, err)
		require.Equal(t, len(s.Text)-s.Start, size)
		require.Less(t, len(s.Pieces), 2*fullPieces)
		part, err := s.Join()
		require.NoError(t, err)
		joined = append(joined, part...)
		text = append(text, s.Text[s.Start:]...)
		segments++
		return nil
	})
	require.True(t, err != nil || bytes.Equal(file, joined))
	return text, segments, err
}

// member returns a gzip member that is flushed after each of its texts but the last.
func member(t require.TestingT, level int, header gzip.Header, texts ...[]byte) []byte {
	var out bytes.Buffer
	w, err := gzip.NewWriterLevel(&out, level)
	require.NoError(t, err)
	w.Header = header
	for i, text := range texts {
		if i > 0 {
			require.NoError(t, w.Flush())
		}
		_, err := w.Write(text)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

func TestAnyMembersComeBackAsTheyWere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var file, want []byte
		for range rapid.IntRange(1, 3).Draw(t, "members") {
			header := gzip.Header{
				Name:    rapid.SampledFrom([]string{"", "layer.tar"}).Draw(t, "name"),
				Comment: strings.Repeat("c", rapid.SampledFrom([]int{0, 1, readSize + 1}).Draw(t, "comment")),
				Extra:   rapid.SampledFrom([][]byte{nil, {}, make([]byte, 1<<16-1)}).Draw(t, "extra"),
			}
			var texts [][]byte
			for _, size := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 30, 9000}), 0, 3).Draw(t, "sizes") {
				texts = append(texts, gzips.Text(rapid.Uint64().Draw(t, "seed"), size))
			}
			level := rapid.IntRange(gzip.HuffmanOnly, gzip.BestCompression).Draw(t, "level")
			file = append(file, member(t, level, header, texts...)...)
			want = append(want, slices.Concat(texts...)...)
		}
		tails := []string{"", "\x00\x00\x00", "\x1f\x8b", "a signature"}
		file = append(file, rapid.SampledFrom(tails).Draw(t, "tail")...)
		text, _, err := rejoin(t, file)
		require.NoError(t, err)
		require.True(t, bytes.Equal(want, text))
	})
}

func TestAHeadersChecksumComesBack(t *testing.T) {
	file := member(t, gzip.BestSpeed, gzip.Header{}, []byte("text"))
	file[flagsAt] |= flagChecksum
	sum := binary.LittleEndian.AppendUint16(nil, uint16(crc32.ChecksumIEEE(file[:headerSize])))
	file = slices.Insert(file, headerSize, sum...)
	_, err := gzip.NewReader(bytes.NewReader(file))
	require.NoError(t, err)
	text, _, err := rejoin(t, file)
	require.NoError(t, err)
	assert.Equal(t, "text", string(text))
}

func TestASegmentEndsAnywhereInABlock(t *testing.T) {
	want := bytes.Repeat(gzips.Text(1, 5000), 2*MaxText/5000+1)
	for _, level := range []int{gzip.NoCompression, gzip.HuffmanOnly, gzip.BestSpeed, gzip.DefaultCompression} {
		text, segments, err := rejoin(t, member(t, level, gzip.Header{}, want))
		require.NoError(t, err)
		assert.Equal(t, 3, segments)
		assert.True(t, bytes.Equal(want, text))
	}
}

func TestWhatIsNoTextFillsSegmentsToo(t *testing.T) {
	empty := member(t, gzip.NoCompression, gzip.Header{})
	_, segments, err := rejoin(t, slices.Concat(bytes.Repeat(empty, fullPieces/len(empty)), make([]byte, 2*fullPieces)))
	require.NoError(t, err)
	assert.GreaterOrEqual(t, segments, 3)
}

func TestACutFileIsMalformedAndAFailedReadIsNot(t *testing.T) {
	file := member(t, gzip.DefaultCompression, gzip.Header{Name: "a"}, gzips.Text(1, 150), nil)
	for size := range file {
		_, _, err := rejoin(t, file[:size])
		require.ErrorIs(t, err, ErrMalformed, size)
	}
	failing := io.MultiReader(bytes.NewReader(file[:50]), iotest.ErrReader(io.ErrClosedPipe))
	assert.Equal(t, io.ErrClosedPipe, Split(failing, func(*Segment) error { return nil }))
}

func FuzzSplit(f *testing.F) {
	for _, level := range []int{gzip.NoCompression, gzip.DefaultCompression} {
		file := member(f, level, gzip.Header{Name: "a"}, gzips.Text(1, 600), []byte("aaaaaaaaaa"))
		f.Add(file)
		for at := 0; at < len(file); at += 1 + at/8 {
			f.Add(slices.Concat(file[:at], []byte{^file[at]}, file[at+1:]))
		}
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		text, _, err := rejoin(t, file)
		if err != nil {
			require.ErrorIs(t, err, ErrMalformed)
			return
		}
		r, err := gzip.NewReader(bytes.NewReader(file))
		if err != nil {
			return
		}
		if want, err := io.ReadAll(r); err == nil {
			require.True(t, bytes.Equal(want, text))
		}
	})
}
