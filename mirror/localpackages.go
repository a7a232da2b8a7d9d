package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/secret/localtree"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/distro"
	"github.com/spraycan/spraycan/mirror/internal/filetype"
	"github.com/spraycan/spraycan/mirror/internal/local"
)

// PackageFile is a .deb or .rpm on the builder's disk.
type PackageFile = distro.File

// packageNeed is the key of a package's file among the local items, as only its solver gives it a ref.
func packageNeed(blob manifests.Blob) manifests.Need {
	return manifests.Need{Kind: manifests.KindPackage, Ref: blob.Digest}
}

// AddPackage reads a package's file. The secrets in it become gaps. Keys are the files or URLs of its signers.
func (m *Mirror) AddPackage(ctx context.Context, path string, keys []string) (*PackageFile, error) {
	file := &PackageFile{Path: path, Keys: keys}
	read := func(content *io.SectionReader) error { return m.readPackage(ctx, file, content) }
	if err := local.Read(path, read); err != nil {
		return nil, aboutLocal(path, err)
	}
	store := func(context.Context, manifests.Need) (manifests.Artifact, error) {
		blob, err := m.storeFile(path, manifests.Need{})
		return manifests.Artifact{Blob: blob}, err
	}
	m.local.add(packageNeed(file.Blob), &localItem{path: path, store: store})
	return file, nil
}

func (m *Mirror) readPackage(ctx context.Context, file *PackageFile, content *io.SectionReader) (err error) {
	if err := filetype.CheckNoPointer(content); err != nil {
		return err
	}
	head := make([]byte, 8)
	_, _ = content.ReadAt(head, 0) // A shorter file is no package.
	i := slices.IndexFunc(packageRepositories, func(r packageRepository) bool {
		return strings.HasPrefix(string(head), r.magic)
	})
	if i < 0 {
		return errors.New("it is neither a .deb nor an .rpm; carry any other file under files")
	}
	family := packageRepositories[i]
	if len(file.Keys) > 0 && !family.carriesKeys {
		return errors.New("apt checks no signature of a .deb; remove its `key`")
	}
	file.Blob, err = local.Describe(content)
	if err != nil {
		return err
	}
	broken := func(err error) error {
		if err == nil || ctx.Err() != nil {
			return err
		}
		return fmt.Errorf("it is cut or damaged (%w); copy or build it again", err)
	}
	if err := family.readFile(ctx, file, content); err != nil {
		return broken(err)
	}
	found, err := local.SearchOnce(m.client.Cache, file.Digest, func(found secret.Installed) error {
		return broken(family.searchFile(ctx, content, found))
	})
	if err != nil {
		return err
	}
	return m.screen.Installed(localtree.Subject("package/"+file.Name), found)
}

// wantedFiles returns the files that are still asked for, as the spec's exclude may have dropped some.
func (p Packages) wantedFiles() []*PackageFile {
	return slices.DeleteFunc(slices.Clone(p.Files), func(file *PackageFile) bool {
		return !slices.ContainsFunc(p.Needs, func(need manifests.Need) bool { return need.Ref == file.Request() })
	})
}

// staleness says why a frozen lock does not answer a set.
func (m *Mirror) staleness(s set) string {
	locked := inSets(m.options.Earlier.Artifacts, s.name)
	for _, file := range s.files {
		isChanged := func(a manifests.Artifact) bool { return a.Local && a.Name == file.Name && a.Blob != file.Blob }
		if slices.ContainsFunc(locked, isChanged) {
			return changedLocally(file.Path, file.Name)
		}
	}
	return "the lock was made for another list"
}
