package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// companyServer serves handler over TLS for the hosts, and returns its address and its CA's file.
func (p *project) companyServer(handler http.Handler, hosts ...string) (address, ca string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(p.T, err)
	template := &x509.Certificate{
		DNSNames: hosts, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "company CA"
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(p.T, err)
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	p.T.Cleanup(server.Close)
	return server.Listener.Addr().String(), p.Write("company.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
}

func TestOneCompanyCACoversEveryDownload(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.publishRelease("top", 1)
	address, ca := p.companyServer(p.up)
	upstreams := strings.ReplaceAll(p.up.Spec(), p.up.URL, "https://"+address)
	p.Write("spraycan.yaml", "name: prod\n"+miniSpec+upstreams)
	message := p.failBuild(1)
	assert.Regexp(t, `/kubelet .*set SSL_CERT_FILE`, message)
	assert.Regexp(t, `pause:3.10: .*unknown authority`, message)

	p.Env = append(p.Env, "SSL_CERT_FILE="+p.Path("absent.pem"))
	assert.Contains(t, p.failBuild(2), "absent.pem")
	p.Env = append(p.Env, "SSL_CERT_FILE="+p.Path("hosts.ini"))
	assert.Contains(t, p.failBuild(2), "holds no PEM certificate")

	p.Env = append(p.Env, "SSL_CERT_FILE="+ca)
	p.Write("spraycan.yaml", "name: prod\nkubespray: {version: v2.31.0}\ncontroller: false\n"+upstreams)
	p.build("prod.tar")
	assert.NotEmpty(t, p.locked(releaseURL).Digest)
}

func TestEveryDownloadFollowsTheProxy(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.publishRelease("top", 1)
	hosts := []string{"dl.k8s.io", "github.com", "quay.io", "registry.k8s.io"}
	// The proxy leads every host to this server on loopback, which answers under the real names.
	address, ca := p.companyServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if rest, ok := strings.CutPrefix(r.URL.Path, "/v2/"); !ok {
			r.URL.Path = "/files/" + r.Host + r.URL.Path
		} else if rest != "" {
			r.URL.Path = "/v2/" + r.Host + "/" + rest
		}
		p.up.ServeHTTP(w, r)
	}), hosts...)
	var tunnelled sync.Map
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tunnelled.Store(r.Host, true)
		client, _, hijackErr := http.NewResponseController(w).Hijack()
		server, dialErr := net.Dial("tcp", address)
		if !assert.NoError(t, hijackErr) || !assert.NoError(t, dialErr) {
			return
		}
		defer client.Close()
		defer server.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	}))
	defer proxy.Close()
	p.UseProxy(proxy.URL)
	p.Env = append(p.Env, "SSL_CERT_FILE="+ca)

	p.Build("name: prod\nkubespray: {version: v2.31.0}\ncontroller: false\n")
	for _, host := range hosts {
		_, ok := tunnelled.Load(host + ":443")
		assert.True(t, ok, host)
	}
}

func TestLoginsComeFromNetrcAndTheDockerConfig(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.up.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		user, password, _ := r.BasicAuth()
		if user == map[bool]string{true: "images", false: "files"}[strings.HasPrefix(r.URL.Path, "/v2")] && password == "hunter2" {
			return false
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="upstream"`)
		w.WriteHeader(http.StatusUnauthorized)
		return true
	})
	message := p.failBuild(1)
	assert.Contains(t, message, "put it in .netrc")
	assert.Contains(t, message, "`docker login`")

	p.Write(".netrc", "machine 127.0.0.1\r\n  login files\r\n  password hunter2\r\n")
	p.Write(".docker/config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`,
		strings.TrimPrefix(p.up.URL, "http://"), base64.StdEncoding.EncodeToString([]byte("images:hunter2"))))
	result := p.build("prod.tar")
	data, err := os.ReadFile(p.Path("prod.tar"))
	require.NoError(t, err)
	assert.False(t, strings.Contains(string(data)+result.Stderr, "hunter2"))
}
