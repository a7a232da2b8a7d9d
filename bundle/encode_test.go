package bundle

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/store"
)

// Which encoder gets a blob, and what that has seen before, depends on the number of cores.
func TestAnEncoderKeepsNothingOfEarlierBlobs(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	program, err := os.ReadFile(self)
	require.NoError(t, err)
	cache, used := store.New(t.TempDir()), newBlobEncoder()
	for i, size := range []int{minCompressible, 2 * blobWindow, 20 << 10, 21 << 10, sampleCount * sampleSize, sampleCount*sampleSize + 1, 2*blobWindow + 1} {
		blob, err := cache.PutBytes(program[i : i+size])
		require.NoError(t, err)
		fresh, err := newBlobEncoder().compress(t.Context(), cache, blob, "fresh "+blob.Digest)
		require.NoError(t, err)
		again, err := used.compress(t.Context(), cache, blob, "used "+blob.Digest)
		require.NoError(t, err)
		assert.Less(t, fresh.Size, blob.Size)
		assert.Equal(t, fresh, again, "%d bytes", size)
	}
}
