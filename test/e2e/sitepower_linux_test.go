package e2e

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/need"
)

const serviceID = 61001

// withFormat1Site has the site of v0.1.0, moved to a free address.
func withFormat1Site(t *testing.T) (u *harness.User, address string) {
	u = withFormat1(t)
	require.NoError(t, fileio.ExtractTar(strings.NewReader(u.Read("site.tar.gz")), u.Dir))
	address = u.FreeAddress()
	u.Write("site/site.json", strings.ReplaceAll(u.Read("site/site.json"), "127.0.0.1:8443", address))
	return u, address
}

// withFormat1Service also shares the site out, as v0.1.0 did for its service.
func withFormat1Service(t *testing.T) (u *harness.User, address string) {
	need.Root(t)
	u, address = withFormat1Site(t)
	u.Expect(0, "chmod", "755", u.Dir, filepath.Dir(u.Dir))
	u.Expect(0, "sh", "-ec", `cd site; chmod -R go+rX .; chmod 700 environments
		chown -R 61001:61001 tls misses; chmod 2750 tls; chgrp 61001 ca.key; chmod 640 ca.key tls/server.pem`)
	return u, address
}

func asService() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: serviceID, Gid: serviceID}}
}

func awaitLog(u *harness.User, text string) {
	require.Eventually(u.T, func() bool { return strings.Contains(u.Read("serve.log"), text) },
		20*time.Second, 20*time.Millisecond)
}

// requireTrusted has clients with three TLS libraries fetch from the site.
func requireTrusted(u *harness.User, ca, address string) {
	url := "https://" + address + "/files/example.org/a.tgz"
	assert.Equal(u.T, "a", u.Expect(0, need.Tool(u.T, "curl"), "-sSf", "--cacert", ca, url).Stdout)
	u.Expect(0, need.Tool(u.T, "python3"), "-c", `import ssl, sys, urllib.request
context = ssl.create_default_context(cafile=sys.argv[1])
context.verify_flags |= ssl.VERIFY_X509_STRICT
urllib.request.urlopen(sys.argv[2], context=context).read()`, ca, url)
	u.Expect(0, need.Tool(u.T, "/usr/lib/apt/apt-helper"), "-o", "APT::Sandbox::User=root",
		"-o", "Acquire::https::CaInfo="+u.Path(ca), "-o", "Acquire::https::Proxy=DIRECT",
		"download-file", url, filepath.Join(u.T.TempDir(), "a"))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(u.Read(ca)))
	conn, err := tls.Dial("tcp", address, &tls.Config{RootCAs: roots})
	require.NoError(u.T, err)
	conn.Close()
}

func TestAnOldSiteKeepsItsCAAndItsServiceLosesTheKey(t *testing.T) {
	t.Parallel()
	u, address := withFormat1Service(t)
	openssl := need.Tool(t, "openssl")
	u.Write("node-ca.crt", u.Read("site/ca.crt"))
	assert.Contains(t, u.Expect(0, openssl, "x509", "-in", "node-ca.crt", "-text").Stdout, "pathlen:0")
	assert.Contains(t, u.Run("status").Stderr, "ca.key can be read")

	u.Run("install", "bundle.tar", "--no-start")
	assert.Equal(t, u.Read("node-ca.crt"), u.Read("site/ca.crt"))
	// The service's binary is now the real one, which has those words among its strings.
	look := u.Command("sh", "-c", `grep -rls --exclude-dir=bin "PRIVATE KEY" site; find site/tls -writable`)
	look.SysProcAttr = asService()
	assert.Equal(t, "site/tls/server.pem\n", u.Exec(look).Stdout, "the service reads one key, and writes none")
	assert.Contains(t, u.Expect(0, openssl, "x509", "-in", "site/tls/server.pem", "-text").Stdout, "CA:FALSE")
	u.Expect(0, openssl, "verify", "-x509_strict", "-CAfile", "node-ca.crt", "-attime", "2650000000", "site/tls/server.pem") // 2053

	server := u.Command(u.Binary, "serve", "--listen", address)
	server.SysProcAttr = asService()
	u.Start(server, "serve.log")
	awaitLog(u, "listening on")
	requireTrusted(u, "node-ca.crt", address)

	renamed := strings.Replace(address, "127.0.0.1", "localhost", 1)
	u.Run("install", "bundle.tar", "--no-start", "--address", renamed)
	requireTrusted(u, "node-ca.crt", renamed)
	assert.NotContains(t, u.Read("serve.log"), "warning")
}

func TestRootFollowsNoLinkOfTheServices(t *testing.T) {
	t.Parallel()
	u, _ := withFormat1Service(t)
	const content = `[{"kind": "file", "ref": "https://example.org/only-for-root"}]`
	private := u.Write("private", content)
	require.NoError(t, os.Chmod(private, 0o600))
	plant := u.Command("sh", "-ec", `cd site; rm tls/server.pem; mkfifo tls/server.pem
		for name in tls/own.pem misses/misses.json misses/journal.jsonl; do ln -sf "$0" $name; done`, private)
	plant.SysProcAttr = asService()
	require.Zero(t, u.Exec(plant).Code)

	status := u.Expect(1, "timeout", "20", u.Binary, "status")
	assert.NotContains(t, status.Stdout, "only-for-root")
	assert.Contains(t, status.Stderr, "server.pem is not a regular file")
	u.Run("install", "bundle.tar", "--no-start")
	u.Resume().Get("/files/example.org/absent")
	assert.Contains(t, u.Run("status").Stdout, "example.org/absent")
	assert.Equal(t, content, u.Read("private"))
	assert.Equal(t, "600 0 0\n", u.Expect(0, "stat", "-c", "%a %u %g", private).Stdout)
}

func TestAPasswordThatIsALinkIsNotRead(t *testing.T) {
	t.Parallel()
	u, _ := withFormat1Site(t)
	u.Run("access", "add", "nodes")
	private := u.Write("private", "root:only-for-root\n")
	for _, link := range []func(string, string) error{os.Symlink, os.Link} {
		require.NoError(t, os.Remove(u.Path("site/environments/.login-nodes")))
		require.NoError(t, link(private, u.Path("site/environments/.login-nodes")))
		assert.Empty(t, u.Expect(1, u.Binary, "access", "password", "nodes").Stdout)
	}
}

func TestALockOfAnotherUserHangsNothingAndOnlyAnAnswerIsRunning(t *testing.T) {
	t.Parallel()
	u, _ := withFormat1Site(t)
	for _, name := range []string{".", "misses", "misses/misses.json", "blobs", "blobs/sha256", "trust", "site.json", "ca.crt"} {
		file, err := os.Open(u.Path("site/" + name))
		require.NoError(t, err)
		defer file.Close()
		require.NoError(t, syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
	}
	assert.Regexp(t, `server +not running`, u.Run("status").Stdout)
	assert.NotContains(t, u.Run("install", "bundle.tar", "--no-start").Stderr, "running server")

	server := u.Command(u.Binary, "serve", "--listen", u.FreeAddress())
	u.Start(server, "serve.log")
	awaitLog(u, "listening on")
	assert.Regexp(t, `server +running`, u.Run("status").Stdout)
	require.NoError(t, server.Process.Signal(syscall.SIGSTOP))
	assert.Regexp(t, `server +not running`, u.Run("status").Stdout)
}

// endCA gives the site's CA the end that v0.1.0 gave it under a wrong clock.
func endCA(u *harness.User, end time.Time) {
	pair, err := tls.LoadX509KeyPair(u.Path("site/ca.crt"), u.Path("site/ca.key"))
	require.NoError(u.T, err)
	pair.Leaf.NotAfter = end
	der, err := x509.CreateCertificate(rand.Reader, pair.Leaf, pair.Leaf, pair.Leaf.PublicKey, pair.PrivateKey)
	require.NoError(u.T, err)
	u.Write("site/ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
}

func TestAnInstallMendsTheCAOfAWrongClock(t *testing.T) {
	t.Parallel()
	u, _ := withFormat1Site(t)
	key := u.Read("site/ca.key")
	endCA(u, time.Date(1999, time.December, 25, 0, 0, 0, 0, time.UTC))
	status := u.Expect(1, u.Binary, "status")
	assert.Regexp(t, `ca .*valid until 1999-12-25`, status.Stdout)
	assert.Contains(t, status.Stderr, "install any bundle again")

	// Nodes can work with a CA that ends too early, and have to go on working.
	endCA(u, time.Now().AddDate(3, 0, 0))
	u.Write("node-ca.crt", u.Read("site/ca.crt"))
	endCA(u, time.Date(1999, time.December, 25, 0, 0, 0, 0, time.UTC))
	assert.Contains(t, u.Run("install", "bundle.tar", "--no-start").Stderr, "spraycan deploy")
	assert.Regexp(t, `ca .*valid until 2\d{3}-.*1999-12-25 on nodes`, u.Run("status").Stdout)
	assert.Equal(t, key, u.Read("site/ca.key"))
	site := u.Resume()
	requireTrusted(u, "site/ca.crt", site.Address)
	requireTrusted(u, "node-ca.crt", site.Address)
}
