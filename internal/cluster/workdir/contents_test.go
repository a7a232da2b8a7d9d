package workdir

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/overrides"
)

func TestSpraycansPatchesAreItsOwnAndOtherChangesAreNot(t *testing.T) {
	var source bytes.Buffer
	packed := tar.NewWriter(&source)
	for _, header := range []*tar.Header{
		{Name: "cluster.yml", Typeflag: tar.TypeReg},
		{Name: "roles/a/tasks/main.yml", Typeflag: tar.TypeReg},
		{Name: "library/kube.py", Typeflag: tar.TypeSymlink, Linkname: "../cluster.yml"},
	} {
		require.NoError(t, packed.WriteHeader(header))
	}
	require.NoError(t, packed.Close())
	blobs := store.New(t.TempDir())
	blob, err := blobs.Put(&source)
	require.NoError(t, err)
	artifact := manifests.Artifact{Need: manifests.Need{Kind: manifests.KindSource}, Blob: blob}
	lock := &manifests.Lock{Artifacts: []manifests.Artifact{artifact}}
	k := &Kit{bundle: &bundle.Manifest{Lock: lock}, blobs: blobs, Result: &overrides.Result{
		Vars:    []byte("# Made by spraycan\n"),
		Patched: map[string][]byte{"roles/a/tasks/main.yml": []byte("patched")},
	}}
	dir := t.TempDir()
	root, err := os.OpenRoot(dir)
	require.NoError(t, err)
	defer root.Close()
	inspect := func() Contents {
		contents, err := Inspect(root, k.bundle, blobs)
		require.NoError(t, err)
		return contents
	}

	files, err := k.Write(dir)
	require.NoError(t, err)
	assert.Empty(t, inspect().Users())

	task := filepath.Join(files.Tree, "roles/a/tasks/main.yml")
	require.NoError(t, os.WriteFile(task, []byte("changed"), 0o644))
	assert.Len(t, inspect().Changed, 1)

	require.NoError(t, os.Remove(task))
	_, err = k.Write(dir)
	require.NoError(t, err)
	restored, err := os.ReadFile(task)
	require.NoError(t, err)
	assert.Equal(t, "patched", string(restored))
	assert.Empty(t, inspect().Users())
}
