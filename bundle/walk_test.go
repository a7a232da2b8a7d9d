package bundle

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
)

func TestACachedFileIsCheckedLikeAStream(t *testing.T) {
	large := noise(minSkipped + 100)
	data, keys := pack(t, large, noise(2*minSkipped), []byte("small"), bytes.Repeat(large[:70_000], 40))
	verifyFile := func(data []byte) (streamed int, err error) {
		path := filepath.Join(t.TempDir(), "bundle.tar")
		require.NoError(t, os.WriteFile(path, data, 0o644))
		file, err := os.Open(path)
		require.NoError(t, err)
		defer file.Close()
		if !fileio.IsCached(file, 0) {
			streamed = -len(data) // This system does not tell, so all is streamed.
		}
		var stream bytes.Buffer
		b, err := Open(io.TeeReader(file, &stream), keys)
		require.NoError(t, err)
		b.Visitors = 3
		b.File = file
		err = b.Verify()
		return streamed + stream.Len(), err
	}
	streamed, err := verifyFile(data)
	require.NoError(t, err)
	assert.Less(t, streamed, minSkipped)

	start := bytes.Index(data, large)
	end := start + len(large)
	for _, offset := range []int{start - 1, start, end - 1, end, len(data) - 1} {
		flipped := slices.Clone(data)
		flipped[offset] ^= 1
		for _, damaged := range [][]byte{flipped, data[:offset]} {
			_, err := verifyFile(damaged)
			require.ErrorIs(t, err, fault.Mismatch, "at %d", offset)
			assert.EqualError(t, err, verify(bytes.NewReader(damaged), keys).Error())
		}
	}
}
