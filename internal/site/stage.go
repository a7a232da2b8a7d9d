package site

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

const (
	blockSize = 4 << 10
	// spareSpace is for site.json, the certificates and the directories.
	spareSpace = 1 << 20
	// maxVisitors bounds the memory of an install, as each holds up to 20 MiB of its blob.
	maxVisitors = 3
)

// staging holds a bundle's new content on the site's file system until all of it is verified.
type staging struct {
	site  *Site
	blobs *store.Store
	// manifest is bundle.json, among blobs.
	manifest manifests.Blob
	// lacking are the bundle's blobs that the site lacks, or has only damaged.
	lacking map[manifests.Blob]bool
	// binary is set if the service is to get another.
	binary replacement
}

func (s *Site) stage(ctx context.Context, reader *bundle.Reader, options InstallOptions) (*staging, error) {
	m := reader.Manifest
	log := options.Log
	g := &staging{
		site: s, blobs: store.New(s.path(stagingDir)), lacking: s.lacking(m.Blobs()),
		binary: s.chooseBinary(m, options),
	}
	if err := errors.Join(g.checkComplete(m), g.checkSpace(reader)); err != nil {
		return nil, err
	}
	var err error
	g.manifest, err = g.blobs.PutBytes(reader.Raw)
	if err != nil {
		return nil, err
	}
	if g.binary.executable != "" {
		if err := g.copyExecutable(); err != nil {
			return nil, fmt.Errorf("copying this spraycan for the service: %w", err)
		}
	}
	// Free the text of bundle.json and the garbage of parsing it, so that the walk's buffers reuse that memory.
	reader.Raw = nil
	debug.FreeOSMemory()
	var total int64
	for _, entry := range m.Entries {
		total += entry.Content().Size
	}
	transfer := log.Start(m.ID(), total)
	reader.Bases = bundle.Bases{Stores: []*store.Store{g.blobs, s.Store()}, Installer: s.Binary()}
	reader.Visitors = min(runtime.GOMAXPROCS(0), maxVisitors)
	err = reader.Walk(func(entry bundle.Entry, content io.Reader) error {
		return g.take(entry, io.TeeReader(contextReader{ctx, content}, transfer))
	})
	transfer.End(err)
	repaired := g.damagedCopies()
	if err == nil && repaired > 0 {
		log.Printf("repairing damaged blobs in the store: %d", repaired)
	}
	return g, err
}

func (g *staging) damagedCopies() (count int) {
	for blob := range g.lacking {
		if _, present := g.site.Store().Stat(blob.Digest); present {
			count++
		}
	}
	return count
}

func (g *staging) take(entry bundle.Entry, content io.Reader) error {
	switch {
	case entry.IsInstaller() && g.binary.fromBundle:
		return fileio.WriteLargeAtomic(g.binaryPath(), 0o755, func(w io.Writer) error {
			_, err := io.Copy(w, content) // This reads into w's own buffers.
			return err
		})
	case !entry.IsInstaller() && g.lacking[entry.Content()]:
		return g.blobs.Stage(entry.Content(), content)
	case entry.IsPatch():
		return nil // Its bases may be gone by now.
	}
	return store.Copy(io.Discard, content)
}

func (g *staging) binaryPath() string { return filepath.Join(g.blobs.Dir(), "spraycan") }

func (g *staging) moveIn() error {
	if err := g.site.Store().Absorb(g.blobs); err != nil {
		return err
	}
	if g.binary == (replacement{}) {
		return nil
	}
	if err := os.Rename(g.binaryPath(), g.site.Binary()); err != nil {
		return err
	}
	g.site.state.Binary = g.binary.binary
	return fileio.SyncDir(filepath.Dir(g.site.Binary()))
}

// lacking reads the site's copies of blobs, on every core, and returns those that are not whole.
func (s *Site) lacking(blobs []manifests.Blob) map[manifests.Blob]bool {
	whole := make([]bool, len(blobs))
	var checks errgroup.Group
	checks.SetLimit(runtime.GOMAXPROCS(0))
	for i, blob := range blobs {
		checks.Go(func() error {
			whole[i] = fileMatches(s.Store().Path(blob.Digest), blob)
			return nil
		})
	}
	_ = checks.Wait() // none fails
	lacking := map[manifests.Blob]bool{}
	for i, blob := range blobs {
		if !whole[i] {
			lacking[blob] = true
		}
	}
	return lacking
}

// fileMatches reports whether the file at path is exactly blob.
func fileMatches(path string, blob manifests.Blob) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return store.Copy(io.Discard, store.Verify(file, blob)) == nil
}

// checkSpace refuses a bundle that does not fit.
// It counts content as it will be stored: decoded, patched, and beside any damaged copy.
// The sources of one patch at a time are unpacked beside that.
func (g *staging) checkSpace(reader *bundle.Reader) error {
	needed := spareSpace + int64(len(reader.Raw)) + g.binary.Size
	for blob := range g.lacking {
		needed += blob.Size + blockSize
	}
	var scratch int64
	for _, entry := range reader.Manifest.Entries {
		if g.lacking[entry.Content()] {
			scratch = max(scratch, entry.Scratch())
		}
	}
	needed += scratch
	free, err := g.site.freeSpace()
	if err == nil && free < needed {
		return fmt.Errorf("%s needs %s in %s, which has %s free; make room, or name a larger disk with --site",
			reader.Manifest.ID(), text.Size(needed), g.site.dir, text.Size(free))
	}
	return err
}

func (s *Site) freeSpace() (int64, error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(s.dir, &stat); err != nil {
		return 0, fmt.Errorf("free space in %s: %w", s.dir, err)
	}
	return int64(stat.Bavail * uint64(stat.Bsize)), nil
}
