package e2e

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/upstream"
)

// wholeTar returns a tar archive of two files.
func wholeTar(t testing.TB) []byte {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, name := range []string{"a", "b"} {
		require.NoError(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: 4096}))
		_, err := w.Write(upstream.Noise(name[0], 4096))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return packed.Bytes()
}

func TestAFileWithNoChecksumMustBeWhole(t *testing.T) {
	t.Parallel()
	plain := wholeTar(t)
	archive := upstream.Gzip(plain)
	p := newProject(t)
	answers := map[string]struct{ bad, good []byte }{
		"https://example.org/empty.tar.gz": {nil, archive},
		"https://example.org/error.tar.gz": {[]byte(`{"error": "rate limit"}`), archive},
		"https://example.org/cut.tar.gz":   {archive[:len(archive)/2], archive},
		"https://example.org/cut.tar":      {plain[:512+4096], plain},
		"https://example.org/latest":       {archive[:len(archive)-1], archive},
		"https://example.org/install.sh":   {[]byte(`{"message": "Not Found"}`), []byte("#!/bin/sh\n")},
	}
	lines := "extra:\n  files:\n"
	for url, answer := range answers {
		p.up.AddFile(url, answer.bad)
		lines += "  - " + url + "\n"
	}
	p.spec(lines)
	message := p.failBuild(1)
	for url, answer := range answers {
		assert.Regexp(t, url+" .*not the whole file", message)
		assert.NoFileExists(t, blobIn(p.Path("cache/spraycan"), upstream.Checksum(answer.bad)))
		p.up.AddFile(url, answer.good)
	}
	assert.NoFileExists(t, p.Path("spraycan.lock"))

	p.build("prod.tar")
	for url, answer := range answers {
		assert.Equal(t, upstream.Checksum(answer.good), p.locked(url).Digest)
	}
}

func TestKubespraysOwnTarballMustBeWhole(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.Write("kubespray/zz.txt", "the last file")
	whole := p.Expect(0, "tar", "-b1", "--sort=name", "-c", "kubespray").Stdout
	p.up.AddFile("https://example.org/kubespray.tar", []byte(whole[:len(whole)-4*512]))
	p.spec("kubespray: {source: 'https://example.org/kubespray.tar'}\ninventories: [hosts.ini]\ncontroller: false\n")
	assert.Contains(t, p.failBuild(1), "not a whole tar")
}

func TestACutDownloadIsNotOfferedForAcceptance(t *testing.T) {
	t.Parallel()
	const url = "https://example.org/tool.tgz"
	archive := upstream.Gzip(wholeTar(t))
	p := newProject(t)
	p.up.AddFile(url, archive[:100])
	p.spec(fmt.Sprintf("extra: {files: [{url: %q, checksum: %q}]}", url, upstream.Checksum(archive)))
	message := p.failBuild(3)
	assert.Contains(t, message, "cut or damaged")
	assert.NotContains(t, message, "accept:")
}

// lockAsBefore leaves the lock and the cache that a version without these checks made of an answer.
func (p *project) lockAsBefore(url string, answer []byte) {
	p.spec(fmt.Sprintf("extra: {files: [{url: %q, checksum: %q}]}", url, p.up.AddFile(url, answer)))
	p.Run("lock")
	var lock map[string]any
	require.NoError(p.T, json.Unmarshal([]byte(p.Read("spraycan.lock")), &lock))
	delete(lock, "waive")
	delete(lock["artifacts"].([]any)[0].(map[string]any), "checksum")
	edited, err := json.Marshal(lock)
	require.NoError(p.T, err)
	p.Write("spraycan.lock", string(edited))
	p.spec(fmt.Sprintf("extra: {files: [%q]}", url))
}

func TestABadAnswerThatAnOlderLockPinsIsNotPacked(t *testing.T) {
	t.Parallel()
	const url = "https://example.org/tool.tgz"
	archive := upstream.Gzip(wholeTar(t))

	p := newProject(t)
	p.lockAsBefore(url, archive[:100])
	assert.Contains(t, p.failBuild(1, "--locked"), "spraycan refresh")

	p = newProject(t)
	p.lockAsBefore(url, archive[:100])
	p.up.AddFile(url, archive)
	p.build("prod.tar")
	assert.Equal(t, upstream.Checksum(archive), p.locked(url).Digest)

	p = newProject(t)
	p.lockAsBefore(url, []byte("a file with a misleading name"))
	p.build("prod.tar", "--locked")
}

func TestAFileThatMayBeCutIsAGapForAsLongAsItIsPinned(t *testing.T) {
	t.Parallel()
	const url = "https://example.org/install.sh"
	p := newProject(t)
	checksum := p.up.AddFile(url, []byte("#!/bin/sh\n"))
	p.up.Inject(func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		w.Header().Set("Transfer-Encoding", "identity")
		fmt.Fprint(w, "#!/bin/sh\n")
	})
	p.requireGapWhilePinned("extra: {files: ["+url+"]}\n", "no-length:"+url)

	p.spec(fmt.Sprintf("extra: {files: [{url: %q, checksum: %q}]}", url, checksum))
	p.Run("lock")
}

// requireGapWhilePinned requires that only a waiver lets a spec be locked, also once it has a lock.
func (p *project) requireGapWhilePinned(lines, id string) {
	p.T.Helper()
	p.spec(lines)
	require.Contains(p.T, p.Fail(2, "lock"), id)
	require.NoFileExists(p.T, p.Path("spraycan.lock"))

	p.spec(lines + fmt.Sprintf("waive: [{gap: %q, reason: known}]\n", id))
	require.NotContains(p.T, p.Run("lock").Stderr, "warning")
	require.NotContains(p.T, p.Run("lock").Stderr, "warning")

	p.spec(lines)
	require.NoError(p.T, os.RemoveAll(p.Path("cache")))
	require.Contains(p.T, p.Fail(2, "lock"), id)
	_, gaps, _ := strings.Cut(p.Run("plan", "--json").Stdout, `"gaps"`)
	require.Contains(p.T, gaps, id)
}
