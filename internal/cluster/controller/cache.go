package controller

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
)

// toolCache makes the pieces of one bundle in the tools directory.
type toolCache struct {
	manifest *bundle.Manifest
	blobs    *store.Store
	dir      string
	log      *ui.Log
	// namesOnly, if set, collects the names of the pieces, and none is made.
	namesOnly map[string]bool
}

// piece is a directory that is made once.
type piece struct {
	kind string
	// inputs are all that its content depends on.
	inputs string
	// marker is a path in it that exists for as long as it is usable.
	marker string
	fill   func(dir string) error
}

// ensure returns a piece's directory, and makes it if need be. A virtualenv cannot be renamed, so
// each attempt has a directory of its own, and a link to it appears once it is whole. That also
// keeps the child of a killed process from writing into the next attempt.
func (c *toolCache) ensure(ctx context.Context, p piece) (string, error) {
	name := fmt.Sprintf("%s-%.8x", p.kind, sha256.Sum256([]byte(p.inputs)))
	link := filepath.Join(c.dir, name)
	if c.namesOnly != nil {
		c.namesOnly[name] = true
		return link, nil
	}
	usable := func() bool {
		_, err := os.Stat(filepath.Join(link, p.marker))
		return err == nil
	}
	if usable() {
		return link, nil
	}
	lock, err := c.lock(ctx)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if usable() {
		return link, nil
	}
	c.removeAttempts(name)
	attempt, err := os.MkdirTemp(c.dir, name+".")
	if err != nil {
		return "", err
	}
	err = p.fill(attempt)
	if err == nil {
		err = c.publish(attempt, link)
	}
	if err != nil {
		c.removeAttempts(name)
		return "", fmt.Errorf("setting up the %s of bundle %s: %w", p.kind, c.manifest.ID(), err)
	}
	return link, nil
}

// lock waits for the tools directory, which is the caller's until it closes the result.
func (c *toolCache) lock(ctx context.Context) (io.Closer, error) {
	if err := os.MkdirAll(c.dir, 0o755); err != nil {
		return nil, err
	}
	dir, err := os.Open(c.dir)
	if err != nil {
		return nil, err
	}
	for waited := false; ; waited = true {
		err := fileio.TryLock(dir, fileio.Exclusive)
		if err == nil {
			return dir, nil
		}
		if !errors.Is(err, fileio.ErrLocked) || ctx.Err() != nil {
			return nil, errors.Join(ctx.Err(), fmt.Errorf("locking %s: %w", c.dir, err), dir.Close())
		}
		if !waited {
			c.log.Printf("waiting for another command that is setting up %s", c.dir)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// removeAttempts removes a piece's link and attempts. Those of another user may stay, and do no harm.
func (c *toolCache) removeAttempts(name string) {
	entries, _ := os.ReadDir(c.dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), name) {
			_ = os.RemoveAll(filepath.Join(c.dir, entry.Name()))
		}
	}
}

// publish makes a finished attempt readable, writes it to disk, and links to it.
func (c *toolCache) publish(attempt, link string) error {
	parent, err := os.Stat(c.dir)
	if err != nil {
		return err
	}
	// Whoever may use the tools directory may use this, whatever the umask of its maker.
	dirMode := parent.Mode()&(fs.ModeSetgid|0o775) | 0o755
	err = filepath.Walk(attempt, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.Mode()&fs.ModeSymlink != 0 {
			return err
		}
		mode := fs.FileMode(0o644)
		if info.IsDir() {
			mode = dirMode
		} else if info.Mode()&0o100 != 0 {
			mode = 0o755
		}
		if mode == info.Mode()&^fs.ModeDir {
			return nil
		}
		return os.Chmod(path, mode)
	})
	if err != nil {
		return err
	}
	if err := flush(attempt); err != nil {
		return err
	}
	if err := os.Symlink(filepath.Base(attempt), link); err != nil {
		return err
	}
	return fileio.SyncDir(c.dir)
}

// below returns the bundle's paths between a prefix and a suffix, without either.
func (c *toolCache) below(prefix, suffix string) map[string]manifests.Blob {
	found := map[string]manifests.Blob{}
	for path, blob := range c.manifest.Paths {
		if rest, ok := strings.CutPrefix(path, prefix); ok && strings.HasSuffix(rest, suffix) {
			found[strings.TrimSuffix(rest, suffix)] = blob
		}
	}
	return found
}

// read passes a blob's checked content to use.
func (c *toolCache) read(name string, blob manifests.Blob, use func(io.Reader) error) error {
	if _, ok := c.blobs.Stat(blob.Digest); !ok {
		return fault.Missing.Errorf("the site lacks %s; install the bundle again", name)
	}
	if err := c.blobs.Read(blob, use); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (c *toolCache) extract(name string, blob manifests.Blob, dir string) error {
	return c.read(name, blob, func(r io.Reader) error { return fileio.ExtractTar(r, dir) })
}
