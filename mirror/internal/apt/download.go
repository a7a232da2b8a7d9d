package apt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/distro"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

const maxIndexSize = 512 << 20 // unpacked; the largest real one has about 70 MiB

var compressions = []string{".xz", ".zst", ".gz", ".bz2", ""}

// index returns the text of a Packages file. The cache keeps it unpacked, under the digest that the
// release gives for the packed file, because unpacking xz takes longer than all the rest.
func (r *release) index(ctx context.Context, client *fetch.Client, name string) (string, error) {
	for _, suffix := range compressions {
		if blob, ok := client.Cache.Recall(unpackedKey(r.digests[name+suffix])); ok {
			if file, err := readText(client.Cache, blob); err == nil {
				return file, nil
			}
		}
	}
	var missing error
	for _, suffix := range compressions {
		digest := r.digests[name+suffix]
		if digest == "" {
			continue
		}
		packed, err := r.download(ctx, client, name+suffix)
		if distro.IsAbsent(err) { // a release lists forms that its mirrors need not have
			missing = err
			continue
		} else if err != nil {
			return "", err
		}
		blob, err := unpack(client.Cache, packed, suffix)
		if err != nil {
			return "", fmt.Errorf("%s/%s: %w", r.url, name+suffix, err)
		}
		if err := client.Cache.Remember(unpackedKey(digest), blob); err != nil {
			return "", err
		}
		return readText(client.Cache, blob)
	}
	return "", missing
}

func unpackedKey(digest string) string { return "unpacked " + digest }

// download asks by hash where it can, as the file under the usual name changes when a mirror syncs.
func (r *release) download(ctx context.Context, client *fetch.Client, name string) (manifests.Blob, error) {
	digest := r.digests[name]
	if r.get("Acquire-By-Hash") == "yes" {
		algorithm, hex, _ := strings.Cut(digest, ":")
		byHash := r.url + "/" + path.Join(path.Dir(name), "by-hash", strings.ToUpper(algorithm), hex)
		if blob, err := client.File(ctx, byHash, digest); err == nil {
			return blob, nil
		}
	}
	blob, err := client.File(ctx, r.url+"/"+name, digest)
	if _, ok := errors.AsType[*fetch.ChecksumError](err); ok {
		err = fmt.Errorf("%w; if the mirror is in the middle of a sync, try again later", err)
	}
	return blob, err
}

func unpack(cache *store.Store, packed manifests.Blob, suffix string) (blob manifests.Blob, err error) {
	err = distro.ReadIndex(cache, packed, suffix, maxIndexSize, func(plain io.Reader) (err error) {
		blob, err = cache.Put(plain)
		return err
	})
	return blob, err
}

func readText(cache *store.Store, blob manifests.Blob) (string, error) {
	var file strings.Builder
	file.Grow(int(blob.Size))
	err := cache.Read(blob, func(r io.Reader) error {
		_, err := io.Copy(&file, r)
		return err
	})
	return strings.ReplaceAll(file.String(), "\r\n", "\n"), err
}
