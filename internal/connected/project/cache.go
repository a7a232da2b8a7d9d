package project

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
)

// OpenCache returns the cache in dir, or the user's own if dir is empty.
func OpenCache(dir string) (*store.Store, error) {
	if dir != "" {
		absolute, err := filepath.Abs(dir)
		return store.New(absolute), err
	}
	base, err := os.UserCacheDir()
	if err != nil {
		return nil, fault.Usage.Errorf("no cache directory: %w; name one with --cache", err)
	}
	return store.New(filepath.Join(base, "spraycan")), nil
}

// RetryOnCacheDamage runs work. If work fails on a damaged file in the cache, it removes
// that file and runs work again, once for each such file.
func (p *Project) RetryOnCacheDamage(work func() error) error {
	removed := map[string]bool{}
	for {
		err := work()
		damage, isDamage := errors.AsType[*store.DamageError](err)
		if !isDamage || removed[damage.Path] {
			return err
		}
		if removeErr := os.Remove(damage.Path); removeErr != nil {
			return err
		}
		removed[damage.Path] = true
		p.Log.Warnf("%s in the cache was damaged; getting it again", damage.Path)
	}
}
