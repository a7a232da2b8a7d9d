package apt

import (
	"crypto/sha512"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/loopback"
)

func TestLockPinsWhatTheIndexSays(t *testing.T) {
	a := newArchive(t)
	a.addSuite("bookworm", "", "g++ 1+b1; Phased-Update-Percentage: 10; Description: short\n long")
	artifacts, err := a.want("g++")
	require.NoError(t, err)
	require.Len(t, artifacts, 1)
	got := artifacts[0]
	assert.Equal(t, manifests.Need{Kind: "package", Ref: a.url + "/pool/g%2B%2B_1%2Bb1.deb", Platforms: []string{"debian-12/amd64"}, Origin: "extra", Why: "extra.packages"}, got.Need)
	assert.Contains(t, got.Metadata, "Version: 1+b1\nDescription: short\n long\n")
	assert.Contains(t, got.Metadata, "SHA256: "+strings.TrimPrefix(got.Digest, "sha256:"))
}

func TestARepositoryWithSHA512Only(t *testing.T) {
	a := newArchive(t)
	content := []byte("the package")
	index := fmt.Appendf(nil, "Package: a\nVersion: 1\nArchitecture: all\nFilename: ./a.deb\nSize: %d\nSHA512: %x\n",
		len(content), sha512.Sum512(content))
	release := fmt.Appendf(nil, "Acquire-By-Hash: yes\nSHA512:\n %x %d Packages\n", sha512.Sum512(index), len(index))
	a.write("InRelease", must(must(testKey()).ClearSign(release)))
	a.write(fmt.Sprintf("by-hash/SHA512/%x", sha512.Sum512(index)), index)
	a.Node.Repos[0].Suites = []string{"./"}

	a.write("a.deb", []byte("another one"))
	_, err := a.want("a")
	require.ErrorIs(t, err, fault.Mismatch)

	a.write("a.deb", content)
	artifacts, err := a.want("a")
	require.NoError(t, err)
	assert.Equal(t, store.Describe(content), artifacts[0].Blob)
}

func TestAHaltedUpdateComesOnlyByName(t *testing.T) {
	a := newArchive(t)
	a.addSuite("noble", "", "a 1", "b 1", "c 1", "d 1")
	a.addSuite("noble-updates", "", "a 2; Phased-Update-Percentage: 0", "b 2; Phased-Update-Percentage: 10",
		"c 2; Phased-Update-Percentage: 0", "d 2; Phased-Update-Percentage: 0")
	a.addSuite("noble-security", "", "d 2")
	assert.Equal(t, []string{"a 1", "b 2", "c 2", "d 2"}, locked(must(a.want("a", "b", "c=2", "d"))))
}

func TestADistributionWithoutItsSecuritySuiteIsAGap(t *testing.T) {
	a := newArchive(t)
	a.addSuite("bookworm", "Origin: Debian\n", "a 1")
	must(a.want("a"))
	assert.Equal(t, []string{"no-security-suite:debian-12/amd64"}, a.gapIDs())

	a.addSuite("bookworm-security", "Origin: Debian\n", "a 2")
	must(a.want("a"))
	assert.Empty(t, a.gapIDs())

	a.Node.Repos = nil
	_, err := a.want("a")
	assert.ErrorContains(t, err, "suites: [bookworm-security]")
}

func TestSuites(t *testing.T) {
	a := newArchive(t)
	a.addSuite("bookworm", "", "a 1", "b 1", "c 1")
	a.addSuite("bookworm-security", "", "a 1+deb12u1")
	a.addSuite("bookworm-backports", "NotAutomatic: yes\n", "a 2", "b 2", "c 2", "new 1; Depends: b (>= 2)")
	a.publish("vendor/v1", "", "Packages", packages("flat 1"))
	a.Repos = []manifests.Repo{{URL: a.url + "/vendor/", Suites: []string{"v1/"}, Keys: []string{a.url + "/key.asc"}}}
	artifacts, err := a.want("a", "c=2", "new", "flat")
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"a 1+deb12u1", "b 2", "c 2", "new 1", "flat 1"}, locked(artifacts))
	assert.Equal(t, a.url+"/vendor/pool/flat_1.deb", artifacts[4].Ref)
}

func TestIndexesAreReadInEachFormAndCached(t *testing.T) {
	for _, suffix := range compressions {
		t.Run("Packages"+suffix, func(t *testing.T) {
			a, index := newArchive(t), "main/binary-amd64/Packages"+suffix
			a.publish("dists/bookworm", "", index, packages("a 1"))
			first, err := a.want("a")
			require.NoError(t, err)
			a.remove("dists/bookworm/" + index)
			second, err := a.want("a")
			require.NoError(t, err)
			assert.Equal(t, first, second)
		})
	}
}

func TestIndexIsFetchedByHashDuringASync(t *testing.T) {
	a := newArchive(t)
	a.addSuite("bookworm", "Acquire-By-Hash: yes\n", "a 1")
	a.write("dists/bookworm/"+mainIndex, []byte("the next index"))
	_, err := a.want("a")
	assert.NoError(t, err)
}

func TestDetachedSignature(t *testing.T) {
	a := newArchive(t)
	a.addSuite("bookworm", "", "a 1")
	a.remove("dists/bookworm/InRelease")
	_, err := a.want("a")
	assert.NoError(t, err)
}

func TestAnObjectStoreForbidsWhatItLacks(t *testing.T) {
	a := newArchive(t)
	a.addSuite("bookworm", "", "a 1")
	a.remove("dists/bookworm/InRelease")
	bucket := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, err := os.ReadFile(filepath.Join(a.dir, r.URL.Path))
		if err != nil {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = w.Write(content)
	}))
	defer bucket.Close()
	a.Node.Repos[0].URL = bucket.URL
	_, err := a.want("a")
	require.NoError(t, err)

	a.remove("dists/bookworm/Release.gpg")
	_, err = a.want("a")
	assert.ErrorIs(t, err, fault.Mismatch)
}

func TestFlatRepositoryInEachSpelling(t *testing.T) {
	a := newArchive(t)
	a.publish(".", "", "Packages", packages("a 1"))
	_, err := a.want("a")
	assert.ErrorContains(t, err, "for a flat repository are [./]")
	for _, suite := range []string{"./", ".", "/"} {
		a.Node.Repos[0].Suites = []string{suite}
		_, err := a.want("a")
		assert.NoError(t, err, suite)
	}
}

func TestOnlyOptionalPackagesMayBeAbsent(t *testing.T) {
	a := newArchive(t)
	a.addSuite("bookworm", "", "a 1", "present 1", "broken 1; Depends: absent")
	a.Optional = []string{"absent", "present", "broken"}
	artifacts, err := a.want("a", "absent", "present")
	require.NoError(t, err)
	assert.Equal(t, []string{"a 1", "present 1"}, locked(artifacts))
	assert.Equal(t, []string{"package-missing:debian-12/amd64:absent"}, a.gapIDs())
	for _, name := range []string{"required", "broken"} {
		_, err = a.want(name)
		assert.ErrorContains(t, err, name)
	}
}

func TestADependencyHasTheFirstOriginThatReachesIt(t *testing.T) {
	a := newArchive(t)
	a.addSuite("bookworm", "", "a 1; Depends: x, y", "b 1; Depends: x, y", "c 1; Depends: x", "x 1", "y 1")
	a.Wanted = needs("a", "b", "c")
	a.Wanted[1].Origin, a.Wanted[2].Origin = manifests.OriginAddon, manifests.OriginRole
	artifacts := must(a.lock(t.Context()))
	assert.Equal(t, []manifests.Origin{"role", "addon"}, []manifests.Origin{artifacts[3].Origin, artifacts[4].Origin})
}

func TestStaleMirrorIsReported(t *testing.T) {
	a := newArchive(t)
	a.addSuite("bookworm", "Valid-Until: Sat, 4 Jan 2020 10:00:00 UTC\n", "a 1")
	a.addSuite("bookworm-updates", "Valid-Until: Fri, 01 Jan 2100 10:00:00 UTC\n")
	_, err := a.want("a")
	require.NoError(t, err)
	assert.Equal(t, []string{"expired-repository:" + a.url + "/dists/bookworm"}, a.gapIDs())
}

func TestBadUpstream(t *testing.T) {
	loopback.Only(t)
	const dir = "dists/bookworm/"
	for message, c := range map[string]struct {
		code  int
		spoil func(*archive)
	}{
		"signed other content": {3, func(a *archive) {
			signed := must(os.ReadFile(filepath.Join(a.dir, dir, "InRelease")))
			a.write(dir+"InRelease", []byte(strings.Replace(string(signed), "SHA256:\n", "Label: x\nSHA256:\n", 1)))
		}},
		"Release: no good signature":   {3, func(a *archive) { a.remove(dir + "InRelease"); a.write(dir+"Release", []byte("Label: x\n")) }},
		"is not signed":                {3, func(a *archive) { a.remove(dir + "InRelease"); a.remove(dir + "Release.gpg") }},
		"checksum mismatch":            {3, func(a *archive) { a.write(dir+mainIndex, []byte("other")) }},
		"url and suites":               {1, func(a *archive) { a.Node.Repos[0].Suites = []string{"bookwrom"} }},
		"main/binary-arm64/Packages":   {2, func(a *archive) { a.Node.Arch = "arm64" }},
		"holds Debian 13.1":            {2, func(a *archive) { a.addSuite("stable", "Origin: Debian\nVersion: 13.1\n") }},
		"install debian-archive-keyri": {2, func(a *archive) { a.Node.Repos[0].Keys = nil }},
		"no default Debian mirror":     {2, func(a *archive) { a.Node.Repos = nil }},
		"lacks its Filename, Size or":  {1, func(a *archive) { a.publish(dir, "", mainIndex, "Package: a\nVersion: 1\nArchitecture: all\n") }},
	} {
		a := newArchive(t)
		a.addSuite("bookworm", "", "a 1")
		c.spoil(a)
		_, err := a.want("a")
		assert.ErrorContains(t, err, message)
		assert.Equal(t, c.code, fault.ExitCode(err), message)
	}
}

func TestDebianComesFromTheBuildHost(t *testing.T) {
	a := newArchive(t)
	a.publish("dists/trixie", "", mainIndex, packages("a 13"))
	a.write("etc/apt/sources.list", []byte("deb "+a.url+" bookworm main\n"))
	a.write("usr/share/keyrings/debian-archive-keyring.gpg", must(must(testKey()).Public()))
	a.root, a.Node = a.dir, manifests.Node{OS: "debian-13", Arch: "amd64"}
	artifacts, err := a.want("a")
	require.NoError(t, err)
	assert.Equal(t, []string{"a 13"}, locked(artifacts))
}

func TestUbuntuTrustsOnlyItsPinnedKey(t *testing.T) {
	loopback.Only(t)
	for arch, mirror := range map[string]string{"amd64": "http://archive.ubuntu.com/ubuntu", "arm64": "http://ports.ubuntu.com/ubuntu-ports"} {
		a := newArchive(t)
		a.write("project/ubuntu-archive-keyring.gpg", must(must(testKey()).Public()))
		a.client, _ = newClient(t, t.TempDir(), map[string]string{mirror: a.url, "security.ubuntu.com/ubuntu": a.url})
		a.Node = manifests.Node{OS: "ubuntu-24.04", Arch: arch}
		_, err := a.want("a")
		assert.ErrorIs(t, err, fault.Mismatch)
		assert.ErrorContains(t, err, mirror+"/project/ubuntu-archive-keyring.gpg: it holds no key with the fingerprint "+"F6ECB3762474EDA9D21B7022871920D1991BC93C")

		repos := must(a.repos())
		assert.Equal(t, []string{"noble", "noble-updates", "noble-security"}, append(repos[0].Suites, repos[1].Suites...))
	}
}
