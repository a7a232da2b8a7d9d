package backup

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/cluster/operators"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/manifests"
)

// retryPause is the time between two tries for the locks.
const retryPause = 500 * time.Millisecond

// snapshot is a site that no command can change.
type snapshot struct {
	Options
	site     *site.Site
	index    Index
	accounts accounts

	environments []environment.Held
	// unpacked has, for each environment, the test for what a backup without blobs leaves out.
	unpacked    map[string]func(name string) bool
	inventories inventories
	blobs       []manifests.Blob

	releaseSite, releaseEnvironments func()
}

// takeSnapshot locks the site and every environment. While it waits for one, it holds none.
func takeSnapshot(ctx context.Context, s *site.Site, options Options) (*snapshot, error) {
	n := &snapshot{Options: options, site: s, accounts: accounts{}}
	deadline := time.Now().Add(options.Wait)
	for waited := false; ; waited = true {
		err := n.lock()
		if !errors.Is(err, site.ErrBusy) && !errors.Is(err, environment.ErrInUse) {
			return n, err
		}
		cause, _, _ := strings.Cut(err.Error(), ";")
		if !time.Now().Before(deadline) {
			return nil, fmt.Errorf("%s; run this again when that has ended, or let it --wait", cause)
		}
		if !waited {
			options.Log.Printf("waiting, as %s", cause)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(retryPause):
		}
	}
}

func (n *snapshot) lock() (err error) {
	n.releaseSite, err = n.site.Hold()
	if err != nil {
		return err
	}
	n.environments, n.releaseEnvironments, err = environment.HoldAll(n.site)
	if err != nil {
		n.releaseSite()
	}
	return err
}

func (n *snapshot) release() {
	n.releaseEnvironments()
	n.releaseSite()
}

// describe decides what the backup holds, and makes its index.
func (n *snapshot) describe(ctx context.Context) error {
	state, err := os.Stat(filepath.Join(n.site.Dir(), site.StateName))
	if err != nil {
		return err
	}
	n.index = Index{
		Kind: kind, Format: format, Spraycan: versions.Spraycan, Created: time.Now().UTC().Truncate(time.Second),
		Dir: n.site.Dir(), Arch: runtime.GOARCH, Owner: operators.Owner(state), URLs: n.site.URLs(),
		Blobs: !n.NoBlobs, Bundles: n.site.Reinstallable(),
		Environments: []string{}, Inventories: []Inventory{}, Admins: map[int]string{},
	}
	n.inventories.site, err = filepath.EvalSymlinks(n.site.Dir())
	if err != nil {
		return err
	}
	if err := n.chooseBlobs(); err != nil {
		return err
	}
	n.unpacked = map[string]func(string) bool{}
	for _, env := range n.environments {
		if err := n.describeEnvironment(env); err != nil {
			return err
		}
	}
	return n.measure(ctx)
}

// chooseBlobs takes the bundle.json files in any case, so that a restored site knows what it lacks.
func (n *snapshot) chooseBlobs() (err error) {
	if n.NoBlobs {
		n.blobs = n.site.Manifests()
		return nil
	}
	n.blobs, err = n.site.Content()
	if err == nil {
		err = n.site.CheckBinary()
	}
	return adviseOnDamage(err)
}

func adviseOnDamage(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w\nto save all else now, pass --no-blobs", err)
}

func (n *snapshot) describeEnvironment(env environment.Held) error {
	if env.Bundle != "" {
		n.index.Environments = append(n.index.Environments, env.Name)
	}
	if env.Admin != 0 {
		n.index.Admins[env.Admin] = n.accounts.user(strconv.Itoa(env.Admin)).name
	}
	if n.NoBlobs {
		n.unpacked[env.Name] = env.Unpacked()
	}
	links := env.InventoryLinks()
	for _, link := range slices.Sorted(maps.Keys(links)) {
		inventory := Inventory{Environment: env.Name, Link: link, Path: links[link]}
		if err := n.addInventory(&inventory); err != nil {
			return fmt.Errorf("the inventory of %s cannot be saved: %w\nto leave the inventories out, "+
				"pass --no-inventories", env.Name, err)
		}
		n.index.Inventories = append(n.index.Inventories, inventory)
	}
	return nil
}

func (n *snapshot) addInventory(inventory *Inventory) (err error) {
	if n.NoInventories {
		return nil
	}
	if _, err := os.Stat(inventory.Path); errors.Is(err, fs.ErrNotExist) {
		n.Log.Warnf("the inventory of %s, %s, is gone", inventory.Environment, text.Printable(inventory.Path))
		return nil
	}
	inventory.Copy, err = n.inventories.add(inventory.Path)
	return err
}

// measure opens every file once, so that one which cannot be read is known before anything is written.
func (n *snapshot) measure(ctx context.Context) error {
	entries := 0
	count := func(header *tar.Header, _ io.Reader) error {
		n.index.Size += header.Size + blockSize
		entries++
		if entries > maxEntries {
			return fmt.Errorf("the site is past the limit of %d files", maxEntries)
		}
		return nil
	}
	if err := n.walkState(ctx, count); err != nil {
		return err
	}
	return n.walkBlobs(ctx, count)
}

// walkState visits all but the blobs.
func (n *snapshot) walkState(ctx context.Context, visit visitor) error {
	w := walker{ctx: ctx, visit: visit}
	if err := n.walkSite(w); err != nil {
		return err
	}
	for _, env := range n.environments {
		if err := n.walkEnvironment(w, env); err != nil {
			return err
		}
	}
	return n.inventories.walk(w)
}

// walkSite follows the links at the site's top. Only its owner can make them, to put a part on another disk.
func (n *snapshot) walkSite(w walker) error {
	w.skip = n.isApart
	entries, err := os.ReadDir(n.site.Dir())
	if err != nil {
		return err
	}
	dir, err := os.Open(n.site.Dir())
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := w.opened(dir, siteTop); err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(siteTop, entry.Name())
		if w.skip(name) {
			continue
		}
		if err := walkFollowing(w, filepath.Join(n.site.Dir(), entry.Name()), name); err != nil {
			return err
		}
	}
	return nil
}

func walkFollowing(w walker, place, name string) error {
	file, err := os.OpenFile(place, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return w.whole(file, name)
}

// isApart reports whether walkSite leaves an entry to another walk, or out.
func (n *snapshot) isApart(name string) bool {
	within := strings.TrimPrefix(name, siteTop+"/")
	if path.Dir(name) != environmentsTop {
		return name == path.Dir(blobsTop) || site.IsRemade(within)
	}
	// A directory that is not held is newer than the snapshot.
	info, err := os.Stat(filepath.Join(n.site.Dir(), within))
	isHeld := slices.ContainsFunc(n.environments, func(env environment.Held) bool { return env.Name == path.Base(name) })
	return isHeld || err == nil && info.IsDir()
}

func (n *snapshot) walkEnvironment(w walker, env environment.Held) error {
	top := path.Join(environmentsTop, env.Name)
	w.skip = func(name string) bool {
		return n.NoBlobs && n.unpacked[env.Name](strings.TrimPrefix(name, top+"/"))
	}
	if env.HasDoubtfulLinks() {
		w.editLink = func(header *tar.Header, _ string) {
			if header.Uid == 0 && path.Dir(header.Name) == top {
				header.Uid = nobody
			}
		}
	}
	return w.tree(env.Dir, top)
}

// walkBlobs gives each blob as a reader that fails unless it has its digest.
func (n *snapshot) walkBlobs(ctx context.Context, visit visitor) error {
	for _, name := range []string{path.Dir(blobsTop), blobsTop} {
		header := &tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o755}
		header.Uid = n.index.Owner
		header.ModTime = n.index.Created
		if err := visit(header, nil); err != nil {
			return err
		}
	}
	for _, blob := range n.blobs {
		place := n.site.Store().Path(blob.Digest)
		verifying := walker{ctx: ctx, visit: func(header *tar.Header, content io.Reader) error {
			return visit(header, store.Verify(content, blob))
		}}
		err := walkFollowing(verifying, place, path.Join(blobsTop, filepath.Base(place)))
		if errors.Is(err, store.ErrDamaged) {
			return adviseOnDamage(fmt.Errorf("%s: %w; `spraycan status --verify` says what to repair", place, err))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
