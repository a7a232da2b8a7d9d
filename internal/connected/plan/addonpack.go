package plan

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/secret/localtree"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// carry packs an addon's staged directory into the cache, unless it has an unwaived secret.
// Addons are applied in the order of the calls.
func (p *planner) carry(name, version string, staged fs.FS) error {
	isOwnSecret := func(g gap.Gap) bool { return strings.HasPrefix(g.ID, "secret:"+string(addonSubject(name))+"/") }
	if slices.ContainsFunc(p.Spec.Unwaived(p.plan.Gaps), isOwnSecret) {
		p.noteLeftOut(name)
		return nil
	}
	blob, err := p.packAddon(name, staged)
	if err != nil {
		return fmt.Errorf("addon %s: %w", name, err)
	}
	p.plan.Addons = append(p.plan.Addons, manifests.LockedAddon{Name: name, Version: version, Blob: blob})
	return nil
}

// packAddon packs a staged addon. Where the lock pins more of its files, as v0.1.0 took also what git
// ignores, it packs those too, unless they hold a secret.
func (p *planner) packAddon(name string, staged fs.FS) (manifests.Blob, error) {
	pack := func(files fs.FS) (manifests.Blob, error) {
		return p.Cache.Write(func(w io.Writer) error { return fileio.PackTar(w, files, nil) })
	}
	pinned, isPinned := p.pinnedAddon(name)
	if isPinned && !packsTo(staged, pinned) {
		whole, err := os.MkdirTemp("", "spraycan-addons-")
		if err != nil {
			return manifests.Blob{}, err
		}
		defer os.RemoveAll(whole)
		// Whatever goes wrong here, the result is a new pin.
		pin, err := p.stageWhole(name, staged, whole)
		isWholePinned := err == nil && packsTo(os.DirFS(whole), pinned)
		if isWholePinned && pin.Note != "" {
			p.NoteOnce(pin.Note)
		}
		if isWholePinned && !pin.Leaks {
			p.plan.Gaps.Add(pin.Waived...)
			return pack(os.DirFS(whole))
		}
	}
	p.noteLeftOut(name)
	return pack(staged)
}

func (p *planner) noteLeftOut(addon string) {
	for _, notes := range p.addonNotes {
		if notes.addon == addon {
			p.noteAll(notes.lines)
		}
	}
}

func (p *planner) pinnedAddon(name string) (manifests.Blob, bool) {
	if p.Earlier != nil {
		for _, addon := range p.Earlier.Addons {
			if addon.Name == name {
				return addon.Blob, true
			}
		}
	}
	return manifests.Blob{}, false
}

func packsTo(files fs.FS, blob manifests.Blob) bool {
	sum := store.NewDigester()
	return fileio.PackTar(sum, files, nil) == nil && sum.Blob() == blob
}

// stageWhole writes to dir a staged addon with the other files that v0.1.0 took. and searches those.
func (p *planner) stageWhole(name string, staged fs.FS, dir string) (localtree.Pin, error) {
	for _, entry := range p.Spec.Addons {
		source, err := p.findAddon(entry)
		if err != nil || statedName(source) != name {
			continue
		}
		selection, err := p.selectAddon(entry, source)
		if err != nil {
			return localtree.Pin{}, err
		}
		others := localtree.OwnFiles(p.Spec, p.Cache.Dir(), p.Vault).Without(otherAddonFiles(staged))
		pin, err := selection.ComparePin(others, addonSubject(name), p.Spec.Policy)
		if err != nil {
			return localtree.Pin{}, err
		}
		return pin, errors.Join(
			copyTree(source, others, dir),
			prepareScripts(&addons.Addon{}, dir),
			copyTree(staged, nil, dir),
		)
	}
	return localtree.Pin{}, fs.ErrNotExist
}

// otherAddonFiles accepts what v0.1.0 took from an addon's directory, and is not staged.
func otherAddonFiles(staged fs.FS) fileio.TarFilter {
	return func(source fs.FS, name string, entry fs.DirEntry) bool {
		if !belongsInAddon(source, name, entry) || entry.Name() == ".DS_Store" || entry.Name() == "__pycache__" {
			return false
		}
		if entry.IsDir() {
			return true
		}
		_, notStaged := fs.Lstat(staged, name)
		info, err := entry.Info()
		return notStaged != nil && err == nil && info.Size() <= imagescan.MaxSize &&
			(!entry.Type().IsRegular() || localtree.KindOf(source, name) != secret.Inventory)
	}
}
