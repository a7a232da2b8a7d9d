package fileio

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestEveryByteArrivesInOrder(t *testing.T) {
	t.Parallel()
	noise := make([]byte, 3*chunkSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	sizes := rapid.OneOf(rapid.IntRange(0, len(noise)), rapid.SampledFrom([]int{chunkSize - 1, chunkSize, chunkSize + 1}))
	rapid.Check(t, func(t *rapid.T) {
		var want, got bytes.Buffer
		require.NoError(t, WriteOverlapped(&got, func(w io.Writer) error {
			for _, size := range rapid.SliceOfN(sizes, 0, 12).Draw(t, "sizes") {
				piece := noise[len(noise)-size:]
				want.Write(piece)
				var r io.Reader = bytes.NewReader(piece) // io.Copy passes this to WriteOverlapped, and others to ReadFrom.
				if rapid.Bool().Draw(t, "read") {
					r = iotest.HalfReader(r)
				}
				n, err := io.Copy(w, r)
				require.NoError(t, err)
				require.EqualValues(t, size, n)
			}
			return nil
		}))
		require.True(t, bytes.Equal(want.Bytes(), got.Bytes()))
	})
}

var errFull = errors.New("the disk is full")

// disk fails once it has taken room bytes.
type disk struct{ room, refused int }

func (d *disk) Write(p []byte) (int, error) {
	if d.room -= len(p); d.room < 0 {
		d.refused++
		return 0, errFull
	}
	return len(p), nil
}

func TestAnErrorOfTheWriterIsNeverLost(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, chunkSize, chunkSize + 1, 3 * queueDepth * chunkSize} {
		for _, room := range []int{0, size / 2, size - 1} {
			full := &disk{room: room}
			assert.ErrorIs(t, CopyOverlapped(full, bytes.NewReader(make([]byte, size))), errFull, "%d bytes into %d", size, room)
			assert.Equal(t, 1, full.refused, "nothing is written after a gap")
		}
	}
	assert.ErrorIs(t, CopyOverlapped(&disk{}, rand.NewChaCha8([32]byte{})), errFull, "an endless reader is stopped")
}

func TestAnErrorOfTheReaderIsNeverLost(t *testing.T) {
	t.Parallel()
	for _, size := range []int{0, chunkSize, 2*chunkSize + 1} {
		r := io.MultiReader(bytes.NewReader(make([]byte, size)), iotest.ErrReader(io.ErrUnexpectedEOF))
		assert.ErrorIs(t, CopyOverlapped(io.Discard, iotest.DataErrReader(struct{ io.Reader }{r})), io.ErrUnexpectedEOF)
	}
}
