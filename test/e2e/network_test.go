package e2e

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOneCompanyCACoversEveryDownload(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.publishRelease()
	upstreams := strings.ReplaceAll(p.up.Spec(), p.up.URL, serveTLS(p.User, p.up, &tls.Config{}).URL)
	p.Write("spraycan.yaml", "name: prod\n"+miniSpec+upstreams)
	message := p.failBuild(1)
	assert.Regexp(t, `/kubelet .*set SSL_CERT_FILE`, message)
	assert.Regexp(t, `pause:3.10: .*unknown authority`, message)

	p.Env = append(p.Env, "SSL_CERT_FILE="+p.Path("absent.pem"))
	assert.Contains(t, p.failBuild(2), "absent.pem")
	p.Env = append(p.Env, "SSL_CERT_FILE="+p.Path("hosts.ini"))
	assert.Contains(t, p.failBuild(2), "holds no PEM certificate")

	p.Env = append(p.Env, "SSL_CERT_FILE="+p.Path("company.pem"))
	p.Write("spraycan.yaml", "name: prod\nkubespray: {version: v2.31.0}\ncontroller: false\n"+upstreams)
	p.build("prod.tar")
	assert.NotEmpty(t, p.locked(releaseURL).Digest)
}

func TestEveryDownloadFollowsTheProxy(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.publishRelease()
	hosts := []string{"dl.k8s.io", "github.com", "quay.io", "registry.k8s.io"}
	// The proxy leads every host to this server on loopback, which answers under the real names.
	internet := serveTLS(p.User, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if rest, ok := strings.CutPrefix(r.URL.Path, "/v2/"); !ok {
			r.URL.Path = "/files/" + r.Host + r.URL.Path
		} else if rest != "" {
			r.URL.Path = "/v2/" + r.Host + "/" + rest
		}
		p.up.ServeHTTP(w, r)
	}), &tls.Config{}, hosts...)
	var tunnelled sync.Map
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tunnelled.Store(r.Host, true)
		client, _, hijackErr := http.NewResponseController(w).Hijack()
		server, dialErr := net.Dial("tcp", internet.Listener.Addr().String())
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
	p.Env = append(p.Env, "SSL_CERT_FILE="+p.Path("company.pem"))

	p.Build("name: prod\nkubespray: {version: v2.31.0}\ncontroller: false\n")
	for _, host := range hosts {
		_, ok := tunnelled.Load(host + ":443")
		assert.True(t, ok, host)
	}
}

func TestLoginsComeFromNetrcAndTheDockerConfig(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.up.Inject(func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
		user, password, _ := r.BasicAuth()
		if user == map[bool]string{true: "images", false: "files"}[strings.HasPrefix(r.URL.Path, "/v2")] && password == "hunter2" {
			next(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="upstream"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	message := p.failBuild(1)
	assert.Contains(t, message, "put it in .netrc")
	assert.Contains(t, message, "`docker login`")

	p.Write(".netrc", "machine 127.0.0.1\r\n  login files\r\n  password hunter2\r\n")
	p.Write(".docker/config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`,
		strings.TrimPrefix(p.up.URL, "http://"), base64.StdEncoding.EncodeToString([]byte("images:hunter2"))))
	result := p.build("prod.tar")
	assert.False(t, strings.Contains(p.Read("prod.tar")+result.Stderr, "hunter2"))
}
