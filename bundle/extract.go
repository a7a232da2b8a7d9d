package bundle

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// Extract copies into the store in dir the content of a bundle that it lacks and that is wanted, with what
// that is made from. It seeks past the rest if it can. Patches apply to blobs in that store, or are left out.
//
// It checks digests and no signature. So trust a blob only as far as you trust the source of its digest.
func Extract(r io.Reader, dir string, wanted func(manifests.Blob) bool) (*Manifest, error) {
	m, _, err := peek(r)
	if err != nil {
		return nil, err
	}
	into := store.New(dir)
	selection := m.Select(into.Has)
	for _, entry := range m.Entries {
		if wanted(entry.Content()) {
			selection.Add(entry.Content())
		}
	}
	decoder := newDecoder(Bases{Stores: []*store.Store{into}})
	defer decoder.Close()
	entries := tar.NewReader(r)
	for _, entry := range m.Entries {
		isContent := entry.Name == blobName(entry.Blob) || entry.IsInstaller()
		if !isContent || !selection.Has(entry.Content()) || into.Has(entry.Content()) {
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
// whether the entry or a base of its patch is damaged.
func extractEntry(into *store.Store, decoder *decoder, entry Entry, r io.Reader) error {
	defer decoder.closeFiles()
	stored := store.Verify(r, entry.Blob)
	_, err := into.Put(decoder.content(entry, stored))
	if err == nil {
		return nil
	}
	if _, storedErr := io.Copy(io.Discard, stored); errors.Is(storedErr, store.ErrDamaged) {
		return damaged("%w", storedErr)
	}
	for _, base := range entry.Bases() {
		err = errors.Join(err, into.Read(base, func(io.Reader) error { return nil }))
	}
	return err
}
