package pypi

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/test/loopback"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/pyindex"
	"github.com/spraycan/spraycan/test/upstream"
)

const pipWheel = "pip-25.0-py3-none-any.whl"

type builder struct {
	*pyindex.Index
	t         *testing.T
	upstreams map[string]string
}

// newBuilder closes every way out of the machine with a proxy that does not answer.
func newBuilder(t *testing.T, files ...pyindex.File) *builder {
	need.Tool(t, "uv")
	need.Tool(t, "python3")
	loopback.Only(t)
	for _, name := range []string{"no_proxy", "NO_PROXY"} {
		t.Setenv(name, "example.invalid") // uv has to reach its relay whatever the user's proxy covers.
	}
	t.Setenv("NETRC", filepath.Join(t.TempDir(), "netrc"))
	index := pyindex.Start(t)
	index.Add(append(files, pyindex.Wheel(pipWheel))...)
	index.AddStandalone("3.12", []byte("Python"))
	return &builder{index, t, index.Upstreams()}
}

func (b *builder) client() *fetch.Client {
	client, err := fetch.New(store.New(b.t.TempDir()), b.upstreams, nil)
	require.NoError(b.t, err)
	return client
}

func (b *builder) request(python string, requirements ...string) Request {
	return Request{Extra: requirements, Controller: manifests.Controller{Python: python, Index: b.URL}}
}

func (b *builder) try(request Request) ([]manifests.Artifact, error) {
	return Lock(b.t.Context(), b.client(), request)
}

// lock returns the names of the locked files but pip's, having fetched each into a cold cache.
func (b *builder) lock(request Request) (names []string) {
	b.t.Helper()
	artifacts, err := b.try(request)
	require.NoError(b.t, err)
	cold := b.client()
	for _, artifact := range artifacts {
		blob, err := cold.File(b.t.Context(), artifact.Ref, artifact.Digest)
		require.NoError(b.t, err)
		assert.Equal(b.t, artifact.Blob, blob)
		if artifact.Name != "pip" {
			names = append(names, path.Base(artifact.Ref))
		}
	}
	return names
}

func TestOnlyWheelsThatTheSiteAcceptsAreLocked(t *testing.T) {
	b := newBuilder(t, pyindex.File{Name: "a-1.0.tar.gz"}, pyindex.File{Name: "a-3.0.tar.gz"}, pyindex.Wheel("a-2.0-cp312-abi3-manylinux_2_34_x86_64.whl"))
	for _, tags := range []string{
		"py3-none-any", "cp312-cp312-manylinux_2_34_x86_64", "cp312-cp312-musllinux_1_2_x86_64", "cp313-cp313-manylinux_2_28_x86_64",
		"cp39-abi3-manylinux2014_x86_64", "cp39-abi3-manylinux_2_28_x86_64", "cp312-cp312-macosx_11_0_arm64",
		"cp312-cp312-manylinux_2_17_aarch64.manylinux2014_aarch64",
	} {
		b.Add(pyindex.Wheel("a-1.0-" + tags + ".whl"))
	}
	request := b.request("3.12", "a")
	assert.Equal(t, []string{
		"cpython-3.12.7%2B20260929-x86_64-unknown-linux-gnu-install_only_stripped.tar.gz", "a-1.0-cp39-abi3-manylinux_2_28_x86_64.whl",
	}, b.lock(request))
	request.Arch = "arm64"
	assert.Equal(t, []string{
		"cpython-3.12.7%2B20260929-aarch64-unknown-linux-gnu-install_only_stripped.tar.gz", "a-1.0-cp312-cp312-manylinux_2_17_aarch64.manylinux2014_aarch64.whl",
	}, b.lock(request))
}

func TestMarkersAreEvaluatedForTheSite(t *testing.T) {
	b := newBuilder(t, pyindex.Wheel("a-1-py3-none-any.whl",
		`old; python_version < "3.10"`, `arm; platform_machine == "aarch64"`, `mac; sys_platform == "darwin"`, `patched; python_full_version == "3.12.7"`))
	for _, name := range []string{"old", "arm", "mac", "patched"} {
		b.Add(pyindex.Wheel(name + "-1-py3-none-any.whl"))
	}
	request := b.request("system-3.9", "a", `mac; python_version >= "3.10"`)
	request.Arch = "arm64"
	assert.Equal(t, []string{"a-1-py3-none-any.whl", "arm-1-py3-none-any.whl", "old-1-py3-none-any.whl"}, b.lock(request))
	assert.Equal(t, []string{"a-1-py3-none-any.whl", "patched-1-py3-none-any.whl"}, b.lock(b.request("3.12", "a"))[1:])
}

func TestBothKindsOfPageGiveTheSameLock(t *testing.T) {
	yanked, tooNew := pyindex.Wheel("My_Lib-3-py3-none-any.whl"), pyindex.Wheel("My_Lib-2-py3-none-any.whl")
	yanked.Yanked, tooNew.RequiresPython = true, ">=3.13"
	b := newBuilder(t, yanked, tooNew, pyindex.Wheel("My_Lib-1+local-py3-none-any.whl"))
	for _, b.HTMLOnly = range []bool{false, true} {
		assert.Equal(t, []string{"My_Lib-1+local-py3-none-any.whl"}, b.lock(b.request("system-3.12", "my.lib")))
	}
}

func TestAnIndexNeedNotStateHashes(t *testing.T) {
	b := newBuilder(t, pyindex.Wheel("a-1-py3-none-any.whl"), pyindex.File{Name: "a-1.tar.gz"})
	b.NoHashes = true
	assert.Equal(t, []string{"a-1-py3-none-any.whl"}, b.lock(b.request("system-3.12", "a")))
}

func TestAnnouncedMetadataSparesADownload(t *testing.T) {
	// Fetching this one would fail, as its content is not what the index states.
	rejected := pyindex.File{Name: "a-2-py3-none-any.whl", SHA256: strings.Repeat("0", 64), Metadata: "Metadata-Version: 2.1\nName: a\nVersion: 2\nRequires-Dist: absent\n"}
	b := newBuilder(t, rejected, pyindex.Wheel("a-1-py3-none-any.whl"))
	for _, b.HTMLOnly = range []bool{false, true} {
		assert.Equal(t, []string{"a-1-py3-none-any.whl"}, b.lock(b.request("system-3.12", "a")))
	}
}

func TestEveryRequirementWithNoWheelIsNamed(t *testing.T) {
	b := newBuilder(t, pyindex.File{Name: "source-1.0.tar.gz"}, pyindex.Wheel("fine-1-py3-none-any.whl"),
		pyindex.Wheel("parent-1-py3-none-any.whl", "child"), pyindex.Wheel("child-1-cp312-cp312-manylinux_2_34_x86_64.whl"))
	_, err := b.try(b.request("3.12", "fine", "source==1.0", "parent", "absent"))
	require.Error(t, err)
	lines := strings.Split(err.Error(), "\n")
	require.Len(t, lines, 3)
	assert.Regexp(t, `^source==1.0 \(extra.python\) cannot be met by wheels for Python 3.12 on linux/amd64 with glibc 2.28`, lines[0])
	assert.Regexp(t, `^parent .*child.*manylinux_2_34`, lines[1])
	assert.Regexp(t, `^absent \(extra.python\) is not on http://.*/simple; .* a directory absent/$`, lines[2])
	t.Log(err)
}

func TestAConflictIsExplained(t *testing.T) {
	b := newBuilder(t, pyindex.Wheel("a-1-py3-none-any.whl", "c==1"), pyindex.Wheel("c-1-py3-none-any.whl"), pyindex.Wheel("c-2-py3-none-any.whl"))
	_, err := b.try(b.request("3.12", "a", "c==2"))
	require.Error(t, err)
	assert.Regexp(t, `requirements conflict.*depends? on c==1`, err.Error())
}

func TestAWheelThatDiffersFromTheIndexIsRefused(t *testing.T) {
	wheel := pyindex.Wheel("a-1-py3-none-any.whl")
	wheel.SHA256 = strings.Repeat("0", 64)
	b := newBuilder(t, wheel)
	_, err := b.try(b.request("3.12", "a"))
	assert.ErrorIs(t, err, fault.Mismatch)
	assert.ErrorContains(t, err, wheel.Name)
}

func TestRequirementsByURLAndByHash(t *testing.T) {
	older := pyindex.Wheel("b-1-py3-none-any.whl")
	b := newBuilder(t, pyindex.Wheel("a-2-py3-none-any.whl"), older, pyindex.Wheel("b-2-py3-none-any.whl"))
	elsewhere := pyindex.Start(t)
	elsewhere.Add(pyindex.Wheel("a-1-py3-none-any.whl", "b"))
	request := b.request("system-3.12", "a @ "+elsewhere.Root+"/files/a-1-py3-none-any.whl ; os_name == 'posix'", "b --hash="+upstream.Checksum(older.Content))
	assert.Equal(t, []string{"a-1-py3-none-any.whl", older.Name}, b.lock(request))
}

func TestUpstreamsRedirectUVsOwnIndexAndKeepItsNames(t *testing.T) {
	b := newBuilder(t, pyindex.Wheel("a-1-py3-none-any.whl"))
	t.Setenv("UV_DEFAULT_INDEX", "https://index.example.org/simple")
	b.upstreams["https://index.example.org"], b.upstreams["https://files.example.org"] = b.Root, b.Root+"/files"
	for links, want := range map[string]string{"../../files": "https://index.example.org/files", "https://files.example.org": "https://files.example.org"} {
		b.FilesURL = links
		artifacts, err := b.try(Request{Extra: []string{"a"}})
		require.NoError(t, err)
		assert.Equal(t, want+"/a-1-py3-none-any.whl", artifacts[1].Ref)
	}
}

func TestLoginsAreUsedAndNeverKept(t *testing.T) {
	b := newBuilder(t, pyindex.Wheel("a-1-py3-none-any.whl"))
	b.Login, b.FilesURL = "me:secret", b.Root+"/files"
	request := b.request("system-3.12", "a")
	_, err := b.try(request)
	assert.ErrorContains(t, err, "put it in .netrc")

	request.Controller.Index = strings.Replace(b.URL, "://", "://me:secret@", 1)
	artifacts, err := b.try(request)
	require.NoError(t, err)
	assert.NotContains(t, string((&manifests.Lock{Artifacts: artifacts}).Marshal()), "secret")

	require.NoError(t, os.WriteFile(os.Getenv("NETRC"), []byte("machine 127.0.0.1 login me password secret\n"), 0o600))
	assert.Len(t, b.lock(b.request("system-3.12", "a")), 1)
}

func TestABuilderWithNeitherUVNorPythonFetchesBoth(t *testing.T) {
	b := newBuilder(t)
	b.AddRealStandalone()
	var release bytes.Buffer
	script := "#!/bin/sh\nexec '" + need.Tool(t, "uv") + "' \"$@\"\n"
	require.NoError(t, fileio.PackTar(&release, fstest.MapFS{"uv-" + builderTriple("musl") + "/uv": {Data: []byte(script), Mode: 0o755}}, nil))
	pinned := pinnedUV(builderTriple("musl"))
	b.Add(pyindex.File{Name: path.Base(pinned.url), Content: release.Bytes()})
	b.upstreams[strings.TrimSuffix(pinned.url, path.Base(pinned.url))] = b.Root + "/files"
	t.Setenv("PATH", t.TempDir())
	t.Setenv("HOME", t.TempDir())

	_, err := b.try(b.request("3.12"))
	require.ErrorIs(t, err, fault.Mismatch, "the stand-in is not the pinned release")

	pinned.checksum = upstream.Checksum(release.Bytes())
	client := b.client()
	resolver, err := findUV(t.Context(), client, pinned)
	require.NoError(t, err)
	assert.Contains(t, resolver.python, client.Cache.Dir())
	indexes, err := resolver.indexes(t.Context())
	require.NoError(t, err)
	assert.Regexp(t, `^https://.+/simple$`, indexes[0])
}

func TestAnArm64ControllerGetsRealArm64Wheels(t *testing.T) {
	requirements, err := os.ReadFile(need.Shared(t, "kubespray/fixtures/v2.31.0/requirements.txt"))
	require.NoError(t, err)
	index := pyindex.Start(t)
	index.AddReal(requirements, "3.12", "amd64")
	index.AddReal(requirements, "3.12", "arm64")
	b := newBuilder(t)
	names := b.lock(Request{Requirements: requirements, Arch: "arm64", Controller: manifests.Controller{Index: index.URL}})
	var compiled []string
	for _, name := range names {
		if !strings.HasSuffix(name, "-any.whl") {
			assert.Contains(t, name, "aarch64")
			project, _, _ := strings.Cut(strings.ToLower(name), "-")
			compiled = append(compiled, project)
		}
	}
	assert.Subset(t, compiled, []string{"cpython", "cffi", "cryptography", "markupsafe", "pyyaml"})
}
