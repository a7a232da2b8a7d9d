// Package build is the work of the connected side: from a spec to a plan, a lock and a bundle.
package build

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror"
)

// Options say which spec to work on, and how.
type Options struct {
	Spec string
	// Cache is the directory for downloads. Empty stands for the user's cache directory.
	Cache string
	// Offline makes a plan fetch nothing.
	Offline bool
	// Locked makes it an error for the lock to be missing or out of date.
	Locked bool
	// Vault decrypts the inventories.
	Vault *vault.Keyring
	Log   *ui.Log
}

// Builder works on one spec.
type Builder struct {
	spec    *manifests.Spec
	earlier *manifests.Lock // nil before the first lock
	locked  bool
	offline bool
	// lockPath is beside the spec, except for the steps of an upgrade.
	lockPath string
	cache    *store.Store
	mirror   *mirror.Mirror
	log      *ui.Log
	vault    *vault.Keyring
	// gaps gathers what the mirror finds.
	gaps *gap.Collector
	// warned has the warnings that are printed already.
	warned map[string]bool
}

// Open reads a spec, and the lock beside it if there is one.
func Open(options Options) (*Builder, error) {
	spec, err := manifests.LoadSpec(options.Spec)
	if err != nil {
		return nil, err
	}
	b := &Builder{spec: spec, lockPath: spec.Path(manifests.LockFile), locked: options.Locked, offline: options.Offline, log: options.Log}
	b.vault = options.Vault
	b.gaps = &gap.Collector{}
	b.warned = map[string]bool{}
	if err := b.loadLock(); err != nil {
		return nil, err
	}
	cache, err := cacheDir(options.Cache)
	if err != nil {
		return nil, err
	}
	b.cache = store.New(cache)
	b.mirror, err = mirror.New(spec, mirror.Options{Cache: cache, Earlier: b.earlier, Frozen: options.Locked, Offline: options.Offline, Log: options.Log, Gaps: b.gaps})
	return b, err
}

// moved returns a builder for another spec, which starts from earlier. With update, upstream's changes are taken in.
func (b *Builder) moved(spec *manifests.Spec, earlier *manifests.Lock, update bool) (_ *Builder, err error) {
	next := *b
	next.spec, next.earlier = spec, earlier
	next.mirror, err = mirror.New(spec, mirror.Options{Cache: b.cache.Dir(), Earlier: earlier, Update: update, Log: b.log, Gaps: b.gaps})
	return &next, err
}

func cacheDir(chosen string) (string, error) {
	if chosen != "" {
		return filepath.Abs(chosen)
	}
	base, err := os.UserCacheDir()
	if err != nil {
		return "", fault.Usage.Errorf("no cache directory: %w; name one with --cache", err)
	}
	return filepath.Join(base, "spraycan"), nil
}

// LockPath is where the spec's lock is kept.
func (b *Builder) LockPath() string { return b.lockPath }

func (b *Builder) loadLock() (err error) {
	b.earlier, err = manifests.LoadLock(b.LockPath())
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && b.locked:
		return fault.Usage.Errorf("--locked needs %s; write it with `spraycan lock`", b.LockPath())
	case missing:
		return nil
	}
	return err
}
