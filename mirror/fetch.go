package mirror

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// Fetch brings the bytes of locked artifacts into the cache, and asks upstream only for what that
// lacks. It goes on after a failure, and reports all of them.
func (m *Mirror) Fetch(ctx context.Context, artifacts []manifests.Artifact) error {
	return m.StartFetch(ctx, artifacts).Wait()
}

// download is what the cache lacks of one artifact.
type download struct {
	artifact   *manifests.Artifact
	downloader downloader
	missing    []manifests.Part
}

func (d download) size() (size int64) {
	for _, part := range d.missing {
		size += part.Size
	}
	return size
}

// findMissing returns a download for each artifact that the cache lacks, in whole or in part.
// A blob that several artifacts share belongs to the first.
func (m *Mirror) findMissing(artifacts []manifests.Artifact) ([]download, error) {
	var downloads []download
	seen := map[manifests.Blob]bool{}
	for i, artifact := range artifacts {
		h, err := m.handlerOf(artifact.Need)
		if err != nil {
			return nil, err
		}
		var missing []manifests.Part
		own := manifests.Part{Blob: artifact.Blob, Manifest: true}
		for _, part := range append([]manifests.Part{own}, artifact.Parts...) {
			if !seen[part.Blob] && !m.isCached(artifact, part.Blob) {
				seen[part.Blob] = true
				missing = append(missing, part)
			}
		}
		source := h.downloader()
		if artifact.Local {
			source = localDownloader{m}
		}
		if len(missing) > 0 {
			downloads = append(downloads, download{&artifacts[i], source, missing})
		}
	}
	return downloads, nil
}

// isCached reports whether the cache has a blob of an artifact. A file's SHA-512, which no digest in the lock
// implies, must also have been seen to hold.
func (m *Mirror) isCached(artifact manifests.Artifact, blob manifests.Blob) bool {
	if strings.HasPrefix(artifact.Checksum, "sha512:") && artifact.Kind.Info().PlainFile {
		checked, ok := m.client.Cache.Recall(artifact.Checksum)
		return ok && checked == blob
	}
	return m.client.Cache.Has(blob)
}

func (m *Mirror) fetchParts(ctx context.Context, d *download, parts []manifests.Part) error {
	cache := m.client.Cache
	for _, part := range parts {
		// A copy of another size is damaged, and would otherwise pass for the download.
		if _, err := os.Lstat(cache.Path(part.Digest)); err == nil && !cache.Has(part.Blob) {
			if err := cache.Remove(part.Digest); err != nil {
				return err
			}
		}
	}
	if err := d.downloader.Fetch(ctx, *d.artifact, parts); err != nil {
		return err
	}
	for _, part := range parts {
		if !m.isCached(*d.artifact, part.Blob) {
			return fmt.Errorf("%s: upstream no longer has the %d bytes that the lock pins as %s",
				d.artifact.Ref, part.Size, part.Digest)
		}
	}
	return nil
}

// fetchListed brings an artifact that an upstream index listed: from its URL, or from the lock itself,
// which holds what is as small as a key.
func (m *Mirror) fetchListed(ctx context.Context, artifact manifests.Artifact) error {
	if metadata := []byte(artifact.Metadata); store.Describe(metadata) == artifact.Blob {
		_, err := m.client.Cache.PutBytes(metadata)
		return err
	}
	_, err := m.client.File(ctx, artifact.Ref, artifact.Digest)
	return err
}
