package e2e

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/need"
)

// withRottenSite has the site of v0.1.0, with one file changed so that neither its size nor its date tells.
func withRottenSite(t *testing.T) (u *harness.User, digest string) {
	u, digest = withFormat1(t), store.Describe([]byte("a")).Digest
	require.NoError(t, fileio.ExtractTar(strings.NewReader(u.Read("site.tar.gz")), u.Dir))
	u.Run("status", "--verify")
	u.Expect(0, "touch", "-t", "200001010000", u.Write(blobIn("site", digest), "!"))
	return u, digest
}

func TestDamageThatStatusFindsIsNotServedUntilAnInstall(t *testing.T) {
	t.Parallel()
	u, digest := withRottenSite(t)
	server := u.Resume()
	codes := func() (found []int) {
		for _, path := range []string{"/files/example.org/a.tgz", "/healthz", "/v2/registry.k8s.io/pause/manifests/3.10"} {
			code, _ := server.Get(path)
			found = append(found, code)
		}
		return found
	}
	require.Equal(t, []int{200, 200, 200}, codes())

	const warning = "cannot serve https://example.org/a.tgz"
	var status site.Status
	verified := u.Run("status", "--json", "--verify").Stdout
	require.NoError(t, json.Unmarshal([]byte(verified), &status))
	assert.Equal(t, 1, strings.Count(verified, warning))
	assert.NotEmpty(t, status.Holdings.Blobs)
	assert.NotContains(t, status.Holdings.Blobs, digest)
	assert.Equal(t, []int{500, 503, 200}, codes())

	server.Stop()
	server.Start()
	assert.Equal(t, []int{500, 503, 200}, codes(), "after a restart")
	assert.Contains(t, u.Fail(3, "status"), warning)
	assert.NotContains(t, u.Run("status", "--json").Stdout, digest)
	u.Fail(3, "status", "--misses", "--verify")

	u.Run("install", "bundle.tar", "--no-start")
	assert.Equal(t, []int{200, 200, 200}, codes())
	requireFormat1IsServed(t, server)
	assert.NotContains(t, u.Run("status", "--verify").Stderr, warning)
}

func TestAUserWhoCannotWriteTheSiteVerifiesIt(t *testing.T) {
	need.Root(t)
	t.Parallel()
	u, _ := withRottenSite(t)
	u.Expect(0, "chmod", "755", u.Dir, filepath.Dir(u.Dir))
	verify := func(code int) string {
		command := u.Command(u.Binary, "status", "--verify")
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 1, Gid: 1}}
		result := u.Exec(command)
		require.Equal(t, code, result.Code, result.Stderr)
		assert.Contains(t, result.Stdout, "prod/1")
		return result.Stderr
	}
	assert.Regexp(t, `(?s)cannot serve https://example.org/a.tgz.*the server cannot be told.*sudo`, verify(3))
	u.Fail(3, "status", "--verify")
	assert.NotContains(t, verify(3), "cannot be told", "the owner has told it")
	u.Run("install", "bundle.tar", "--no-start")
	verify(0)
}
