package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// Findings are the result of a scrub.
type Findings struct {
	// Damaged tells of each blob whether it is lost, or not what its digest says.
	Damaged map[manifests.Blob]bool
	// Report names each bundle that has such a blob, and what it cannot serve.
	Report error
	// Unmarked is why the site's marks do not say the same, as on a read-only disk.
	Unmarked error
}

// Scrub reads every blob of the bundles, and marks exactly the damaged ones. If ctx ends, the findings are void.
func (s *Site) Scrub(ctx context.Context, bundles Bundles) Findings {
	found := Findings{Damaged: map[manifests.Blob]bool{}}
	isDamaged := func(blob manifests.Blob) bool {
		if _, seen := found.Damaged[blob]; !seen && ctx.Err() == nil {
			damaged, err := s.check(ctx, blob)
			found.Damaged[blob] = damaged
			found.Unmarked = cmp.Or(found.Unmarked, err)
		}
		return found.Damaged[blob]
	}
	for _, b := range bundles {
		found.Report = errors.Join(found.Report, b.damage(isDamaged))
	}
	return found
}

// check reads a blob, and sets or clears its mark.
func (s *Site) check(ctx context.Context, blob manifests.Blob) (damaged bool, err error) {
	isWhole := func() bool {
		file, err := s.Store().Open(blob.Digest)
		if err != nil {
			return false
		}
		defer file.Close()
		return store.Copy(io.Discard, store.Verify(contextReader{ctx, file}, blob)) == nil
	}
	if !isWhole() {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		// A second look, as an install may have repaired the blob before there was a mark to clear.
		err := s.mark(blob.Digest)
		if !isWhole() {
			return true, err
		}
	}
	return false, s.unmark(blob.Digest)
}

// verify scrubs the site, and returns its holdings. It fails, still with holdings unless ctx has ended,
// if a blob, a bundle.json or the service's binary is damaged or lost.
func (s *Site) verify(ctx context.Context) (holdings *bundle.Holdings, warnings []string, err error) {
	bundles, _ := s.Bundles() // Status names one that cannot be read
	found := s.Scrub(ctx, bundles)
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	holdings, warnings = s.holdings(bundles, func(blob manifests.Blob) bool { return !found.Damaged[blob] })

	var bad []string
	for blob, damaged := range found.Damaged {
		if damaged {
			bad = append(bad, s.Store().Path(blob.Digest))
		}
	}
	for _, r := range s.state.Bundles {
		if bundles.Get(r.id()) == nil {
			bad = append(bad, s.Store().Path(r.Manifest.Digest))
		}
	}
	if holdings.Installer != s.BinaryDigest() {
		bad = append(bad, s.Binary())
	}
	if found.Unmarked != nil {
		err = fmt.Errorf("the server cannot be told what was found: %w; "+
			"run this where the site can be written, as its owner (with sudo)", found.Unmarked)
	}
	return holdings, warnings, errors.Join(failedVerification(bad), err)
}

// failedVerification returns the error for lost or damaged files. It is a mismatch unless all are missing.
func failedVerification(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	kind := fault.Missing
	for _, path := range paths {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			kind = fault.Mismatch
		}
	}
	return kind.Errorf("the site has lost or damaged %d of its files, such as %s; install their bundles again",
		len(paths), slices.Min(paths))
}
