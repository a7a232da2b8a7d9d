package store

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/fileio"
)

const (
	// No scratch file that is this old is in use, even in a cache that is never idle.
	scratchLife = 24 * time.Hour
	partialLife = 14 * 24 * time.Hour
)

// Sweep removes what killed processes left in a cache, and marks the cache as in use for as long
// as s is, so that no other Sweep takes this process's scratch files. These are named
// ".incoming-*", in the cache's directory or one below it. What cannot be removed stays.
func (s *Store) Sweep() {
	_ = os.MkdirAll(s.dir, 0o755) // The first write reports it.
	dir, err := os.Open(s.dir)
	if err != nil {
		return
	}
	life := scratchLife
	if fileio.TryLock(dir, fileio.Exclusive) == nil { // No other process uses the cache.
		life = 0
	}
	files := os.DirFS(s.dir)
	for _, pattern := range []string{scratchPrefix + "*", "*/" + scratchPrefix + "*"} {
		names, _ := fs.Glob(files, pattern) // the pattern is valid
		for _, name := range names {
			path := filepath.Join(s.dir, name)
			if life == 0 || isOlder(path, life) {
				os.RemoveAll(path)
			}
		}
	}
	_ = fileio.Lock(dir, fileio.Shared)
	s.inUse = dir
	s.sweepPartials()
}

func (s *Store) sweepPartials() {
	entries, _ := os.ReadDir(filepath.Join(s.dir, partialDir))
	for _, entry := range entries {
		path := filepath.Join(s.dir, partialDir, entry.Name())
		if !isOlder(path, partialLife) {
			continue
		}
		if file, err := openLocked(strings.TrimSuffix(path, noteSuffix)); err == nil {
			os.Remove(file.Name() + noteSuffix)
			os.Remove(file.Name())
			file.Close()
		}
	}
}

func isOlder(path string, age time.Duration) bool {
	info, err := os.Lstat(path)
	return err == nil && time.Since(info.ModTime()) > age
}
