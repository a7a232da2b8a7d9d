package site

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/site/ca"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/bundletest"
)

const toolURL = "https://example.org/tool"

func release(t *testing.T, sequence int, content string) *bundletest.Bundle {
	return bundletest.New(t, bundletest.Spec{
		Sequence: sequence, Files: map[string]string{toolURL: content, toolURL + ".txt": strings.Repeat(content, 5000)},
		Images: []bundletest.Image{{Ref: "nginx:1", Content: content}},
	})
}

func optionsFor(b *bundletest.Bundle) InstallOptions {
	return InstallOptions{Pub: b.Pub, Addresses: []string{"127.0.0.1:8443"}}
}

func install(t *testing.T, dir string, b *bundletest.Bundle) *Site {
	t.Helper()
	s, err := Install(t.Context(), dir, b.Reader(), optionsFor(b))
	require.NoError(t, err)
	return s
}

// contentOf has the mode and digest of everything below dir.
func contentOf(t *testing.T, dir string) map[string]string {
	content := map[string]string{}
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		require.NoError(t, err)
		data, _ := os.ReadFile(path)
		content[path] = fmt.Sprint(info.Mode(), store.Describe(data))
		return nil
	}))
	return content
}

// spoiled returns the bundle with each of its blocks' kinds of damage, by name.
func spoiled(t *testing.T, b *bundletest.Bundle) map[string][]byte {
	cases := map[string][]byte{}
	flip := func(at int) []byte {
		data := slices.Clone(b.Bytes)
		data[at] ^= 1
		return data
	}
	in := b.Reader()
	for archive := tar.NewReader(in); ; {
		header, err := archive.Next()
		if err != nil {
			require.ErrorIs(t, err, io.EOF)
			break
		}
		start := len(b.Bytes) - in.Len()
		cases["a bit of "+header.Name] = flip(start + int(header.Size)/2)
		cases["a bit of the header of "+header.Name] = flip(start - 400)
		cases["a cut in "+header.Name] = b.Bytes[:start+int(header.Size)/2]
	}
	body := b.Bytes[:len(b.Bytes)-1024]
	longer := bytes.NewBuffer(slices.Clone(body))
	writer := tar.NewWriter(longer)
	require.NoError(t, writer.WriteHeader(&tar.Header{Name: "../unlisted"}))
	require.NoError(t, writer.Close())
	cases["an unlisted entry"], cases["no end"], cases["nothing"] = longer.Bytes(), body, nil
	cases["another key"] = bundletest.New(t, bundletest.Spec{Sequence: 2, Key: bundletest.OtherKey(t)}).Bytes
	return cases
}

func TestARefusedBundleLeavesTheSiteAsItWas(t *testing.T) {
	parent, next := t.TempDir(), release(t, 2, "two")
	install(t, filepath.Join(parent, "site"), release(t, 1, "one"))
	require.NoError(t, os.Mkdir(filepath.Join(parent, "empty"), 0o755))
	before, cases := contentOf(t, parent), spoiled(t, next)
	require.Greater(t, len(cases), 30)
	for name, data := range cases {
		for _, dir := range []string{"site", "empty", "new/site"} {
			_, err := Install(t.Context(), filepath.Join(parent, dir), bytes.NewReader(data), InstallOptions{Pub: next.Pub, Addresses: []string{"other:1"}})
			require.ErrorIs(t, err, fault.Mismatch, "%s, into %s", name, dir)
			require.Equal(t, before, contentOf(t, parent), "%s, into %s", name, dir)
		}
	}
}

type onRead func()

func (f onRead) Read([]byte) (int, error) { f(); return 0, io.EOF }

// midway calls f when all of the bundle but its end has been read.
func midway(b *bundletest.Bundle, f func()) io.Reader {
	cut := len(b.Bytes) - 2048
	return io.MultiReader(bytes.NewReader(b.Bytes[:cut]), onRead(f), bytes.NewReader(b.Bytes[cut:]))
}

func TestInstallStreamsToTheSitesOwnDiskAndHoldsTheLock(t *testing.T) {
	dir, b := t.TempDir(), release(t, 1, "one")
	t.Setenv("TMPDIR", filepath.Join(dir, "absent"))
	var staged []string
	var rival error
	_, err := Install(t.Context(), dir, midway(b, func() {
		staged, _ = filepath.Glob(filepath.Join(dir, stagingDir, "blobs/sha256/*"))
		_, rival = Install(t.Context(), dir, b.Reader(), optionsFor(b))
	}), optionsFor(b))
	require.NoError(t, err)
	assert.NotEmpty(t, staged)
	assert.ErrorContains(t, rival, "another spraycan command")
	assert.NoDirExists(t, filepath.Join(dir, stagingDir))
}

func TestAnInterruptedInstallChangesNothing(t *testing.T) {
	dir, b := t.TempDir(), release(t, 1, "one")
	before := contentOf(t, dir)
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Install(ctx, dir, midway(b, cancel), optionsFor(b))
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, before, contentOf(t, dir))
}

func TestAKilledFirstInstallPinsNoKey(t *testing.T) {
	dir, b := t.TempDir(), release(t, 1, "one")
	install(t, dir, bundletest.New(t, bundletest.Spec{Key: bundletest.OtherKey(t)}))
	require.NoError(t, os.Remove(filepath.Join(dir, stateFile)))
	leftover, err := store.New(filepath.Join(dir, stagingDir)).PutBytes([]byte("unverified"))
	require.NoError(t, err)

	s := install(t, dir, b)
	keys, err := s.trusted().Keys()
	require.NoError(t, err)
	require.Len(t, keys, 1)
	assert.True(t, keys[0].Equal(b.Signer))
	assert.False(t, s.Store().Has(leftover))
}

func TestSequenceRulesAndFind(t *testing.T) {
	dir, older := t.TempDir(), release(t, 1, "one")
	install(t, dir, release(t, 2, "two"))
	_, err := Install(t.Context(), dir, release(t, 2, "forked").Reader(), InstallOptions{AllowOlder: true})
	require.ErrorContains(t, err, "has prod/2 already, with another lock")
	_, err = Install(t.Context(), dir, older.Reader(), InstallOptions{})
	require.ErrorContains(t, err, "--allow-older")

	var log bytes.Buffer
	_, err = Install(t.Context(), dir, older.Reader(), InstallOptions{AllowOlder: true, Log: ui.NewLog(&log)})
	require.NoError(t, err)
	assert.Contains(t, log.String(), "example.org/tool differs from that of prod/2")
	assert.Contains(t, log.String(), "docker.io/library/nginx:1 differs from that of prod/2")

	s := install(t, dir, older)
	for name, id := range map[string]string{"": "prod/1", "prod": "prod/2", "prod/1": "prod/1"} {
		b, err := s.Find(name)
		require.NoError(t, err)
		assert.Equal(t, id, b.ID())
	}
	_, err = s.Find("prd")
	assert.ErrorIs(t, err, fault.Missing)
	assert.ErrorContains(t, err, `did you mean "prod"`)
}

func TestInstallingAgainRepairs(t *testing.T) {
	dir, b := t.TempDir(), release(t, 1, "one")
	s := install(t, dir, b)
	whole := contentOf(t, filepath.Join(dir, "blobs"))
	files, _ := filepath.Glob(filepath.Join(dir, "blobs/sha256/*"))
	for _, file := range append(files, s.Binary()) {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		data[0] ^= 1
		require.NoError(t, os.WriteFile(file, data, 0))
	}
	require.NoError(t, os.Remove(files[0]))
	_, err := s.Bundles()
	require.ErrorContains(t, err, "install it again")

	s = install(t, dir, b)
	assert.Equal(t, whole, contentOf(t, filepath.Join(dir, "blobs")))
	installer, _ := b.Manifest.Installer()
	assert.True(t, fileMatches(s.Binary(), installer))
}

func TestOnlyANewerBinaryReplacesTheServices(t *testing.T) {
	dir := t.TempDir()
	for i, step := range []struct{ brings, arch, want string }{
		{"v0.9.0", "", "v0.9.0"}, {"v0.10.0", "", "v0.10.0"}, {"v0.9.5", "", "v0.10.0"}, {"v1.0.0", "mips", "v0.10.0"},
	} {
		s := install(t, dir, bundletest.New(t, bundletest.Spec{
			Sequence: i + 1, Spraycan: step.brings, Installer: step.brings,
			Edit: func(lock *manifests.Lock, _ func([]byte) manifests.Blob) {
				lock.Site.Arch = step.arch
				lock.Waive = []manifests.Waiver{{Gap: "site-arch:" + runtime.GOARCH, Reason: "it only serves"}}
			},
		}))
		assert.True(t, fileMatches(s.Binary(), store.Describe([]byte(step.want))), step)
	}
}

func TestAnIncompleteOrOversizedBundleIsRefusedBeforeItIsRead(t *testing.T) {
	s, m := &Site{dir: t.TempDir()}, release(t, 1, "one").Manifest
	m.Entries = slices.DeleteFunc(m.Entries, func(e bundle.Entry) bool { return e.Blob == store.Describe([]byte("one")) })
	m.Paths["huge"] = manifests.Blob{Digest: store.Describe(nil).Digest, Size: 1 << 60}
	_, err := s.stage(t.Context(), &bundle.Reader{Manifest: m}, InstallOptions{})
	assert.Equal(t, 4, fault.ExitCode(err))
	assert.ErrorContains(t, err, toolURL+" is incomplete")
	assert.ErrorContains(t, err, "needs 1.0 EiB")
	assert.NoDirExists(t, s.path(stagingDir))
}

func TestASiteIsNeverMadeAmongOtherFiles(t *testing.T) {
	b := release(t, 1, "one")
	for name, message := range map[string]string{"notes.txt": "is not empty", stateFile: "is not a site"} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(`{"format": 1}`), 0o644))
		before := contentOf(t, dir)
		_, err := Install(t.Context(), dir, b.Reader(), optionsFor(b))
		assert.ErrorContains(t, err, message)
		assert.Equal(t, before, contentOf(t, dir))
	}
}

func TestANewerSiteFormatIsRefusedByName(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, stateFile), []byte(`{"kind": "spraycan-site", "format": 2, "bundles": 7}`), 0o644))
	_, err := Open(dir)
	assert.ErrorContains(t, err, "has site format 2")
}

func TestModesDoNotDependOnTheUmask(t *testing.T) {
	dir, b := filepath.Join(t.TempDir(), "a", "site"), release(t, 1, "one")
	defer syscall.Umask(syscall.Umask(0o077))
	install(t, dir, b)
	for name, mode := range map[string]fs.FileMode{
		"..": 0o755, ".": 0o755, "blobs": 0o755, "blobs/sha256": 0o755, trustDir: 0o755, binaryFile: 0o755,
		stateFile: 0o644, ca.CAFile: 0o644, ca.KeyFile: 0o600, tlsDir: 0o700, environmentsDir: 0o700,
	} {
		info, err := os.Stat(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.Equal(t, mode, info.Mode().Perm(), name)
	}
}

func TestANumberStaysTakenWhenItsManifestIsLost(t *testing.T) {
	dir, installed := t.TempDir(), release(t, 2, "two")
	s := install(t, dir, installed)
	require.NoError(t, store.New(dir).Remove(s.state.Bundles[0].Manifest.Digest))
	_, err := Install(t.Context(), dir, release(t, 2, "forked").Reader(), InstallOptions{})
	require.ErrorContains(t, err, "has prod/2 already, with another lock")
	install(t, dir, installed)
}
