package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/secret/localtree"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/tree"
)

const (
	sourceSubject localtree.Subject = "kubespray"
	// osServices is the one playbook under contrib that is run against a cluster's own inventory.
	osServices = "contrib/os-services"
)

var sourceRules = localtree.Rules{
	Uses:     isUsedInSource,
	OnDemand: func(top string) bool { return matchesAny(besideDeployment, top) },
	Needs:    func(name string) bool { return matchesAny(runByAnsible, name) || matchesAny(alsoUsed, name) },
}

// isUsedInSource accepts what a deployment uses of a tree on this machine.
func isUsedInSource(source fs.FS, name string, entry fs.DirEntry) bool {
	switch {
	case localtree.IsStrayName(entry.Name()) || entry.IsDir() && entry.Name() == "molecule":
		return false
	case name == "contrib":
		_, err := fs.Stat(source, osServices)
		return err == nil
	case path.Dir(name) == "contrib":
		return name == osServices
	}
	return path.Dir(name) != "." || isUsedAtTop(source, name)
}

// isBesideDeployment reports whether a file is in a release, but need not be in a tree from this machine.
func isBesideDeployment(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return matchesAny(besideDeployment, top) || strings.Contains(name, "/molecule/")
}

// sourceDir returns kubespray's directory if the tree is read there as it is, and else "".
func (m *Mirror) sourceDir() string {
	k := m.spec.Kubespray
	info, err := os.Stat(m.spec.Path(k.Source))
	if m.sourceURL() != "" || len(k.Patches) > 0 || err != nil || !info.IsDir() {
		return ""
	}
	return m.spec.Path(k.Source)
}

// SourceInPlace returns kubespray's tree where it lies, which is quicker than [Mirror.Source], and
// reports the same gaps. It returns nil unless the source is a directory with no patches.
func (m *Mirror) SourceInPlace() (fs.FS, error) {
	dir := m.sourceDir()
	if dir == "" {
		return nil, nil
	}
	_, err := m.sourceFilter(dir, false)
	return os.DirFS(dir), err
}

func (m *Mirror) packLocalSource() (blob manifests.Blob, err error) {
	source, err := os.Open(m.spec.Path(m.spec.Kubespray.Source))
	if err != nil {
		return blob, fault.Usage.Wrap(err)
	}
	defer source.Close()
	pack := func(dir string) error {
		keep, err := m.sourceFilter(dir, dir != source.Name())
		if err == nil {
			blob, err = tree.FromDir(m.client.Cache, dir, keep)
		}
		return err
	}
	if info, statErr := source.Stat(); statErr == nil && info.IsDir() {
		err = pack(source.Name())
	} else {
		err = tree.InArchive(m.client.Cache, source, pack)
	}
	if err != nil {
		return blob, fmt.Errorf("%s: %w", source.Name(), err)
	}
	return blob, nil
}

// packLocalCommit packs what travels of a revision of a repository on this machine, as of a directory.
// The cache stands in for the repository if it has the locked tree.
func (m *Mirror) packLocalCommit(ctx context.Context, revision string, locked manifests.Artifact) (tree.Commit, error) {
	cache := m.client.Cache
	if revision != locked.Commit || !cache.Has(locked.Blob) {
		choose := func(dir string) (fileio.TarFilter, error) { return m.sourceFilter(dir, false) }
		commit, err := tree.FromGit(ctx, m.client, m.sourceURL(), revision, choose)
		if errors.Is(err, fetch.ErrNotFound) {
			err = fmt.Errorf("%w; check kubespray.version", err)
		}
		return commit, err
	}
	commit := tree.Commit{ID: locked.Commit}
	pack := func(dir string) error {
		keep, err := m.sourceFilter(dir, true)
		if err == nil {
			commit.Blob, err = tree.FromDir(cache, dir, keep)
		}
		return err
	}
	err := cache.Read(locked.Blob, func(r io.Reader) error { return tree.Unpacked(cache, r, pack) })
	return commit, err
}

func (m *Mirror) sourceFilter(dir string, unpacked bool) (fileio.TarFilter, error) {
	local := localtree.Tree{Dir: dir, Unpacked: unpacked, Subject: sourceSubject, Rules: sourceRules}
	// v0.1.0 took as much from a local tree as from a release.
	if locked, isLocked := m.earlier(m.SourceNeed()); isLocked {
		whole := m.screen.Own().Without(m.belongsInRelease)
		sum := store.NewDigester()
		err := fileio.PackTar(sum, os.DirFS(dir), whole)
		if err == nil && sum.Blob() == unpatched(locked).Blob {
			local.Pinned = whole
		}
	}
	keep, _, err := m.screen.Filter(local)
	return keep, err
}
