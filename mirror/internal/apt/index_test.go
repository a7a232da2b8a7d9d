package apt

import (
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/debian"
	"github.com/spraycan/spraycan/test/loopback"
	"github.com/spraycan/spraycan/test/need"
)

// carry locks every one of these packages for an architecture. Each one's content is its line.
func carry(t *testing.T, cache *store.Store, arch string, lines ...string) []manifests.Artifact {
	var wanted []string
	for i := range lines {
		lines[i] = strings.ReplaceAll(lines[i], "ARCH", arch)
		must(cache.PutBytes([]byte(lines[i])))
		wanted = append(wanted, strings.Fields(lines[i])[0])
	}
	u := newUniverse(arch)
	u.add(packages(lines...), suite{})
	var b buildHost
	b.Node = manifests.Node{OS: "debian-12", Arch: arch}
	return must(b.artifacts(t.Context(), must(u.resolve(needs(wanted...), logGaps(t.Logf)))))
}

func TestRealAptReadsTheRepository(t *testing.T) {
	need.Tool(t, "apt-get")
	loopback.Only(t)
	cache := store.New(t.TempDir())
	var artifacts []manifests.Artifact
	for _, arch := range []string{"amd64", "arm64"} {
		artifacts = append(artifacts, carry(t, cache, arch, "g++ 4:12~rc1+b1; Architecture: ARCH; Depends: data", "data 1; Architecture: all")...)
	}
	table, err := Index(artifacts, cache, must(testKey()))
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(string(must(cache.ReadAll(table["apt/debian-12/Packages"]))), "Package: data\n"))
	assert.NotContains(t, string(must(cache.ReadAll(table["apt/debian-12/InRelease"]))), "Valid-Until")

	slices.Reverse(artifacts)
	assert.Equal(t, table, must(Index(artifacts, cache, must(testKey()))), "the same packages give the same bytes")

	// arm64 is denied InRelease, and so judges the detached signature.
	for arch, hidden := range map[string]string{"amd64": "Release.gpg", "arm64": "InRelease"} {
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if blob, ok := table[path.Clean(r.URL.EscapedPath())[1:]]; ok && path.Base(r.URL.Path) != hidden {
				_, _ = w.Write(must(cache.ReadAll(blob)))
			} else {
				http.NotFound(w, r)
			}
		}))
		t.Cleanup(site.Close)
		apt := must(debian.NewApt(t.TempDir(), arch))
		require.NoError(t, apt.Write("key.asc", string(must(cache.ReadAll(table["apt/key.asc"])))))
		require.NoError(t, apt.Write("etc/apt/sources.list", "deb [signed-by="+apt.Dir+"/key.asc] "+site.URL+"/apt/debian-12/ ./\n"))
		out, err := apt.Get("update", "--error-on=any")
		require.NoError(t, err)
		assert.NotRegexp(t, `(?m)^[WN]: `, out)
		_, err = apt.Get("install", "--download-only", "-y", "g++")
		require.NoError(t, err)
		assert.Len(t, must(filepath.Glob(apt.Dir+"/var/cache/apt/archives/g*_"+arch+".deb")), 1)
	}
}

func TestArchitecturesLockedAtDifferentTimes(t *testing.T) {
	cache := store.New(t.TempDir())
	index := func(bound string) error {
		_, err := Index(slices.Concat(
			carry(t, cache, "amd64", "perl 1; Depends: modules ("+bound+" 1)", "modules 1; Architecture: all"),
			carry(t, cache, "arm64", "perl 2; Architecture: arm64; Depends: modules (= 2)", "modules 2; Architecture: all"),
		), cache, must(testKey()))
		return err
	}
	assert.NoError(t, index(">="))
	assert.ErrorContains(t, index("="), "on amd64, perl 1 needs modules (= 1), but the architectures were locked at different versions")
}
