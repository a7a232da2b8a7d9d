package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/site/misses"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/bundletest"
)

// siteUser returns a new site's directory, and a function that runs a command on it, requires an
// exit code, and returns all that it said. With no PATH, no command can reach this host's systemd.
func siteUser(t *testing.T) (dir string, expect func(code int, input string, args ...string) string) {
	dir = filepath.Join(t.TempDir(), "site")
	t.Setenv("SPRAYCAN_SITE", dir)
	t.Setenv("PATH", "")
	return dir, func(code int, input string, args ...string) string {
		t.Helper()
		var out bytes.Buffer
		err := (&app{in: strings.NewReader(input), out: &out, log: ui.NewLog(&out)}).execute(t.Context(), args)
		if err != nil {
			out.WriteString(err.Error())
		}
		require.Equal(t, code, fault.ExitCode(err), "%v\n%s", args, &out)
		return out.String()
	}
}

func TestTheFirstKeyIsPinnedAndOthersNeedTrustAdd(t *testing.T) {
	_, expect := siteUser(t)
	first, second := bundletest.New(t, bundletest.Spec{}), bundletest.New(t, bundletest.Spec{Sequence: 2, Key: bundletest.OtherKey(t)})
	assert.Contains(t, expect(2, "", "install", first.Path, "--no-start"), "needs --pub")
	assert.Contains(t, expect(4, "", "status"), "run `spraycan install` first")
	assert.Contains(t, expect(0, string(first.Bytes), "install", "-", "--pub", first.Pub, "--no-start"), "/bin/spraycan serve --site ")

	assert.Contains(t, expect(3, "", "install", second.Path, "--no-start"), "spraycan trust add")
	assert.Contains(t, expect(3, "", "install", second.Path, "--pub", second.Pub, "--no-start"), "spraycan trust add")
	expect(0, "", "trust", "add", second.Pub)
	assert.Contains(t, expect(0, "", "install", second.Path, "--no-start"), "installed prod/2")

	expect(2, "", "trust", "remove", "sha256:")
	expect(0, "", "trust", "remove", first.Signer.Fingerprint()[:20])
	assert.Equal(t, second.Signer.Fingerprint()+"\n", expect(0, "", "trust", "list"))
	expect(0, "", "trust", "remove", second.Pub)
	assert.JSONEq(t, "[]", expect(0, "", "trust", "list", "--json"))
	expect(3, "", "install", first.Path, "--pub", first.Pub, "--no-start")
}

func TestStatusPrintsMissesAsASpec(t *testing.T) {
	dir, expect := siteUser(t)
	b := bundletest.New(t, bundletest.Spec{})
	expect(0, "", "install", b.Path, "--pub", b.Pub, "--address", "site:80", "--plain-http", "--no-start")
	assert.Contains(t, expect(0, "", "install", b.Path, "--no-start"), "http://site:80")
	s, err := site.Open(dir)
	require.NoError(t, err)
	require.NoError(t, misses.NewRecorder(s.ServiceDir()).Record(misses.Miss{Kind: manifests.KindImage, Ref: "quay.io/a/b:1", Last: time.Now().Add(-time.Hour)}))

	assert.Regexp(t, `(?s)not running.*prod/1.*\nextra:\n  images:\n    - "quay.io/a/b:1"  # once`, expect(0, "", "status"))
	assert.Empty(t, expect(0, "", "status", "--misses", "--since", "1m"))
	var status site.Status
	require.NoError(t, json.Unmarshal([]byte(expect(0, "", "status", "--json")), &status))
	assert.Equal(t, []string{"http://site:80"}, status.URLs)
	assert.Len(t, status.Misses, 1)
}

func TestUninstallKeepsDataUnlessToldTwice(t *testing.T) {
	dir, expect := siteUser(t)
	b := bundletest.New(t, bundletest.Spec{})
	expect(0, "", "install", b.Path, "--pub", b.Pub, "--no-start")
	assert.Contains(t, expect(0, "", "uninstall"), "kept the data")
	expect(2, "", "uninstall", "--purge")
	expect(2, "no\n", "uninstall", "--purge")
	expect(4, "", "uninstall", "--purge", "--yes", "--site", filepath.Dir(dir))
	expect(0, "", "status")

	expect(0, "Yes\r\n", "uninstall", "--purge")
	left, err := os.ReadDir(filepath.Dir(dir))
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestInstallPrintsJSON(t *testing.T) {
	dir, expect := siteUser(t)
	b := bundletest.New(t, bundletest.Spec{})
	expect(0, "", "install", b.Path, "--pub", b.Pub, "--address", "site:80", "--plain-http", "--no-start")
	out := expect(0, "", "install", b.Path, "--no-start", "--json")
	_, fields, _ := strings.Cut(out, "{") // Progress lines come first.
	assert.JSONEq(t, fmt.Sprintf(`{"bundle": "prod/1", "repaired": true, "signer": %q, "dir": %q,
		"urls": ["http://site:80"], "spraycan": %q, "newBinary": false, "serving": false}`,
		b.Signer.Fingerprint(), dir, versions.Spraycan), "{"+fields)
}
