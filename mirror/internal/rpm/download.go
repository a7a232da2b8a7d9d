package rpm

import (
	"context"
	"crypto"
	_ "crypto/sha1" // the hashes that metadata may name
	_ "crypto/sha256"
	_ "crypto/sha512"
	"encoding/hex"
	"fmt"
	"io"
	"strings"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

var hashes = map[string]crypto.Hash{
	"sha": crypto.SHA1, "sha1": crypto.SHA1,
	"sha224": crypto.SHA224, "sha256": crypto.SHA256, "sha384": crypto.SHA384, "sha512": crypto.SHA512,
}

// download brings a file into the cache, and checks it with whichever hash the metadata uses.
func download(ctx context.Context, client *fetch.Client, address, hash, sum string) (manifests.Blob, error) {
	want := hash + ":" + strings.ToLower(strings.TrimSpace(sum))
	algorithm, known := hashes[hash]
	if !known {
		return manifests.Blob{}, fmt.Errorf(
			"%s: the metadata's checksum is of type %q; only SHA-1 and SHA-2 are accepted", address, hash)
	}
	if algorithm == crypto.SHA256 || algorithm == crypto.SHA512 {
		return client.File(ctx, address, want)
	}
	if blob, ok := client.Cache.Recall(want); ok {
		return blob, nil
	}
	blob, err := client.FileToVerify(ctx, address)
	if err != nil {
		return blob, err
	}
	digest := algorithm.New()
	err = client.Cache.Read(blob, func(r io.Reader) error {
		_, err := io.Copy(digest, r)
		return err
	})
	if err != nil {
		return blob, err
	}
	if got := hash + ":" + hex.EncodeToString(digest.Sum(nil)); got != want {
		return blob, fmt.Errorf("%s: %w", address, &fetch.ChecksumError{Want: want, Got: got})
	}
	return blob, client.Cache.Remember(want, blob)
}

// pin returns a package's URL and bytes. It downloads only what signed metadata does not pin by SHA-256.
func (p *pkg) pin(ctx context.Context) (address string, blob manifests.Blob, err error) {
	if p.repo.file != nil {
		return p.repo.url, p.repo.file.Blob, nil
	}
	address, err = p.repo.resolve(p.base, p.location)
	if err != nil {
		return "", blob, err
	}
	blob = manifests.Blob{Digest: p.hash + ":" + p.checksum, Size: p.size}
	if p.repo.signed && blob.Valid() && blob.Size > 0 {
		return address, blob, nil
	}
	blob, err = download(ctx, p.repo.client, address, p.hash, p.checksum)
	if err != nil {
		return "", blob, err
	}
	return address, blob, verifyCached(p.repo.client.Cache, blob, address, p.repo.keys)
}
