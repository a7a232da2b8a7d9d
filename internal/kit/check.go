package kit

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/discover"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/overrides"
)

// anySite stands for the site of a bundle that is not installed. Nothing connects to it.
const anySite = "https://site.invalid"

// Check makes the proof that [Make] does, for a bundle whose content is in blobs, and returns its warnings.
func Check(manifest *bundle.Manifest, blobs *store.Store, inventories []string) ([]string, error) {
	k := &Kit{bundle: manifest, blobs: blobs}
	if err := k.generate(overrides.Input{Endpoints: overrides.Endpoints{Sites: []overrides.Endpoint{{URL: anySite}}}, Inventories: inventories}); err != nil {
		return nil, err
	}
	return k.Warnings, nil
}

// Excerpt is as much of a bundle's file as [Check] reads.
type Excerpt struct {
	*bundle.Manifest
	Blobs *store.Store
}

// ReadExcerpt keeps a bundle's kubespray and manifests in a temporary directory, until Close.
// With a key it verifies the whole bundle. Without one it skips all else, by seeking if it can.
func ReadExcerpt(r io.Reader, key *bundle.PublicKey) (*Excerpt, error) {
	dir, err := os.MkdirTemp("", "spraycan-check-")
	if err != nil {
		return nil, err
	}
	e := &Excerpt{Blobs: store.New(dir)}
	if key == nil {
		err = e.readUnverified(r)
	} else {
		err = e.readVerified(r, *key)
	}
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

// Close removes what was kept.
func (e *Excerpt) Close() error { return os.RemoveAll(e.Blobs.Dir()) }

func (e *Excerpt) wanted() (blobs []manifests.Blob) {
	for _, artifact := range e.Lock.Artifacts {
		mayBeManifest := artifact.Origin == manifests.OriginRole || slices.Contains([]string{".yaml", ".yml"}, path.Ext(artifact.Ref))
		if artifact.Kind == manifests.KindSource || artifact.Kind == manifests.KindFile && mayBeManifest && artifact.Size <= discover.MaxSize {
			blobs = append(blobs, artifact.Blob)
		}
	}
	return blobs
}

func (e *Excerpt) readVerified(r io.Reader, key bundle.PublicKey) error {
	b, err := bundle.Open(r, []bundle.PublicKey{key})
	if err != nil {
		return err
	}
	e.Manifest = b.Manifest
	wanted := e.wanted()
	return b.Walk(func(entry bundle.Entry, content io.Reader) (err error) {
		if slices.Contains(wanted, entry.Content()) {
			_, err = e.Blobs.Put(content)
		}
		return err
	})
}

const maxManifestSize = 256 << 20

func (e *Excerpt) readUnverified(r io.Reader) error {
	entries := tar.NewReader(r)
	if header, err := entries.Next(); err != nil || header.Name != "bundle.json" || header.Size > maxManifestSize {
		return fault.Mismatch.Errorf("not a spraycan bundle, or a damaged one: it is no plain tar that starts with bundle.json")
	}
	raw, err := io.ReadAll(entries)
	if err != nil {
		return damaged(err)
	}
	if e.Manifest, err = bundle.ParseManifest(raw); err != nil {
		return err
	}
	left, wanted := map[string]bundle.Entry{}, e.wanted()
	for _, entry := range e.Entries {
		if slices.Contains(wanted, entry.Content()) {
			left[entry.Name] = entry
		}
	}
	for len(left) > 0 {
		header, err := entries.Next()
		if err != nil {
			return damaged(err)
		}
		if entry, ok := left[header.Name]; ok {
			if err := e.keep(entry, entries); err != nil {
				return damaged(fmt.Errorf("%s: %w", entry.Name, err))
			}
			delete(left, header.Name)
		}
	}
	return nil
}

func (e *Excerpt) keep(entry bundle.Entry, stored io.Reader) error {
	if entry.Content() != entry.Blob {
		decoder, err := zstd.NewReader(stored, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		defer decoder.Close()
		stored = decoder
	}
	_, err := e.Blobs.Put(store.Verify(stored, entry.Content()))
	return err
}

func damaged(err error) error {
	return fault.Mismatch.Errorf("the bundle is damaged or cut short: %w; copy it again from where it was built", err)
}
