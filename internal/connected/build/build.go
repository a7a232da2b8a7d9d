// Package build pins a plan in a lock ([Lock]), and packs what the lock pins into a signed bundle ([Bundle]).
package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror"
)

// builder makes one bundle.
type builder struct {
	*project.Project
	target Target
	key    *bundle.Key
	// installer is the path of the spraycan binary for the site.
	installer string
	base      base
}

// Target says what to sign a bundle with, and where it goes.
type Target struct {
	Signing
	Output string
	// Installer is the spraycan binary for the site. Empty stands for this one, or one beside it.
	Installer string
	// Since makes the bundle a delta. It is the path of a lock, of a bundle or its first part, or
	// of what `status --json` printed.
	Since string
	// NoPatch makes a delta carry changed blobs whole, and so fetch none of their old versions.
	NoPatch bool
	// Seed are earlier bundles, whose content goes into the cache first.
	Seed []string
	// Split is the size of the parts, "<Output>.001" and so on, that are written in place of Output.
	Split int64
}

// Built describes a finished bundle.
type Built struct {
	Manifest *bundle.Manifest
	// Blob has the size and digest of the output, or of all its parts together.
	manifests.Blob
	// Files are the output, or its parts.
	Files []string
}

// Bundle locks what is not locked yet, fetches, packs and signs. If anything fails, the output
// is left as it was.
func Bundle(ctx context.Context, proj *project.Project, target Target) (*Built, error) {
	key, err := target.LoadKey()
	if err != nil {
		return nil, err
	}
	return BundleWithKey(ctx, proj, target, key)
}

// BundleWithKey is Bundle with a key that is loaded already.
func BundleWithKey(ctx context.Context, proj *project.Project, target Target, key *bundle.Key) (*Built, error) {
	// What can be refused at once is refused before hours of downloads.
	installer, installerErr := findInstaller(proj, target)
	base, baseErr := loadBase(target.Since)
	if err := errors.Join(installerErr, baseErr, target.checkOutput()); err != nil {
		return nil, err
	}
	b := &builder{Project: proj, target: target, key: key, installer: installer, base: base}
	var built *Built
	err := b.RetryOnCacheDamage(func() (err error) {
		built, err = b.run(ctx)
		return err
	})
	return built, project.Outcome("no bundle was written", err)
}

func (b *builder) run(ctx context.Context) (*Built, error) {
	if err := b.seedCache(ctx); err != nil {
		return nil, err
	}
	b.copyFromBase(ctx, b.base.readByPlan())
	lock, lockErr := resolve(ctx, b.Project)
	if lock == nil {
		return nil, lockErr
	}
	if lockErr == nil {
		if err := b.checkBase(lock); err != nil {
			return nil, err
		}
	}
	// What could be pinned is fetched even after a failure, so that one run reports all failures.
	fetching := b.Mirror.StartFetch(ctx, b.base.lacking(lock.Artifacts))
	if lockErr != nil {
		return nil, errors.Join(lockErr, fetching.Wait())
	}
	built, err := b.assemble(ctx, lock, fetching)
	fetchErr := fetching.Wait()
	if errors.Is(fetchErr, syscall.ENOSPC) {
		return nil, fmt.Errorf("%w\nthe bundle is written meanwhile, so a disk that holds the cache too needs room for both",
			fetchErr)
	}
	// A failed download explains whatever else has failed.
	return built, cmp.Or(fetchErr, err)
}

// assemble writes the lock and the bundle, as far as possible while the images are still being fetched.
func (b *builder) assemble(ctx context.Context, lock *manifests.Lock, fetching *mirror.Fetching) (*Built, error) {
	if err := b.awaitHead(lock, fetching); err != nil {
		return nil, err
	}
	if err := b.noteLicenses(ctx, lock); err != nil {
		return nil, err
	}
	contents, err := b.contents(ctx, lock)
	if err != nil {
		return nil, err
	}
	contents.Await = fetching.Await
	saveLock := sync.OnceValue(func() error {
		if err := fetching.Wait(); err != nil {
			return err
		}
		return b.SaveLock(lock)
	})
	// What is fetched stays pinned, even if the packing fails or is killed.
	go func() { _ = saveLock() }() // The later calls have its error.
	built, err := b.pack(ctx, contents, saveLock)
	return built, cmp.Or(saveLock(), err)
}

// awaitHead waits for the downloads that must precede the signature. The lock says all that it covers of images.
func (b *builder) awaitHead(lock *manifests.Lock, fetching *mirror.Fetching) error {
	// Patches are made of layers too. A signer may prompt, and should not sign what cannot be fetched.
	if b.makesPatches() || b.target.Signer != "" {
		return fetching.Wait()
	}
	for _, artifact := range lock.Artifacts {
		if artifact.Kind == manifests.KindImage {
			continue
		}
		for _, blob := range artifact.Blobs() {
			if err := fetching.Await(blob); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *builder) makesPatches() bool { return b.base.holdings != nil && !b.target.NoPatch }

// contents puts the installer and the repository indexes into the cache, and lists all that is to be packed.
// It records the installer in the lock.
func (b *builder) contents(ctx context.Context, lock *manifests.Lock) (bundle.Contents, error) {
	contents := bundle.Contents{
		Lock:     lock,
		Spraycan: versions.Spraycan,
		Cache:    b.Cache.Dir(),
		Since:    b.base.holdings,
		PartSize: b.target.Split,
	}
	binary, err := os.Open(b.installer)
	if err != nil {
		return contents, err
	}
	defer binary.Close()
	contents.Installer, err = b.Cache.WriteToReread(func(w io.Writer) error { return store.Copy(w, binary) })
	if err != nil {
		return contents, err
	}
	lock.Installer = contents.Installer.Digest
	contents.Paths, err = b.Mirror.Index(lock, b.key.Indexes())
	if err != nil {
		return contents, err
	}
	if b.makesPatches() {
		contents.Patches = b.predecessors(ctx, contents)
	}
	return contents, nil
}

// pack writes the bundle. It gets its name only if its lock is saved, and it covers every inventory.
func (b *builder) pack(ctx context.Context, contents bundle.Contents, saveLock func() error) (*Built, error) {
	batch := b.Log.QueueBatch("packing")
	defer batch.End()
	var task *ui.Task
	contents.Progress = func(size int64) io.Writer {
		task = batch.Add(b.target.Output, size, 1)
		return task
	}
	var manifest *bundle.Manifest
	sum := store.NewDigester()
	files, err := b.target.write(func(w io.Writer) (err error) {
		manifest, err = bundle.Write(ctx, io.MultiWriter(w, sum), contents, b.key)
		if err != nil {
			return err
		}
		// The lock goes first: a bundle must never carry a sequence number that is then given out again.
		if err := saveLock(); err != nil {
			return err
		}
		return b.checkCoverage(manifest)
	})
	if err != nil {
		return nil, err
	}
	task.Done(nil)
	return &Built{Manifest: manifest, Blob: sum.Blob(), Files: files}, nil
}
