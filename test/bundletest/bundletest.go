// Package bundletest makes small signed bundles in the test's own process, with no upstream.
package bundletest

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/manifests"
)

// Keys are slow to make, so each test process makes them once.
var (
	usualKey = sync.OnceValues(bundle.GenerateKey)
	otherKey = sync.OnceValues(bundle.GenerateKey)
)

// Key returns the key that signs a bundle unless its Spec names another.
func Key(t testing.TB) *bundle.Key {
	t.Helper()
	key, err := usualKey()
	require.NoError(t, err)
	return key
}

// OtherKey returns a second key.
func OtherKey(t testing.TB) *bundle.Key {
	t.Helper()
	key, err := otherKey()
	require.NoError(t, err)
	return key
}

// Spec says what a bundle holds. Every field is optional.
type Spec struct {
	Name     string // "prod"
	Sequence int    // 1
	// Files maps upstream URLs to their content.
	Files  map[string]string
	Images []Image
	// Paths maps paths below /bundles/<name>/<sequence>/ to their content.
	Paths map[string]string
	// Source is kubespray's tree as a plain tar.
	Source []byte
	// Installer is the content of the spraycan binary, and Spraycan its version.
	Installer, Spraycan string
	Key                 *bundle.Key
	// Since makes the bundle a delta on another, with patches where they pay.
	Since *Bundle
	// Edit changes the lock before it is packed. put adds a blob for it to name.
	Edit func(lock *manifests.Lock, put func(content []byte) manifests.Blob)
}

// Bundle is a finished bundle.
type Bundle struct {
	Path     string // the tarball
	Pub      string // the file of the public key
	Bytes    []byte
	Manifest *bundle.Manifest
	Signer   bundle.PublicKey

	cache *store.Store
}

// Reader returns the tarball as a stream.
func (b *Bundle) Reader() *bytes.Reader { return bytes.NewReader(b.Bytes) }

// New packs and signs a bundle in a temporary directory.
func New(t testing.TB, spec Spec) *Bundle {
	t.Helper()
	spec.fillDefaults(t)
	dir := t.TempDir()
	cache := store.New(filepath.Join(dir, "cache"))
	put := func(content []byte) manifests.Blob {
		blob, err := cache.PutBytes(content)
		require.NoError(t, err)
		return blob
	}
	contents := bundle.Contents{
		Lock: spec.lock(t, put), Paths: map[string]manifests.Blob{},
		Installer: put([]byte(spec.Installer)), Spraycan: spec.Spraycan, Cache: cache.Dir(),
	}
	contents.Lock.Installer = contents.Installer.Digest
	for path, content := range spec.Paths {
		contents.Paths[path] = put([]byte(content))
	}
	if spec.Since != nil {
		contents.Since = spec.Since.Manifest.Holdings()
		contents.Patches = map[manifests.Blob][]manifests.Blob{}
		pair := func(blob, old manifests.Blob) {
			content, err := spec.Since.cache.ReadAll(old)
			require.NoError(t, err)
			contents.Patches[blob] = append(contents.Patches[blob], put(content))
		}
		next := &bundle.Manifest{Lock: contents.Lock, Tables: bundle.Tables{Paths: contents.Paths}}
		for blob, files := range contents.Since.Predecessors(next) {
			for _, old := range files {
				pair(blob, old.Blob)
			}
		}
		if old, ok := spec.Since.cache.Stat(contents.Since.Installer); ok && contents.Since.CanPatchInstaller() {
			pair(contents.Installer, old)
		}
	}
	var out bytes.Buffer
	manifest, err := bundle.Write(t.Context(), &out, contents, spec.Key)
	require.NoError(t, err)

	b := &Bundle{
		Path: filepath.Join(dir, spec.Name+".tar"), Pub: filepath.Join(dir, "spraycan.pub"),
		Bytes: out.Bytes(), Manifest: manifest, Signer: spec.Key.Public(), cache: cache,
	}
	require.NoError(t, os.WriteFile(b.Path, b.Bytes, 0o644))
	require.NoError(t, os.WriteFile(b.Pub, b.Signer.Marshal(), 0o644))
	return b
}

// Noise returns bytes that do not compress, and that follow from seed.
func Noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

func (s *Spec) fillDefaults(t testing.TB) {
	if s.Name == "" {
		s.Name = "prod"
	}
	if s.Spraycan == "" {
		s.Spraycan = versions.Spraycan
	}
	if s.Installer == "" {
		s.Installer = "#!/bin/sh\necho spraycan " + s.Spraycan + "\n"
	}
	if s.Key == nil {
		s.Key = Key(t)
	}
	s.Sequence = max(s.Sequence, 1)
}

func (s *Spec) lock(t testing.TB, put func([]byte) manifests.Blob) *manifests.Lock {
	lock := &manifests.Lock{Format: manifests.LockFormat, Name: s.Name, Sequence: s.Sequence, Site: manifests.Site{Arch: runtime.GOARCH}}
	for url, content := range s.Files {
		lock.Artifacts = append(lock.Artifacts, manifests.Artifact{Need: extra(manifests.KindFile, url), Blob: put([]byte(content))})
	}
	for _, image := range s.Images {
		lock.Artifacts = append(lock.Artifacts, image.artifact(t, put))
	}
	if s.Source != nil {
		lock.Kubespray = "v2.31.0"
		lock.Artifacts = append(lock.Artifacts, manifests.Artifact{Need: extra(manifests.KindSource, "kubespray"), Blob: put(s.Source)})
	}
	slices.SortFunc(lock.Artifacts, func(a, b manifests.Artifact) int { return a.Compare(b.Need) })
	if s.Edit != nil {
		s.Edit(lock, put)
	}
	return lock
}

func extra(kind manifests.Kind, ref string) manifests.Need {
	return manifests.Need{Kind: kind, Ref: ref, Origin: manifests.OriginExtra, Why: "a test asks for it"}
}
