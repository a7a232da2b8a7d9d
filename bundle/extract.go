package bundle

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// Extract copies into the store in dir those blobs of a bundle that it lacks and that are wanted,
// and seeks past the others if it can. Patches apply to blobs in that store, or are left out.
//
// It checks digests and no signature. So trust a blob only as far as you trust the source of its digest.
func Extract(r io.Reader, dir string, wanted func(manifests.Blob) bool) (*Manifest, error) {
	m, _, err := peek(r)
	if err != nil {
		return nil, err
	}
	into := store.New(dir)
	decoder := newDecoder(into)
	defer decoder.Close()
	entries := tar.NewReader(r)
	for _, entry := range m.Entries {
		isBlob := entry.Name == blobName(entry.Blob)
		if !isBlob || into.Has(entry.Content()) || !wanted(entry.Content()) || !decoder.canDecode(entry) {
			continue
		}
		err := skipTo(entries, entry.Name)
		if err == nil {
			err = extractEntry(into, decoder, entry, entries)
		}
		if err != nil {
			return m, fmt.Errorf("%s%s: %w", entry.Name, m.owner(entry.Content()), err)
		}
	}
	return m, nil
}

func skipTo(entries *tar.Reader, name string) error {
	for {
		header, err := entries.Next()
		if err != nil {
			return damaged("the entry cannot be found: %w", err)
		}
		if header.Name == name {
			return nil
		}
	}
}

// extractEntry stores an entry's content. If that fails, it tells
// whether the entry or the base of its patch is damaged.
func extractEntry(into *store.Store, decoder *decoder, entry Entry, r io.Reader) error {
	stored := store.Verify(r, entry.Blob)
	_, err := into.Put(decoder.content(entry, stored))
	if err == nil {
		return nil
	}
	if _, storedErr := io.Copy(io.Discard, stored); errors.Is(storedErr, store.ErrDamaged) {
		return damaged("%w", storedErr)
	}
	if entry.IsPatch() {
		return errors.Join(err, into.Read(entry.Base, func(io.Reader) error { return nil }))
	}
	return err
}
