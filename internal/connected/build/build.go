// Package build pins a plan in a lock ([Lock]), and packs what the lock pins into a signed bundle ([Bundle]).
package build

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/manifests"
)

// builder locks and packs one project.
type builder struct{ *project.Project }

// Target says what to sign a bundle with, and where it goes.
type Target struct {
	Key    string
	Output string
	// Installer is the spraycan binary for the site. Empty stands for this one, or one beside it.
	Installer string
	// Since makes the bundle a delta. It is the path of a lock, of a bundle or its first part, or
	// of what `status --json` printed.
	Since string
	// NoPatch makes a delta carry changed files whole, and so fetch none of their old versions.
	NoPatch bool
	// Seed are earlier bundles, whose content goes into the cache first.
	Seed []string
	// Split is the size of the parts, "<Output>.001" and so on, that are written in place of Output.
	Split int64
}

// Built describes a finished bundle, whose file is Blob.
type Built struct {
	Manifest *bundle.Manifest
	manifests.Blob
	// Files are the output, or its parts.
	Files []string
}

// Bundle locks what is not locked yet, fetches, packs and signs. If anything fails, the output
// is left as it was.
func Bundle(ctx context.Context, proj *project.Project, target Target) (*Built, error) {
	key, err := bundle.LoadKey(target.Key)
	if err != nil {
		return nil, err
	}
	return BundleWithKey(ctx, proj, target, key)
}

// BundleWithKey is Bundle with a key that is loaded already.
func BundleWithKey(ctx context.Context, proj *project.Project, target Target, key *bundle.Key) (built *Built, err error) {
	b := builder{proj}
	// What can be refused at once is refused before hours of downloads.
	installer, installerErr := b.findInstaller(target.Installer)
	since, sinceErr := loadBase(target.Since)
	if err := errors.Join(installerErr, sinceErr, target.checkOutput()); err != nil {
		return nil, err
	}
	err = b.RetryOnCacheDamage(func() error {
		if err := b.seed(ctx, target.Seed); err != nil {
			return err
		}
		b.borrow(ctx, since, since.readByPlan())
		lock, err := b.resolve(ctx)
		if err == nil {
			if err := b.checkBase(since, target.Since, lock); err != nil {
				return err
			}
		}
		if lock != nil {
			err = errors.Join(err, b.Mirror.Fetch(ctx, since.lacking(lock.Artifacts)))
		}
		if err == nil {
			built, err = b.pack(ctx, lock, key, installer, since, target)
		}
		return err
	})
	return built, project.Outcome("no bundle was written", err)
}

func (b builder) pack(ctx context.Context, lock *manifests.Lock, key *bundle.Key, installer string, since base, target Target) (*Built, error) {
	contents := bundle.Contents{Lock: lock, Spraycan: versions.Spraycan, Cache: b.Cache.Dir(), Since: since.holdings, PartSize: target.Split}
	binary, err := os.Open(installer)
	if err != nil {
		return nil, err
	}
	defer binary.Close()
	if contents.Installer, err = b.Cache.Put(binary); err != nil {
		return nil, err
	}
	lock.Installer = contents.Installer.Digest
	if contents.Paths, err = b.Mirror.Index(lock, key.Indexes()); err != nil {
		return nil, err
	}
	if since.holdings != nil && !target.NoPatch {
		contents.Patches = b.predecessors(ctx, since, contents)
	}
	// The lock goes first: a bundle must never carry a sequence number that is then given out again.
	if err := b.SaveLock(lock); err != nil {
		return nil, err
	}

	built, sum := &Built{}, store.NewDigester()
	transfer := b.Log.Start(target.Output, 0)
	built.Files, err = target.write(func(w io.Writer) (err error) {
		if built.Manifest, err = bundle.Write(ctx, io.MultiWriter(w, sum, transfer), contents, key); err != nil {
			return err
		}
		return b.checkCoverage(built.Manifest)
	})
	transfer.End(err)
	built.Blob = sum.Blob()
	return built, err
}
