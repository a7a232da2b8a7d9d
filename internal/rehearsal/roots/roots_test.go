//go:build linux

package roots

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/upstream"
)

// These tests have a stand-in for the recipe's run. The real one is in test/e2e, with the rehearsal that boots it.

const debian12 = "NAME=\"Debian GNU/Linux\"\nVERSION_ID=\"12\"\nID=debian\n"

type fixture struct {
	*testing.T
	cache    Cache
	prepared atomic.Int32
	server   *httptest.Server
	// intercept, if set, answers in place of the registry when it returns true.
	intercept func(http.ResponseWriter, *http.Request) bool
}

func newFixture(t *testing.T) *fixture {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	f := &fixture{T: t, cache: Cache{Dir: filepath.Join(t.TempDir(), "roots")}}
	f.cache.prepare = func(_ context.Context, _ string, base io.Reader, _ string, _ []string, result, _ io.Writer) error {
		f.prepared.Add(1)
		_, err := io.Copy(result, base)
		return err
	}
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	f.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f.intercept == nil || !f.intercept(w, r) {
			images.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(f.server.Close)
	return f
}

func (f *fixture) tar(files map[string]string) []byte {
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		require.NoError(f, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(files[name]))}))
		_, err := io.WriteString(archive, files[name])
		require.NoError(f, err)
	}
	require.NoError(f, archive.Close())
	return data.Bytes()
}

// image returns a Debian 12 whose second layer adds /mark and removes /gone.
func (f *fixture) image(mark, arch string) v1.Image {
	image := mutate.MediaType(empty.Image, types.OCIManifestSchema1)
	image, err := mutate.ConfigFile(mutate.ConfigMediaType(image, types.OCIConfigJSON),
		&v1.ConfigFile{OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"}})
	require.NoError(f, err)
	for _, files := range []map[string]string{
		{"usr/lib/os-release": debian12, "gone": "old"},
		{"mark": mark, ".wh.gone": ""},
	} {
		image, err = mutate.AppendLayers(image, static.NewLayer(f.tar(files), types.OCIUncompressedLayer))
		require.NoError(f, err)
	}
	return image
}

func (f *fixture) reference(tag string) string {
	return strings.TrimPrefix(f.server.URL, "http://") + "/debian:" + tag
}

// push publishes an index with an image for each architecture, whose mark is the text and the architecture.
func (f *fixture) push(tag, mark string, arches ...string) string {
	var index v1.ImageIndex = empty.Index
	for _, arch := range arches {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add:        f.image(mark+" "+arch, arch),
			Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}},
		})
	}
	reference, err := name.ParseReference(f.reference(tag))
	require.NoError(f, err)
	require.NoError(f, remote.WriteIndex(reference, index))
	return f.reference(tag)
}

func (f *fixture) file(name string, content []byte) string {
	path := filepath.Join(f.TempDir(), name)
	require.NoError(f, os.WriteFile(path, content, 0o644))
	return path
}

func (f *fixture) get(image string) Root {
	f.Helper()
	root, err := f.cache.Get(f.Context(), "debian-12", image, io.Discard)
	require.NoError(f, err)
	return root
}

func (f *fixture) files(root Root) map[string]string {
	data, err := os.ReadFile(root.Path)
	require.NoError(f, err)
	files := map[string]string{}
	entries := tar.NewReader(bytes.NewReader(data))
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		require.NoError(f, err)
		content, err := io.ReadAll(entries)
		require.NoError(f, err)
		files[filepath.Clean(header.Name)] = string(content)
	}
}

// contents lists the cache, but for its locks.
func (f *fixture) contents() []string {
	paths, err := filepath.Glob(filepath.Join(f.cache.Dir, "*"))
	require.NoError(f, err)
	return slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, ".lock") })
}

func (f *fixture) age(root Root, by time.Duration) {
	require.NoError(f, os.Chtimes(root.Path, time.Now().Add(-by), time.Now().Add(-by)))
}

func TestARootIsMadeOnceForEachDigest(t *testing.T) {
	f := newFixture(t)
	image := f.push("12", "first", "s390x", runtime.GOARCH)
	first := f.get(image)
	assert.False(t, first.Cached)
	assert.Equal(t, "first "+runtime.GOARCH, f.files(first)["mark"])
	assert.NotContains(t, f.files(first), "gone")

	for _, same := range []string{image, f.push("bookworm", "first", runtime.GOARCH)} {
		again := f.get(same)
		assert.Equal(t, Root{Path: first.Path, Image: same, Digest: first.Digest, Cached: true}, again)
	}
	assert.EqualValues(t, 1, f.prepared.Load())

	moved := f.get(f.push("12", "second", runtime.GOARCH))
	assert.Equal(t, "second "+runtime.GOARCH, f.files(moved)["mark"])
	assert.FileExists(t, first.Path, "another run may be using it")
}

func TestAnotherRecipeMakesAnotherRoot(t *testing.T) {
	f := newFixture(t)
	image := f.push("12", "first", runtime.GOARCH)
	old := f.get(image)
	defer func(original string) { script = original }(script)
	script += "true\n"
	assert.NotEqual(t, old.Path, f.get(image).Path)
	assert.EqualValues(t, 2, f.prepared.Load())
}

func TestACachedRootNeedsNoRegistry(t *testing.T) {
	f := newFixture(t)
	image := f.push("12", "first", runtime.GOARCH)
	first := f.get(image)
	f.server.Close()

	offline := f.get(image)
	assert.Equal(t, first.Path, offline.Path)
	assert.ErrorContains(t, offline.Offline, "cannot pull from 127.0.0.1")

	_, err := f.cache.Get(t.Context(), "debian-12", f.reference("other"), io.Discard)
	assert.ErrorContains(t, err, "give --image a copy in your own registry or in a file")
}

func TestTheLoginOfDockerIsUsed(t *testing.T) {
	f := newFixture(t)
	image := f.push("12", "first", runtime.GOARCH)
	f.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		if _, password, _ := r.BasicAuth(); password == "hunter2" {
			return false
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
		return true
	}
	_, err := f.cache.Get(t.Context(), "debian-12", image, io.Discard)
	assert.ErrorContains(t, err, "answered 401 Unauthorized; check the name, and run `docker login 127.0.0.1:")

	login := base64.StdEncoding.EncodeToString([]byte("me:hunter2"))
	config := fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, f.server.Listener.Addr(), login)
	t.Setenv("DOCKER_CONFIG", filepath.Dir(f.file("config.json", []byte(config))))
	assert.Contains(t, f.files(f.get(image)), "mark")
}

func TestFilesAsSkopeoAndTarWriteThem(t *testing.T) {
	skopeo := need.Tool(t, "skopeo")
	f := newFixture(t)
	image := f.push("12", "saved", runtime.GOARCH)
	root := f.tar(map[string]string{"./etc/os-release": debian12, "./mark": "saved " + runtime.GOARCH})
	paths := []string{f.file("root.tar", root), f.file("root.tar.gz", upstream.Gzip(root))}
	for _, format := range []string{"docker-archive", "oci-archive", "oci"} {
		path := filepath.Join(t.TempDir(), format)
		copying := exec.Command(skopeo, "--insecure-policy", "copy", "--src-tls-verify=false",
			"docker://"+image, format+":"+path)
		output, err := copying.CombinedOutput()
		require.NoError(t, err, "%s", output)
		paths = append(paths, path)
		if saved, err := os.ReadFile(path); err == nil {
			paths = append(paths, f.file(format+".tgz", upstream.Gzip(saved)))
		}
	}
	require.Len(t, paths, 7)
	for _, path := range paths {
		files := f.files(f.get(path))
		assert.Equal(t, "saved "+runtime.GOARCH, files["mark"], path)
		assert.NotContains(t, files, "gone", path)
		assert.True(t, f.get(path).Cached, path)
	}
}

func TestWhatIsNoRootOfTheNodesIsRefused(t *testing.T) {
	f := newFixture(t)
	whole := f.tar(map[string]string{"etc/os-release": debian12, "usr/bin/sh": "#"})
	release := func(content string) string {
		return f.file("root.tar", f.tar(map[string]string{"etc/os-release": content}))
	}
	single, err := name.ParseReference(f.reference("single"))
	require.NoError(t, err)
	require.NoError(t, remote.Write(single, f.image("", "s390x")))
	for _, c := range []struct{ image, want string }{
		{release("ID=ubuntu\nVERSION_ID=\"24.04\"\n"), "it is ubuntu-24.04, and the nodes are debian-12"},
		{release("ID=debian\nVERSION_ID=\"120\"\n"), "it is debian-120, and"},
		{f.file("a.tar", f.tar(map[string]string{"x/etc/os-release": debian12})), "has etc and usr at its top"},
		{f.file("cut.tar", whole[:1024]), "not a whole tar"},
		{f.file("disk.qcow2", bytes.Repeat([]byte("QFI"), 999)), "not a whole tar"},
		{f.file("empty.tar", nil), "not a whole tar"},
		{"absent.tar", "no such file"},
		{t.TempDir(), "give a tar of it"},
		{"Not An Image", "neither a file nor an image reference"},
		{f.push("index", "", "s390x"), "it has no image for linux/" + runtime.GOARCH},
		{single.String(), "it is for s390x"},
	} {
		_, err := f.cache.Get(t.Context(), "debian-12", c.image, io.Discard)
		assert.ErrorContains(t, err, c.want)
		assert.ErrorIs(t, err, fault.Usage, c.image)
	}
	_, err = f.cache.Get(t.Context(), "debian-12", f.reference("absent"), io.Discard)
	assert.ErrorContains(t, err, "it has no such image")
	assert.Zero(t, f.prepared.Load())
	assert.Empty(t, f.contents())
}

func TestAMajorVersionTakesItsMinorOnes(t *testing.T) {
	const rocky = "ID=\"rocky\"\nID_LIKE=\"rhel centos\"\nVERSION_ID=\"9.6\"\n"
	for os, fits := range map[string]bool{"rocky-9": true, "rocky-9.6": true, "rocky-9.4": false, "alma-9": false} {
		_, err := identify(rocky, platform.Lookup(os))
		assert.Equal(t, fits, err == nil, "%s: %v", os, err)
	}
}

func TestWithNoSystemTheImageSaysWhich(t *testing.T) {
	f := newFixture(t)
	f.cache.prepare = func(_ context.Context, _ string, _ io.Reader, _ string, env []string, _, _ io.Writer) error {
		assert.Contains(t, env, "PACKAGING=apt")
		return nil
	}
	image := f.push("12", "", runtime.GOARCH)
	_, err := f.cache.Get(t.Context(), "", image, io.Discard)
	require.NoError(t, err)
	f.server.Close()
	root, err := f.cache.Get(t.Context(), "", image, io.Discard)
	require.NoError(t, err)
	assert.True(t, root.Cached)

	_, err = f.cache.Get(t.Context(), "", "", io.Discard)
	assert.ErrorContains(t, err, "give one with --image")
	_, err = identify("ID=alpine\nVERSION_ID=3.20\n", platform.System{})
	assert.ErrorContains(t, err, "it is alpine-3.20, which spraycan does not know")
}

func TestADamagedLayerMakesNoRoot(t *testing.T) {
	f := newFixture(t)
	image := f.push("12", "first", runtime.GOARCH)
	layers, err := f.image("", runtime.GOARCH).Layers()
	require.NoError(t, err)
	lowest, err := layers[0].Digest()
	require.NoError(t, err)
	f.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, lowest.String()) {
			return false
		}
		_, _ = w.Write(f.tar(map[string]string{"usr/lib/os-release": debian12, "gone": "odd"}))
		return true
	}
	_, err = f.cache.Get(t.Context(), "debian-12", image, io.Discard)
	assert.ErrorContains(t, err, "checksum")
	assert.Empty(t, f.contents())
}

func TestAFailedRecipeShowsItsLastLinesAndLeavesNothing(t *testing.T) {
	f := newFixture(t)
	f.cache.prepare = func(_ context.Context, _ string, _ io.Reader, _ string, _ []string, result, log io.Writer) error {
		fmt.Fprint(result, "half")
		fmt.Fprint(log, strings.Repeat("Unpacking\n", 900), "E: Cannot reach http://me:hunter2@proxy.test\n")
		return errors.New("exit status 100")
	}
	var whole strings.Builder
	_, err := f.cache.Get(t.Context(), "debian-12", f.push("12", "", runtime.GOARCH), &whole)
	require.ErrorContains(t, err, "E: Cannot reach")
	assert.NotContains(t, err.Error(), "hunter2")
	assert.Equal(t, 7, strings.Count(err.Error(), "Unpacking"))
	assert.Equal(t, 900, strings.Count(whole.String(), "Unpacking"))
	assert.Empty(t, f.contents())
}

func TestRunsAtOnceShareOneRoot(t *testing.T) {
	f := newFixture(t)
	image := f.push("12", "first", runtime.GOARCH)
	prepare := f.cache.prepare
	started := make(chan bool, 9)
	proceed := make(chan bool)
	f.cache.prepare = func(ctx context.Context, dir string, base io.Reader, s string, e []string, to, log io.Writer) error {
		started <- true
		<-proceed
		return prepare(ctx, dir, base, s, e, to, log)
	}
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() {
			root, err := f.cache.Get(t.Context(), "debian-12", image, io.Discard)
			assert.NoError(t, err)
			assert.FileExists(t, root.Path)
		})
	}
	<-started
	impatient, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err := f.cache.Get(impatient, "debian-12", image, io.Discard)
	assert.ErrorIs(t, err, context.DeadlineExceeded, "a run that waits can be stopped")
	close(proceed)
	runs.Wait()
	assert.EqualValues(t, 1, f.prepared.Load())
}

func TestOldRootsAreRemoved(t *testing.T) {
	f := newFixture(t)
	const day = 24 * time.Hour
	replaced := f.get(f.push("12", "replaced", runtime.GOARCH))
	current := f.get(f.push("12", "current", runtime.GOARCH))
	forgotten := f.get(f.push("forgotten", "forgotten", runtime.GOARCH))
	reused := f.get(f.push("reused", "reused", runtime.GOARCH))
	f.age(replaced, 2*day)
	f.age(current, 80*day)
	f.age(forgotten, 100*day)
	f.age(reused, 100*day)
	killed := filepath.Join(f.cache.Dir, "work-1")
	require.NoError(t, os.MkdirAll(filepath.Join(killed, "image"), 0o700))

	assert.True(t, f.get(reused.Image).Cached)
	assert.NoFileExists(t, replaced.Path)
	assert.NoFileExists(t, forgotten.Path)
	assert.FileExists(t, current.Path)
	assert.FileExists(t, reused.Path)
	assert.Len(t, f.contents(), 4, "two roots and their links")
}

func TestEveryDistributionHasABaseImageAndPackages(t *testing.T) {
	for _, distribution := range platform.Distributions() {
		_, err := name.ParseReference(platform.Lookup(distribution.Name+"-9.4").BaseImage(), name.StrictValidation)
		assert.NoError(t, err, distribution.Name)
		assert.Contains(t, serverPackages, distribution.Packaging)
	}
	assert.Equal(t, "registry.access.redhat.com/ubi9/ubi:latest", platform.Lookup("rhel-9").BaseImage())
	assert.Equal(t, "registry.access.redhat.com/ubi9/ubi:9.4", platform.Lookup("rhel-9.4").BaseImage())
	assert.Equal(t, "docker.io/library/ubuntu:24.04", platform.Lookup("ubuntu-24.04").BaseImage())
}

func TestABaseImageStaysAtItsMinorRelease(t *testing.T) {
	pinned, err := newRecipe("rocky-9.4", true)
	require.NoError(t, err)
	assert.Contains(t, pinned.repositories, " https://dl.rockylinux.org/vault/rocky/9.4/BaseOS/$basearch/os\n")
	following, err := newRecipe("rocky-9", true)
	require.NoError(t, err)
	assert.Empty(t, following.repositories)
	own, err := newRecipe("rocky-9.4", false)
	require.NoError(t, err)
	assert.Empty(t, own.repositories)
}
