// Package tree pins a directory, an archive or a git revision by its content. Each becomes the same
// plain tar in the cache, with no top directory, however upstream happens to compress or date it.
package tree

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

// FromDir packs a directory. Keep may be nil, here and below.
func FromDir(cache *store.Store, dir string, keep fileio.TarFilter) (manifests.Blob, error) {
	return cache.Write(func(w io.Writer) error { return fileio.PackTar(w, os.DirFS(dir), keep) })
}

// fromArchive packs the content of a tar or tar.gz.
func fromArchive(cache *store.Store, r io.Reader, keep fileio.TarFilter) (blob manifests.Blob, err error) {
	err = InArchive(cache, r, func(dir string) error {
		blob, err = FromDir(cache, dir, keep)
		return err
	})
	return blob, err
}

// InArchive is [Unpacked] for an archive that may have all its content in one top directory.
func InArchive(cache *store.Store, r io.Reader, use func(dir string) error) error {
	return Unpacked(cache, r, func(dir string) error {
		top, err := os.ReadDir(dir)
		if err != nil {
			return err
		}
		if len(top) == 1 && top[0].IsDir() {
			dir = filepath.Join(dir, top[0].Name())
		}
		return use(dir)
	})
}

// Unpacked passes use a scratch directory with the content of a tar or tar.gz.
func Unpacked(cache *store.Store, r io.Reader, use func(dir string) error) error {
	dir, err := scratch(cache)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := fileio.ExtractTar(r, dir); err != nil {
		return err
	}
	return use(dir)
}

// FromURL downloads a tar or tar.gz and packs its content.
func FromURL(ctx context.Context, client *fetch.Client, url string, keep fileio.TarFilter) (manifests.Blob, error) {
	response, err := client.Get(ctx, url, nil)
	if err != nil {
		return manifests.Blob{}, err
	}
	defer response.Body.Close()
	url = secret.WithoutCredentials(url)
	transfer := client.Log.Start(url, response.ContentLength)
	blob, err := fromArchive(client.Cache, io.TeeReader(response.Body, transfer), keep)
	transfer.End(err)
	if err != nil {
		return blob, fmt.Errorf("%s: %w", url, err)
	}
	return blob, nil
}

// scratch makes a temporary directory in the cache, as /tmp is often small and in memory.
func scratch(cache *store.Store) (string, error) {
	if err := os.MkdirAll(cache.Dir(), 0o755); err != nil {
		return "", err
	}
	return os.MkdirTemp(cache.Dir(), ".incoming-")
}
