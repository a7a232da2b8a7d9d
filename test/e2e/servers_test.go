package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/spraycan/spraycan/test/harness"
)

// serveDir is an upstream for a directory of packages.
func serveDir(t testing.TB, dir string) *httptest.Server {
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(server.Close)
	return server
}

// registryConfig has Debian's docker-registry listen at an address, and ask for a login.
func registryConfig(u *harness.User, address, name, password string) string {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	require.NoError(u.T, err)
	return u.Write("registry.yml", fmt.Sprintf(`version: 0.1
log: {level: error}
storage: {filesystem: {rootdirectory: %q}}
http: {addr: %q}
auth: {htpasswd: {realm: test, path: %q}}
`, u.Path("storage"), address, u.Write("htpasswd", name+":"+string(hash)+"\n")))
}

// dockerLogin makes this the one login of the user's Docker config.
func dockerLogin(u *harness.User, address, name, password string) {
	u.Write(".docker/config.json", fmt.Sprintf(`{"auths": {%q: {"username": %q, "password": %q}}}`, address, name, password))
}

// selfSigned writes name.pem and name-key.pem.
func selfSigned(u *harness.User, name string, template *x509.Certificate) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(u.T, err)
	template.Subject.CommonName, template.NotAfter = name, time.Now().Add(time.Hour)
	public, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(u.T, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(u.T, err)
	write := func(file, kind string, der []byte) string {
		return u.Write(file, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	pair, err := tls.LoadX509KeyPair(write(name+".pem", "CERTIFICATE", public), write(name+"-key.pem", "PRIVATE KEY", private))
	require.NoError(u.T, err)
	return pair
}

// serveTLS answers for loopback and for the hosts, under a CA that it writes as company.pem.
func serveTLS(u *harness.User, handler http.Handler, config *tls.Config, hosts ...string) *httptest.Server {
	config.Certificates = []tls.Certificate{selfSigned(u, "company", &x509.Certificate{
		DNSNames: hosts, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	})}
	server := httptest.NewUnstartedServer(handler)
	server.TLS, server.Config.ErrorLog = config, log.New(io.Discard, "", 0)
	server.StartTLS()
	u.T.Cleanup(server.Close)
	return server
}

// serveEntitled starts an upstream that the user trusts, and that asks for their entitlement.pem.
func serveEntitled(u *harness.User, handler http.Handler) *httptest.Server {
	entitled := x509.NewCertPool()
	entitled.AddCert(selfSigned(u, "entitlement", &x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}).Leaf)
	u.Env = append(u.Env, "SSL_CERT_FILE="+u.Path("company.pem"))
	return serveTLS(u, handler, &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: entitled})
}
