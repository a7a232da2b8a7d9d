// Package report reads a bundle for whoever approves its transfer, and describes it as text, JSON or a page.
package report

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// Transfer is a bundle that is about to cross the gap.
type Transfer struct {
	*bundle.Manifest
	// Signer is the fingerprint of the key that the whole bundle was checked with, if it was.
	Signer string
	// Media are the files to carry.
	Media []File
	// Since, if set, is the lock to compare with.
	Since *manifests.Lock
}

// File is a bundle, or one of its parts. It has no Name if it came from standard input.
type File struct {
	Name string
	manifests.Blob
}

// Read verifies all of a bundle if it is given a key, and otherwise reads only what the bundle says of itself.
func Read(r io.Reader, key *bundle.PublicKey) (*Transfer, error) {
	if key == nil {
		m, err := bundle.Peek(r)
		return &Transfer{Manifest: m}, err
	}
	b, err := bundle.Open(r, []bundle.PublicKey{*key})
	if err != nil {
		return nil, err
	}
	return &Transfer{Manifest: b.Manifest, Signer: key.Fingerprint()}, b.Verify()
}

// Measure is [Read], and also takes the checksum of each file. Path is where r comes from, or "-".
func Measure(r io.Reader, key *bundle.PublicKey, path string) (*Transfer, error) {
	sum := store.NewDigester()
	t, err := Read(io.TeeReader(r, sum), key)
	if err != nil {
		return nil, err
	}
	whole, isFirstPart := strings.CutSuffix(bundle.Locate(path), bundle.PartName("", 0))
	if isFirstPart && len(t.Parts) > 0 {
		return t, t.measureParts(whole)
	}
	_, err = io.Copy(sum, r)
	t.Media = []File{{Blob: sum.Blob()}}
	if path != "-" {
		t.Media[0].Name = filepath.Base(path)
	}
	return t, err
}

func (t *Transfer) measureParts(whole string) error {
	for i := range t.Parts {
		file, err := os.Open(bundle.PartName(whole, i))
		if err != nil {
			return err
		}
		sum := store.NewDigester()
		_, err = io.Copy(sum, file)
		file.Close()
		if err != nil {
			return err
		}
		t.Media = append(t.Media, File{filepath.Base(file.Name()), sum.Blob()})
	}
	return nil
}

// Patches names what the bundle carries as binary patches. Without the base, only their stored bytes can be checked.
func (t *Transfer) Patches() (names []string) {
	owners := map[manifests.Blob]string{}
	for path, blob := range t.Paths {
		if owners[blob] == "" || path < owners[blob] {
			owners[blob] = path
		}
	}
	for _, item := range t.items() {
		for _, blob := range item.Blobs() {
			owners[blob] = item.Ref
		}
	}
	for _, entry := range t.Entries {
		if entry.IsPatch() {
			names = append(names, cmp.Or(owners[entry.Content()], entry.Name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// The kinds of what a bundle holds besides artifacts.
const (
	kindAddon     manifests.Kind = "Addons"
	kindInstaller manifests.Kind = "Installer"
)

// items are the artifacts, the addons, and spraycan's binary if it travels.
func (t *Transfer) items() []manifests.Artifact {
	items := append([]manifests.Artifact{}, t.Lock.Artifacts...)
	for _, addon := range t.Lock.Addons {
		need := manifests.Need{Kind: kindAddon, Ref: "addon " + addon.Name, Why: "the spec's addons"}
		items = append(items, manifests.Artifact{
			Need: need, Blob: addon.Blob, Name: addon.Name, Version: addon.Version,
		})
	}
	if blob, ok := t.Installer(); ok {
		need := manifests.Need{
			Kind:      kindInstaller,
			Ref:       "spraycan",
			Platforms: []string{"linux/" + t.Lock.Site.Arch},
			Why:       "verifies and serves the bundle",
		}
		items = append(items, manifests.Artifact{Need: need, Blob: blob, Name: "spraycan", Version: t.Spraycan})
	}
	return items
}
