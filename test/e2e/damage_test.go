package e2e

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fileio"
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
