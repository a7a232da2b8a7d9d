package bindiff

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// roundTrip returns the patch, once it is seen to give want.
func roundTrip(t require.TestingT, old, want []byte) []byte {
	index, err := NewIndex(bytes.NewReader(old), int64(len(old)))
	require.NoError(t, err)
	var patch bytes.Buffer
	blocks := NewWriter(&patch)
	for offset := 0; offset < len(want); offset += BlockSize {
		block, err := index.Diff(want[offset:min(offset+BlockSize, len(want))], int64(offset))
		require.NoError(t, err)
		require.NoError(t, blocks.Write(block))
	}
	got, err := io.ReadAll(Apply(bytes.NewReader(old), bytes.NewReader(patch.Bytes())))
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, got))
	return patch.Bytes()
}

func TestAPatchGivesTheNewFileAndCostsAboutItsEdits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		old := noise(0, rapid.SampledFrom([]int{0, 1, seedSize, 100, pageSize, 30_000}).Draw(t, "size"))
		next, allowed := slices.Clone(old), 100
		for range rapid.IntRange(0, 6).Draw(t, "edits") {
			at := rapid.IntRange(0, len(next)).Draw(t, "at")
			fresh := rapid.SliceOfN(rapid.Byte(), 0, 50).Draw(t, "fresh")
			from := rapid.IntRange(0, len(old)).Draw(t, "from")
			moved := old[from:rapid.IntRange(from, len(old)).Draw(t, "to")]
			next = slices.Concat(next[:at], fresh, moved, next[rapid.IntRange(at, len(next)).Draw(t, "end"):])
			allowed += 400
		}
		assert.LessOrEqual(t, len(roundTrip(t, old, next)), allowed)
	})
}

func TestAnyDraftCanBeCorrected(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(0, 12).Draw(t, "size")
		extremes := rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 127, 128, 129, 255}), size, size)
		draft, want := extremes.Draw(t, "draft"), extremes.Draw(t, "want")
		require.NoError(t, correct(draft, appendCorrections(nil, draft, want)))
		assert.Equal(t, want, draft)
	})
}

// This spans several blocks, and no 32 bytes in a row stay as they were.
func TestAProgramWhoseAddressesAllMovedGivesASmallPatch(t *testing.T) {
	old := noise(1, 2*BlockSize+1000)
	next := slices.Clone(old)
	for at := 0; at+4 <= len(next); at += 32 {
		binary.LittleEndian.PutUint32(next[at:], binary.LittleEndian.Uint32(next[at:])+0x1290)
	}
	var packed bytes.Buffer
	packer, err := flate.NewWriter(&packed, flate.BestSpeed)
	require.NoError(t, err)
	_, err = packer.Write(roundTrip(t, old, slices.Concat(next[BlockSize+5:], noise(2, 999), next[:BlockSize+5])))
	require.NoError(t, errors.Join(err, packer.Close()))
	assert.Less(t, packed.Len(), len(old)/200)
}

// Every entry changes, so no seed finds the table, and it does not lie where the code before it would put it.
func TestATableWhoseEveryEntryMovedIsCopied(t *testing.T) {
	table := func(address uint32) (entries []byte) {
		for _, step := range noise(3, 8000) {
			address += uint32(step)
			entries = binary.LittleEndian.AppendUint32(entries, address)
		}
		return entries
	}
	code := noise(4, 5000)
	old := slices.Concat(code, noise(5, 101), table(0x1000))
	var packed bytes.Buffer
	packer, err := flate.NewWriter(&packed, flate.DefaultCompression)
	require.NoError(t, err)
	_, err = packer.Write(roundTrip(t, old, slices.Concat(code, table(0x7654321))))
	require.NoError(t, errors.Join(err, packer.Close()))
	assert.Less(t, packed.Len(), 1500)
}

func TestAnOldFileThatCannotBeReadIsAnError(t *testing.T) {
	old := noise(0, 3*pageSize)
	index, err := NewIndex(bytes.NewReader(old[:pageSize]), int64(len(old)))
	require.NoError(t, err)
	_, err = index.Diff(old, 0)
	assert.Error(t, err)
	_, err = io.ReadAll(Apply(bytes.NewReader(old[:pageSize]), bytes.NewReader(roundTrip(t, old, old))))
	assert.ErrorIs(t, err, ErrMalformed)
}

func FuzzApply(f *testing.F) {
	old := noise(0, 500)
	good := roundTrip(f, old, slices.Concat(old[200:], []byte("new"), old[:100], []byte{0}, old[101:200]))
	for i := range good {
		f.Add(good[:i])
		f.Add(slices.Concat(good[:i], []byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1}, good[i+1:]))
	}
	f.Add(good)
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := io.ReadAll(Apply(bytes.NewReader(old), bytes.NewReader(data)))
		if err != nil {
			require.ErrorIs(t, err, ErrMalformed)
		}
		require.LessOrEqual(t, len(got), len(data)*len(old))
		roundTrip(t, old, data)
		roundTrip(t, data, got)
	})
}
