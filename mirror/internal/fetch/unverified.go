package fetch

import (
	"context"
	"fmt"
	"io"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/filetype"
)

// worthRemembering is the size from which checking an archive again costs more than a note in the cache.
const worthRemembering = 1 << 20

// CheckCached checks a cached download that has no checksum. See [filetype.Check].
func (c *Client) CheckCached(ctx context.Context, rawURL string, blob manifests.Blob) error {
	if _, known := c.Cache.Recall(wholeKey(rawURL, blob)); known {
		return nil
	}
	file, err := c.Cache.Open(blob.Digest)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = c.checkContent(ctx, rawURL, blob, io.NewSectionReader(file, 0, blob.Size))
	if err == nil || ctx.Err() != nil {
		return err
	}
	// The disk may be at fault, and not upstream.
	return c.Cache.Read(blob, func(io.Reader) error { return err })
}

// checkContent is [filetype.Check], and remembers a large archive that is whole.
func (c *Client) checkContent(
	ctx context.Context, rawURL string, blob manifests.Blob, content *io.SectionReader,
) (whole bool, err error) {
	whole, err = filetype.Check(ctx, rawURL, content)
	if !whole || blob.Size < worthRemembering {
		return whole, err
	}
	return true, c.Cache.Remember(wholeKey(rawURL, blob), blob)
}

func wholeKey(rawURL string, blob manifests.Blob) string {
	return fmt.Sprint("whole ", blob.Digest, " ", rawURL)
}
