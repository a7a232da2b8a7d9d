package local

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/store"
)

// If this fails after an update of klauspost/compress, `build --locked` would refuse the locks of local images and
// charts. Do not change the digest: keep a copy of the library's older flate for Gzip.
func TestGzipGivesTheSameBytesForEver(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	var sample bytes.Buffer
	for round := range 6 {
		for range 10_000 {
			fmt.Fprintf(&sample, "line %d of %d\n", source.Uint64()>>(10*round+4), round)
		}
		_, _ = io.CopyN(&sample, source, 70_000)
		sample.Write(make([]byte, 100_000))
	}
	for _, writeSize := range []int{sample.Len(), 32 << 10, 1000} {
		sum := store.NewDigester()
		require.NoError(t, Gzip(sum, func(w io.Writer) error {
			for chunk := range slices.Chunk(sample.Bytes(), writeSize) {
				if _, err := w.Write(chunk); err != nil {
					return err
				}
			}
			return nil
		}))
		require.Equal(t, "sha256:13ee1ea513fcbb1fbd8992efaf98804915481bd460bc7330593b591ca43e40cb", sum.Blob().Digest)
	}
}
