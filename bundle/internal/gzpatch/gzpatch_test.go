package gzpatch

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/bundle/internal/deflate"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/test/gzips"
	"github.com/spraycan/spraycan/test/need"
)

func compress(t require.TestingT, producer gzips.Producer, level int, text []byte) []byte {
	var out bytes.Buffer
	require.NoError(t, producer.Compress(&out, bytes.NewReader(text), level))
	return out.Bytes()
}

func sourceOf(t require.TestingT, file []byte) Source {
	source := Source{File: bytes.NewReader(file), Size: int64(len(file))}
	unpacked, _, err := Survey(source.File, source.Size)
	require.NoError(t, err)
	source.Unpacked = unpacked
	return source
}

func open(t testing.TB, files ...[]byte) *Old {
	var sources []Source
	for _, file := range files {
		sources = append(sources, sourceOf(t, file))
	}
	old, err := Open(sources, scratch(t))
	require.NoError(t, err)
	return old
}

func scratch(t testing.TB) func() (*os.File, error) {
	return func() (*os.File, error) {
		file, err := store.New(t.TempDir()).Scratch()
		t.Cleanup(func() { file.Close() })
		return file, err
	}
}

// roundTrip returns the patch, once it is seen to give want.
func roundTrip(t require.TestingT, old *Old, want []byte) []byte {
	var patch bytes.Buffer
	require.NoError(t, Diff(&patch, old, bytes.NewReader(want), sourceOf(t, want).Unpacked > 0))
	got, err := io.ReadAll(Apply(old, bytes.NewReader(patch.Bytes())))
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, got))
	return patch.Bytes()
}

func edited(text []byte) []byte {
	third := len(text) / 3
	return slices.Concat(text[:100], []byte("a new line"), text[100:third], text[third+50:])
}

func TestEveryProducersFileComesBackFromATenthOfItsSize(t *testing.T) {
	text := gzips.Text(1, 30_000)
	for _, producer := range gzips.All {
		t.Run(producer.Name, func(t *testing.T) {
			if producer.Program != "" {
				need.Tool(t, producer.Program)
			}
			for _, level := range []int{1, 6, 9} {
				want := compress(t, producer, level, edited(text))
				patch := roundTrip(t, open(t, compress(t, producer, level, text)), want)
				assert.Less(t, len(zstd.EncodeTo(nil, patch)), len(want)/10, "level %d", level)
			}
		})
	}
}

func TestAnyFileComesBackFromAnySources(t *testing.T) {
	texts := [][]byte{nil, gzips.Text(1, 40), gzips.Text(2, 1500), edited(gzips.Text(2, 1500))}
	var files [][]byte
	for _, text := range texts {
		stored := compress(t, gzips.Go, 0, text)
		packed := compress(t, gzips.Go, 6, text)
		files = append(files, text, stored, packed, packed[:len(packed)/2], slices.Concat(packed, stored, text))
	}
	rapid.Check(t, func(r *rapid.T) {
		sources := rapid.SliceOfN(rapid.SampledFrom(files), 1, 3).Draw(r, "sources")
		roundTrip(r, open(t, sources...), rapid.SampledFrom(files).Draw(r, "want"))
	})
}

func TestSeveralSegmentsGiveOnePatchOnAnyNumberOfCores(t *testing.T) {
	var text []byte
	for seed := uint64(0); len(text) < 2*deflate.MaxText; seed++ {
		text = append(text, bytes.Repeat(gzips.Text(seed, 3000), 20)...)
	}
	half := len(text) / 2
	old := open(t, text[half:], compress(t, gzips.Go, 4, text[:half]))
	want := compress(t, gzips.Pgzip, 5, edited(text))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	patch := roundTrip(t, old, want)
	runtime.GOMAXPROCS(4)
	assert.True(t, bytes.Equal(patch, roundTrip(t, old, want)))
}

func TestASourceMustUnpackToItsSize(t *testing.T) {
	for _, off := range []int64{-1, 1} {
		source := sourceOf(t, compress(t, gzips.Go, 6, gzips.Text(1, 500)))
		source.Unpacked += off
		_, err := Open([]Source{source}, scratch(t))
		assert.ErrorContains(t, err, fmt.Sprintf("does not unpack to %d bytes", 500+off))
	}
}

func TestAFileThatUnpacksPastTheLimitIsItsOwnText(t *testing.T) {
	bomb := bytes.Repeat(compress(t, gzips.Go, 6, make([]byte, 8<<20)), 45)
	assert.Zero(t, sourceOf(t, bomb).Unpacked)
}

func FuzzApply(f *testing.F) {
	text := gzips.Text(1, 900)
	old := open(f, compress(f, gzips.Go, 6, text), text[:200])
	good := roundTrip(f, old, slices.Concat(compress(f, gzips.Go, 1, edited(text)), compress(f, gzips.Go, 0, text)))
	f.Add(good)
	for at := 0; at < len(good); at += 1 + at/32 {
		f.Add(good[:at])
		f.Add(slices.Concat(good[:at], []byte{^good[at]}, good[at+1:]))
	}
	f.Fuzz(func(t *testing.T, patch []byte) {
		if _, err := io.Copy(io.Discard, Apply(old, bytes.NewReader(patch))); err != nil {
			require.True(t, IsMalformed(err), "%v", err)
		}
	})
}
