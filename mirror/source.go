package mirror

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/archive"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/ref"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/tree"
)

const officialSource = "https://github.com/kubernetes-sigs/kubespray"

var (
	remoteSource  = regexp.MustCompile(`^([a-z+]+://|[\w.-]+@[\w.-]+:)`)
	archiveSource = regexp.MustCompile(`^https?://.*(\.tar|\.tar\.gz|\.tgz)(\?.*)?$`)
	// A release tag or a whole commit does not move, so the cache may answer for it.
	fixedVersion = regexp.MustCompile(`^(v\d+\.\d+\.\d+|[0-9a-f]{40})$`)
)

// ErrOffline says that a Mirror that may not fetch needs something that the cache lacks.
var ErrOffline = errors.New("not in the cache")

// sourceURL returns where kubespray comes from, or "" if that is a local directory or tarball.
func (m *Mirror) sourceURL() string {
	k := m.spec.Kubespray
	switch {
	case k.Source == "":
		return officialSource + "/archive/" + k.Version + ".tar.gz"
	case remoteSource.MatchString(k.Source):
		return k.Source
	}
	return ""
}

// SourceNeed is kubespray's own line in the plan.
func (m *Mirror) SourceNeed() manifests.Need {
	need := manifests.Need{Kind: manifests.KindSource, Ref: "kubespray", Origin: manifests.OriginController, Why: "kubespray itself"}
	if url := m.sourceURL(); url != "" {
		need.Ref = ref.WithoutCredentials(url)
	}
	return need
}

// Source pins kubespray by its content, and returns the tree exactly as a site will unpack it.
// A remote source that the earlier lock pins must still have that content.
func (m *Mirror) Source(ctx context.Context) (manifests.Artifact, fs.FS, error) {
	source, err := m.pinSource(ctx)
	if err != nil {
		return source, nil, fmt.Errorf("kubespray: %w", err)
	}
	cache := m.client.Cache
	dir := filepath.Join(cache.Dir(), "trees", strings.TrimPrefix(source.Digest, "sha256:"))
	err = archive.ExtractOnce(dir, func(use func(io.Reader) error) error { return cache.Read(source.Blob, use) })
	return source, os.DirFS(dir), err
}

func (m *Mirror) pinSource(ctx context.Context) (source manifests.Artifact, err error) {
	source = manifests.Artifact{Need: m.SourceNeed(), Version: m.spec.Kubespray.Version}
	if m.sourceURL() == "" {
		source.Blob, err = m.packLocalSource()
		return source, err
	}
	cache, key := m.client.Cache, "source "+source.Ref+" "+source.Version
	locked, isLocked := m.earlier(source.Need)
	if isLocked = isLocked && locked.Version == source.Version; isLocked && cache.Has(locked.Blob) {
		return locked, nil
	}
	isArchive := archiveSource.MatchString(source.Ref)
	if blob, ok := cache.Recall(key); ok && !isLocked && (m.options.Offline || isArchive && fixedVersion.MatchString(source.Version)) {
		source.Blob = blob
		return source, nil
	}
	switch {
	case m.options.Offline:
		return source, ErrOffline
	case isArchive:
		source.Blob, err = tree.FromURL(ctx, m.client, m.sourceURL(), m.belongsInSource)
	case isLocked:
		source.Blob, source.Commit, err = tree.FromGit(ctx, m.client, m.sourceURL(), locked.Commit, m.belongsInSource)
	default:
		source.Blob, source.Commit, err = tree.FromGit(ctx, m.client, m.sourceURL(), source.Version, m.belongsInSource)
	}
	switch {
	case errors.Is(err, fetch.ErrNotFound):
		return source, fmt.Errorf("%w; check kubespray.version", err)
	case err != nil:
		return source, err
	case isLocked && source.Blob != locked.Blob:
		return source, fault.Mismatch.Errorf("the files of %s changed: the lock has %s, upstream now %s; if you trust them, remove the source from %s",
			source.Ref, locked.Digest, source.Digest, manifests.LockFile)
	}
	return source, cache.Remember(key, source.Blob)
}

func (m *Mirror) packLocalSource() (manifests.Blob, error) {
	source, err := os.Open(m.spec.Path(m.spec.Kubespray.Source))
	if err != nil {
		return manifests.Blob{}, fault.Usage.Wrap(err)
	}
	defer source.Close()
	if info, err := source.Stat(); err == nil && info.IsDir() {
		return tree.FromDir(m.client.Cache, source.Name(), m.belongsInSource)
	}
	blob, err := tree.FromArchive(m.client.Cache, source, m.belongsInSource)
	if err != nil {
		return blob, fmt.Errorf("%s: %w", source.Name(), err)
	}
	return blob, nil
}

// People work inside their kubespray checkout, so it collects things that must not travel.
var (
	strayAtTop    = []string{"inventory", ".*", "spraycan*", "*.tar", "*.tar.*", "*.tgz", "*.log"}
	strayAnywhere = []string{"credentials", "*.creds", "*.tfstate", "*.tfstate.*", ".terraform", ".netrc", "__pycache__", "*.retry", ".DS_Store", "._*"}
	privateKey    = regexp.MustCompile(`^\s*-----BEGIN [A-Z ]*PRIVATE KEY`)
)

func (m *Mirror) belongsInSource(source fs.FS, name string, entry fs.DirEntry) bool {
	matches := func(patterns []string, name string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, _ := path.Match(pattern, name)
			return matched
		})
	}
	if matches(strayAtTop, name) || matches(strayAnywhere, entry.Name()) || m.isOwn(entry) {
		return false
	}
	if entry.IsDir() {
		_, notVirtualenv := fs.Stat(source, path.Join(name, "pyvenv.cfg"))
		return notVirtualenv != nil
	}
	head := make([]byte, 64)
	if entry.Type().IsRegular() {
		if file, err := source.Open(name); err == nil {
			_, _ = file.Read(head) // packing reports a file that cannot be read
			file.Close()
		}
	}
	if privateKey.Match(head) {
		m.client.Log.Warnf("%s in kubespray's tree is a private key, and is left out", name)
		return false
	}
	return !bytes.HasPrefix(head, []byte("bundle.json\x00"))
}

// isOwn reports whether entry is the spec, the cache, or one of the inventories.
func (m *Mirror) isOwn(entry fs.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && slices.ContainsFunc(m.ownFiles(), func(own fs.FileInfo) bool { return os.SameFile(info, own) })
}

func statOwnFiles(spec *manifests.Spec, cache string) (files []fs.FileInfo) {
	paths := []string{spec.File, spec.Path(manifests.LockFile), cache}
	for _, inventory := range spec.Inventories {
		inventory = spec.Path(inventory)
		paths = append(paths, inventory)
		if info, err := os.Stat(inventory); err == nil && !info.IsDir() {
			paths = append(paths, filepath.Join(filepath.Dir(inventory), "group_vars"), filepath.Join(filepath.Dir(inventory), "host_vars"))
		}
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			files = append(files, info)
		}
	}
	return files
}
