//go:build linux

package roots

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/web"
)

// The cache has a file for each root, whose time is that of its last use, and a link for each image's name,
// which leads to the root that was last made from it.
var rootName = regexp.MustCompile(`^[a-z]+(?:-[\d.]+)?-([0-9a-f]{64})-[0-9a-f]{16}\.tar$`)

const (
	linkSuffix    = ".image"
	scratchPrefix = "work-"

	// makeLock is held while a root is made, and filesLock for the moment in which one is claimed or removed.
	makeLock  = "make.lock"
	filesLock = "files.lock"

	// keepReplaced is how long an unused root stays whose image has changed, and keepUnused how long any does.
	keepReplaced = 24 * time.Hour
	keepUnused   = 90 * 24 * time.Hour
)

func (c Cache) rootPath(recipe recipe, digest string) string {
	name := fmt.Sprintf("%s-%s-%s.tar", recipe.osName, strings.TrimPrefix(digest, "sha256:"), recipe.id())
	return filepath.Join(c.Dir, name)
}

// linkPath returns the link of an image. It is the same for every recipe, so that a new one replaces the old root.
func (c Cache) linkPath(recipe recipe, image string) string {
	return filepath.Join(c.Dir, recipe.osName+"-"+shortHash(image)+linkSuffix)
}

func shortHash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", sum[:8])
}

// lastDigest returns the digest that an image had when it was last used, or "".
func lastDigest(link string) string {
	target, _ := os.Readlink(link)
	match := rootName.FindStringSubmatch(target)
	if match == nil {
		return ""
	}
	return "sha256:" + match[1]
}

// claim reports whether a root is there, and marks it as used, which keeps it from being removed.
func (c Cache) claim(ctx context.Context, path string) bool {
	unlock, err := c.lock(ctx, filesLock)
	if err != nil {
		return false
	}
	defer unlock()
	now := time.Now()
	return os.Chtimes(path, now, now) == nil
}

// record points an image's link at a root, and removes the roots that are no longer needed.
func (c Cache) record(ctx context.Context, link, path string) error {
	unlock, err := c.lock(ctx, filesLock)
	if err != nil {
		return err
	}
	defer unlock()
	if err := renameio.Symlink(filepath.Base(path), link); err != nil {
		return err
	}
	c.removeOld()
	return nil
}

// removeOld leaves for the next run what it cannot remove.
func (c Cache) removeOld() {
	// Making a scratch directory removes those of killed runs.
	if _, remove, err := fileio.Scratch(c.Dir, scratchPrefix); err == nil {
		remove()
	}
	entries, _ := os.ReadDir(c.Dir)
	links := map[string][]string{}
	for _, entry := range entries {
		link := filepath.Join(c.Dir, entry.Name())
		target, err := os.Readlink(link)
		if err == nil && strings.HasSuffix(link, linkSuffix) {
			links[target] = append(links[target], link)
		}
	}
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !rootName.MatchString(entry.Name()) {
			continue
		}
		keep := keepUnused
		if len(links[entry.Name()]) == 0 {
			keep = keepReplaced
		}
		if time.Since(info.ModTime()) < keep {
			continue
		}
		for _, path := range append(links[entry.Name()], filepath.Join(c.Dir, entry.Name())) {
			os.Remove(path)
		}
	}
}

// lock waits for a lock of the cache, until ctx ends.
func (c Cache) lock(ctx context.Context, name string) (unlock func(), err error) {
	file, err := os.OpenFile(filepath.Join(c.Dir, name), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		err := fileio.TryLock(file, fileio.Exclusive)
		if err == nil {
			return func() { fileio.Unlock(file) }, nil
		}
		if errors.Is(err, fileio.ErrLocked) {
			err = web.Sleep(ctx, 50*time.Millisecond)
		}
		if err != nil {
			file.Close()
			return nil, err
		}
	}
}
