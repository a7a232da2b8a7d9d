package fileio

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPipeGivesEveryByteAndThenItsReadersError(t *testing.T) {
	t.Parallel()
	for _, size := range []int{0, 1, chunkSize, chunkSize + 1, (pipeDepth + 2) * chunkSize} {
		want := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(want)
		for _, end := range []error{io.EOF, io.ErrUnexpectedEOF} {
			pipe := NewPipe()
			go pipe.Fill(iotest.HalfReader(io.MultiReader(bytes.NewReader(want), iotest.ErrReader(end))))
			got := make([]byte, size)
			_, err := io.ReadFull(iotest.HalfReader(pipe), got)
			require.NoError(t, err)
			assert.True(t, bytes.Equal(want, got), "%d bytes", size)
			for range 2 {
				_, err = pipe.Read(make([]byte, 1))
				assert.Equal(t, end, err)
			}
		}
	}
}
