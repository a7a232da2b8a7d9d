package rpm

import (
	"crypto/sha1"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/distro"
	"github.com/spraycan/spraycan/test/loopback"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/rpmrepo"
)

func TestEveryCompressionAndChecksum(t *testing.T) {
	repo := rpmrepo.Build(t, rpmrepo.Package{Name: "app", Version: "1^a+b-1", Requires: list{"/opt/a"}}, rpmrepo.Package{Name: "lib", Files: list{"/opt/a"}})
	want := builderOf(t, repo).lock("app")
	for compression, checksum := range map[string]string{"gz": "sha512", "xz": "sha384", "bz2": "sha224"} {
		repo.Reindex("--general-compress-type", compression, "--checksum", checksum)
		got := builderOf(t, repo).lock("app")
		require.Len(t, got, len(want))
		for i := range got {
			assert.Equal(t, want[i].Blob, got[i].Blob)
			assert.Equal(t, want[i].Metadata, got[i].Metadata)
		}
	}
}

// Debian's createrepo_c predates zstd.
func TestAnIndexInZstdIsReadUpToItsLimit(t *testing.T) {
	repo := rpmrepo.Sketch(t, nil)
	packed, err := exec.Command(need.Tool(t, "zstd"), "--stdout", repo.Path("key.asc")).Output()
	require.NoError(t, err)
	cache := store.New(t.TempDir())
	index, err := cache.PutBytes(packed)
	require.NoError(t, err)
	var unpacked []byte
	read := func(limit int) error {
		return distro.ReadIndex(cache, index, ".zst", int64(limit), func(r io.Reader) (err error) {
			unpacked, err = io.ReadAll(r)
			return err
		})
	}
	require.NoError(t, read(len(repo.Read("key.asc"))))
	assert.Equal(t, repo.Read("key.asc"), unpacked)
	assert.ErrorContains(t, read(len(unpacked)-1), "larger than the limit")
}

// Artifactory names SHA-1 unless it is told otherwise.
func TestSHA1InMetadata(t *testing.T) {
	repo := rpmrepo.Sketch(t, packages{{Name: "app"}})
	primary := repo.Read("repodata/primary.gz")
	repo.Write(repomdPath, fmt.Appendf(nil,
		`<repomd><data type="primary"><checksum type="sha">%X</checksum><location href="repodata/primary.gz"/></data></repomd>`, sha1.Sum(primary)))
	repo.Sign()
	assert.Equal(t, list{"app"}, names(builderOf(t, repo).lock("app")))

	repo.Write("repodata/primary.gz", append(primary, 0))
	_, err := builderOf(t, repo).tryLock("app")
	assert.ErrorIs(t, err, fault.Mismatch)
}

func TestLocations(t *testing.T) {
	repo := &repository{url: "https://example.org/el9"}
	for want, location := range map[string][2]string{
		"https://example.org/el9/Packages/g++-1%5Ea%23b.rpm": {"", "Packages/g++-1^a#b.rpm"},
		"https://example.org/pool/a.rpm":                     {"", "../pool/a.rpm"},
		"https://cdn.example.org/x/a.rpm":                    {"https://cdn.example.org/x/", "a.rpm"},
		"":                                                   {"file:///etc", "passwd"},
	} {
		got, err := repo.resolve(location[0], location[1])
		assert.Equal(t, want, got)
		assert.Equal(t, want == "", err != nil)
	}
}

func TestOnlyOptionalPackagesMayBeAbsent(t *testing.T) {
	b := builderOf(t, rpmrepo.Sketch(t, packages{{Name: "app"}, {Name: "present"}, {Name: "broken", Requires: list{"absent"}}}))
	b.request.Optional = list{"absent", "present", "broken"}
	assert.Equal(t, list{"app", "present"}, names(b.lock("app", "absent", "present")))
	assert.True(t, b.client.Gaps.Take().Has("package-missing:rocky-8/amd64:absent"))
	for _, name := range (list{"required", "broken"}) {
		_, err := b.tryLock(name)
		assert.ErrorContains(t, err, name)
		assert.ErrorIs(t, err, fault.Usage)
	}
}

func TestOnlyNeededFilesAreFetched(t *testing.T) {
	for path, want := range map[string]bool{"/usr/bin/a": false, "/usr/share/a": true} {
		repo := rpmrepo.Sketch(t, packages{{Name: "app", Requires: list{path}}, {Name: "a", Files: list{path}}})
		var requests list
		b := newBuilder(t, nil).use(serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests = append(requests, filepath.Base(r.URL.Path))
			files(repo).ServeHTTP(w, r)
		})), repo)
		assert.Equal(t, list{"a", "app"}, names(b.lock("app")))
		assert.Equal(t, want, slices.Contains(requests, "filelists.gz"))
		requests = nil
		b.lock("app")
		assert.Equal(t, list{"repomd.xml", "repomd.xml.asc"}, requests)
	}
}

func TestDefaultRepositories(t *testing.T) {
	loopback.Only(t)
	request := distro.Request{
		Node:  manifests.Node{OS: "alma-9.4", Arch: "arm64"},
		Repos: []manifests.Repo{{URL: "https://download.docker.com/linux/rhel/$releasever/${basearch}/stable/"}},
	}
	sources, err := sourcesOf(request)
	require.NoError(t, err)
	require.Len(t, sources, 4)
	assert.Equal(t, source{
		url: "https://repo.almalinux.org/almalinux/9.4/AppStream/aarch64/os", vault: "https://vault.almalinux.org/9.4/AppStream/aarch64/os",
		keys: list{"https://repo.almalinux.org/almalinux/RPM-GPG-KEY-AlmaLinux-9"}, fingerprints: list{"BF18AC2876178908D6E71267D36CB86CB86B3716"},
	}, sources[1])
	assert.Equal(t, "https://download.docker.com/linux/rhel/9/aarch64/stable", sources[3].url)

	repo := rpmrepo.Sketch(t, packages{{Name: "app"}})
	repo.Write("RPM-GPG-KEY-Rocky-8", repo.Read("key.asc"))
	mirror := serve(t, files(repo))
	b := newBuilder(t, map[string]string{"https://dl.rockylinux.org/pub/rocky": mirror})
	_, err = b.tryLock("app")
	assert.ErrorIs(t, err, fault.Mismatch)
	assert.Equal(t, 1, strings.Count(err.Error(), "is not the distribution's key 7051C470"))

	moved, err := openRepository(t.Context(), b.client, vendorKeys(t), source{url: mirror + "/gone", vault: mirror}, target{arch: "x86_64"})
	require.NoError(t, err)
	assert.Equal(t, mirror, moved.url)

	b.request.Node.OS = "rhel-9"
	_, err = b.tryLock("app")
	assert.ErrorIs(t, err, fault.Usage)
	assert.ErrorContains(t, err, "rhel-9 has no default repositories")

	b.request.Node.Repos = []manifests.Repo{{URL: mirror}}
	_, err = b.tryLock("app")
	assert.ErrorContains(t, err, "has no `key`")
}

func TestIndexDependsOnlyOnTheLock(t *testing.T) {
	b := builderOf(t, rpmrepo.Sketch(t, packages{
		{Name: "app", Requires: list{"data"}}, {Name: "app", Arch: "aarch64", Requires: list{"data"}}, {Name: "data", Arch: "noarch"},
	}))
	artifacts := b.lock("app")
	b.request.Node.Arch = "arm64"
	artifacts = append(artifacts, b.lock("app")...)
	b.request.Node.OS = "alma-9"
	artifacts = append(artifacts, b.lock("data")...)
	first, err := b.index(artifacts)
	require.NoError(t, err)
	slices.Reverse(artifacts)
	second, err := newBuilder(t, nil).index(artifacts)
	require.NoError(t, err)
	assert.Equal(t, first, second)

	counts := map[string]int{}
	for path := range first {
		if os, _, ok := strings.Cut(path, "/Packages/"); ok {
			counts[os]++
		}
	}
	assert.Equal(t, map[string]int{"rpm/rocky-8": 3, "rpm/alma-9": 1}, counts)
}

func TestArchitecturesLockedAtDifferentTimes(t *testing.T) {
	lockAt := func(version, arch, bound string) []manifests.Artifact {
		b := builderOf(t, rpmrepo.Sketch(t, packages{
			{Name: "policy", Version: version, Arch: "noarch", Requires: list{"tools >= " + bound}},
			{Name: "tools", Version: version}, {Name: "tools", Version: version, Arch: "aarch64"},
		}))
		b.request.Node.Arch = arch
		return b.lock("policy")
	}
	b, earlier := newBuilder(t, nil), lockAt("1-1", "amd64", "1")
	_, err := b.index(slices.Concat(earlier, lockAt("2-1", "arm64", "1")))
	assert.NoError(t, err)
	_, err = b.index(slices.Concat(earlier, lockAt("2-1", "arm64", "2")))
	assert.ErrorContains(t, err, "on amd64, policy-2-1.noarch cannot be installed, as the architectures were locked at different versions")
}
