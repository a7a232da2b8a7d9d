package fetch_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/test/upstream"
)

// The time and the bytes allocated, server included, should grow tenfold and no more.
func BenchmarkSmallFiles(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			up := upstream.Start()
			defer up.Close()
			checksums := make([]string, count)
			for i := range checksums {
				checksums[i] = up.AddFile(fmt.Sprint("https://example.org/", i), fmt.Appendf(nil, "%4096d", i))
			}
			b.ReportAllocs()
			for b.Loop() {
				client := newClient(b, up.URL)
				require.NoError(b, fetch.Each(b.Context(), checksums, func(i int, checksum string) error {
					_, err := client.File(b.Context(), fmt.Sprint("https://example.org/", i), checksum)
					return err
				}))
			}
		})
	}
}
