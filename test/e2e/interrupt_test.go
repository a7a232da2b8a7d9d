package e2e

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/bundletest"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/upstream"
)

// untilKept waits until the cache vouches for this many partial downloads of a size.
func (p *project) untilKept(count int, size string) {
	p.T.Helper()
	p.until("partial downloads of "+size, func() bool {
		kept := 0
		for _, path := range p.glob("c/partial/*.note") {
			if note, _ := os.ReadFile(path); strings.Contains(string(note), " "+size+" ") {
				kept++
			}
		}
		return kept == count
	})
}

func TestDownloadsGoOnAfterKillAndCtrlC(t *testing.T) {
	t.Parallel()
	p := newLargeProject(t)
	p.up.Inject(upstream.Stall(300_000))
	run := p.startBuild("prod.tar")
	p.untilKept(2, "300000")
	run.stop(syscall.SIGKILL)
	run = p.startBuild("prod.tar")
	p.untilKept(2, "600000")
	run.stop(syscall.SIGINT)
	assert.Contains(t, run.log(), "interrupted; run the command again")

	// The layer's turn comes once the files are locked.
	p.up.Inject(upstream.On("/blobs/", upstream.Stall(400_000)))
	run = p.startBuild("prod.tar")
	p.untilKept(1, "400000")
	run.stop(syscall.SIGINT)
	require.NoError(t, os.WriteFile(p.Path("c/.incoming-1"), nil, 0o644))
	p.up.Inject()
	p.build("prod.tar", "--cache", "c")

	p.requireCheap()
	assert.Empty(t, p.glob("c/partial/*"))
	assert.Empty(t, p.glob("c/.incoming-*"))
	p.Run("verify", "prod.tar", "--pub", p.Pub)
}

func TestTwoBuildsAtOnceOnOneCache(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.Run("lock", "--cache", "elsewhere")
	met := make(chan struct{})
	p.up.Inject(upstream.On("/files/", func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
		select {
		case <-met:
			next(w, r)
		case <-r.Context().Done():
		}
	}))
	a, b := p.startBuild("a.tar"), p.startBuild("b.tar")
	p.until("one waits for the other", func() bool { return strings.Contains(a.log()+b.log(), "waiting for another download") })
	close(met)

	require.NoError(t, errors.Join(a.Wait(), b.Wait()))
	assert.Equal(t, p.sum("a.tar"), p.sum("b.tar"))
	p.Run("verify", "a.tar", "--pub", p.Pub)
	blobs := p.glob("c/blobs/sha256/*")
	require.NotEmpty(t, blobs)
	for _, path := range blobs {
		assert.Equal(t, "sha256:"+filepath.Base(path), p.sum(strings.TrimPrefix(path, p.Dir)))
	}
}

func TestTwoBuildsShareACacheAndOneOutlivesTheOther(t *testing.T) {
	t.Parallel()
	p := newLargeProject(t)
	p.Run("lock", "--cache", "elsewhere")
	p.up.TakeSent()
	p.up.Inject(upstream.Script(upstream.Stall(300_000)))
	first := p.startBuild("first.tar")
	p.untilKept(3, "300000")
	second, third := p.startBuild("second.tar"), p.startBuild("third.tar")
	p.until("both wait", func() bool { return strings.Count(second.log()+third.log(), "waiting for another download") >= 6 })

	first.stop(syscall.SIGKILL)
	require.NoError(t, second.Wait())
	require.NoError(t, third.Wait())
	p.requireCheap()
	assert.Equal(t, p.sum("second.tar"), p.sum("third.tar"))
}

func TestCtrlCEndsAStalledDownload(t *testing.T) {
	t.Parallel()
	p := newLargeProject(t)
	p.up.Inject(upstream.Stall(300_000))
	run := p.startBuild("prod.tar")
	p.untilKept(2, "300000")
	run.stop(syscall.SIGINT)
}

func TestCtrlCEndsTheWaitForARateLimit(t *testing.T) {
	t.Parallel()
	p := newLargeProject(t)
	p.up.Inject(upstream.Status(429, "100"))
	run := p.startBuild("prod.tar")
	p.until("it waits", func() bool { return strings.Contains(run.log(), "waiting 1m40s") })
	run.stop(syscall.SIGINT)
}

// feed starts the run, and gives it some input but no end of that.
func (b *background) feed(input string) *background {
	reader, writer, err := os.Pipe()
	require.NoError(b.p.T, err)
	b.p.T.Cleanup(func() { writer.Close() })
	b.Stdin = reader
	b.start()
	reader.Close()
	_, err = writer.WriteString(input)
	require.NoError(b.p.T, err)
	return b
}

func TestCtrlCEndsInstallAndVerifyOnABlockedPipe(t *testing.T) {
	t.Parallel()
	p := newLargeProject(t)
	p.build("prod.tar")
	bundle := p.Read("prod.tar")
	install := []string{"install", "--pub", p.Pub, "--address", "127.0.0.1:1", "--no-start"}
	for _, command := range [][]string{install, {"verify", "--pub", p.Pub}} {
		for _, source := range []string{"-", "/dev/stdin"} {
			run := p.prepare(command[0], append(command, source)...).feed(bundle[:len(bundle)-largeSize/2])
			run.stop(syscall.SIGINT)
			assert.Contains(t, run.log(), "interrupted")
			assert.NoFileExists(t, p.Path("site/site.json"))
		}
	}
	p.Run(append(install, "prod.tar")...)
}

func TestCtrlCEndsABuildWhoseOutputNobodyReads(t *testing.T) {
	t.Parallel()
	p := newLargeProject(t)
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	defer writer.Close()
	require.NoError(t, writer.SetWriteDeadline(time.Now().Add(time.Second)))
	_, err = writer.Write(make([]byte, largeSize))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded, "the pipe is full")

	run := p.prepare("build", "build", "--key", p.Key, "--cache", "c", "-o", "prod.tar")
	run.Stdout, run.Stderr = writer, writer
	run.start()
	p.until("it has something to say", func() bool { return len(p.glob("c/blobs/sha256/*")) >= 3 })
	run.stop(syscall.SIGINT)
}

// startSilentServer never answers. It returns its URL, and a wait for the first request.
func (p *project) startSilentServer() (url string, untilAsked func()) {
	var asked atomic.Bool
	over := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		asked.Store(true)
		<-over
	}))
	p.T.Cleanup(func() { close(over); server.Close() })
	return server.URL, func() { p.until("the server is asked", asked.Load) }
}

func TestCtrlCEndsRefreshAndKeepsItsDownloads(t *testing.T) {
	t.Parallel()
	p := newLargeProject(t)
	p.up.Inject(upstream.Stall(300_000))
	run := p.prepare("refresh", "refresh", "--cache", "c").start()
	p.untilKept(2, "300000")
	run.stop(syscall.SIGINT)
	assert.NoFileExists(t, p.Path("spraycan.lock"))

	p.up.Inject()
	p.Run("refresh", "--cache", "c")
	p.build("prod.tar", "--cache", "c", "--locked")
	p.requireCheap()
}

// git's helper for HTTP outlives git, and holds its output open.
func TestCtrlCEndsRefreshWhileGitHangs(t *testing.T) {
	t.Parallel()
	need.Tool(t, "git")
	p := newMiniProject(t)
	p.Run("lock")
	url, untilAsked := p.startSilentServer()
	p.spec("kubespray: {version: v2.31.0, source: '" + url + "/fork.git'}")
	before := p.Read("spraycan.yaml") + p.Read("spraycan.lock")
	run := p.prepare("refresh", "refresh", "--kubespray", "v2.31.1").start()
	untilAsked()
	run.stop(syscall.SIGINT)
	assert.Equal(t, before, p.Read("spraycan.yaml")+p.Read("spraycan.lock"))
}

// newSiteOf has installed a bundle with one file, https://example.org/large.
func newSiteOf(t *testing.T, content string) (*project, *bundletest.Bundle) {
	t.Parallel()
	p := newProject(t)
	b := bundletest.New(t, bundletest.Spec{Files: map[string]string{"https://example.org/large": content}})
	p.Run("install", b.Path, "--pub", b.Pub, "--address", "127.0.0.1:1", "--no-start")
	return p, b
}

func TestCtrlCEndsPublishToSilentServers(t *testing.T) {
	p, b := newSiteOf(t, "content")
	p.Env = append(p.Env, "TMPDIR="+p.Dir, "AWS_ACCESS_KEY_ID=me", "AWS_SECRET_ACCESS_KEY=secret")
	for _, target := range []string{"--registry", "--bucket"} {
		url, untilAsked := p.startSilentServer()
		run := p.prepare("publish", "publish", b.Path, "--pub", b.Pub, target, url+"/k8s").start()
		untilAsked()
		run.stop(syscall.SIGINT)
		assert.Contains(t, run.log(), "interrupted")
	}
}

func TestCtrlCEndsPublishOnABlockedPipeAndLeavesNoPile(t *testing.T) {
	t.Parallel()
	p := newLargeProject(t)
	p.Env = append(p.Env, "TMPDIR="+p.Dir)
	p.build("prod.tar")
	bundle, publish := p.Read("prod.tar"), []string{"publish", "--pub", p.Pub, "--dir", "www"}
	run := p.prepare("publish", append(publish, "-")...).feed(bundle[:len(bundle)-largeSize/2])
	unpacking := p.glob("spraycan-publish-*")
	require.Len(t, unpacking, 1)
	p.Run(append(publish, "prod.tar")...)
	assert.Equal(t, unpacking, p.glob("spraycan-publish-*"), "a live run's work is left alone")

	run.stop(syscall.SIGINT)
	p.Run(append(publish, "prod.tar")...)
	assert.Empty(t, p.glob("spraycan-publish-*"))
}

// These commands do not look for a signal while they read. A named pipe stands for a long read.
func TestCtrlCEndsCommandsOnASiteThatWaitForInput(t *testing.T) {
	p, _ := newSiteOf(t, "content")
	pipe, state := p.Path("site/site.json"), p.Read("site/site.json")
	stopWhileReading := func(pipe string, args ...string) {
		require.NoError(t, syscall.Mkfifo(pipe, 0o600))
		run := p.prepare(args[0], args...).start()
		var writer *os.File
		p.until("it reads", func() bool {
			writer, _ = os.OpenFile(pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0)
			return writer != nil
		})
		defer writer.Close()
		run.stop(syscall.SIGINT)
		assert.Contains(t, run.log(), "interrupted")
		require.NoError(t, os.Remove(pipe))
	}
	stopWhileReading(p.Path("password"), "access", "add", "nodes", "--password-file", "password")
	stopWhileReading(p.Path("password"), "overrides", "-i", "hosts.ini", "--dir", "run", "--files", "127.0.0.1:2,user=nodes,password-file=password")
	stopWhileReading(p.Path("password"), "env", "create", "prod", "-i", "hosts.ini", "--files", "127.0.0.1:2,user=nodes,password-file=password")
	assert.NotContains(t, p.Run("env", "list").Stdout, "prod")
	assert.Equal(t, state, p.Read("site/site.json"))
	require.NoError(t, os.Remove(pipe))
	stopWhileReading(pipe, "status", "--verify")
	stopWhileReading(pipe, "prune")
}

func TestServeStopsAtOnceOnCtrlCAndFinishesDownloadsOnSIGTERM(t *testing.T) {
	content := strings.Repeat("more than the sockets hold, ", 1<<20)
	p, _ := newSiteOf(t, content)
	site := p.Resume()
	site.Stop()
	startDownload := func() (*background, io.Reader) {
		run := p.prepare("server", "serve", "--listen", site.Address).start()
		p.until("it serves", func() bool { return strings.Contains(run.log(), "listening on") })
		response, err := site.Client.Get(site.URL + "/files/example.org/large")
		require.NoError(t, err)
		t.Cleanup(func() { response.Body.Close() })
		return run, response.Body
	}

	run, body := startDownload()
	assert.Zero(t, run.ctrlC())
	_, err := io.Copy(io.Discard, body)
	require.Error(t, err, "the download was still running")

	run, body = startDownload()
	require.NoError(t, run.Process.Signal(syscall.SIGTERM))
	p.until("it says why it stays", func() bool { return strings.Contains(run.log(), "running downloads have 10s") })
	time.Sleep(time.Second) // By now Ctrl-C would have ended it.
	size, err := io.Copy(io.Discard, body)
	require.NoError(t, err)
	assert.EqualValues(t, len(content), size)
	assert.NoError(t, run.Wait())
}
