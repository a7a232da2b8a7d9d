package server

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/test/bundletest"
)

// zarf-dev/zarf#3367: a certificate from install time ran out, and the cluster broke.
func TestARunningServerStaysTrustedForDecadesWithoutTheCAsKey(t *testing.T) {
	t.Parallel()
	s := serve(t, repositories())
	require.NoError(t, os.Remove(s.site.CAKeyFile()))
	h := s.handler()
	now := time.Now()
	roots := s.client.Transport.(*http.Transport).TLSClientConfig.RootCAs
	keeper := &certificateKeeper{server: h.Server, now: func() time.Time { return now }}
	for range 29 {
		now = now.AddDate(1, 0, 0)
		certificate, err := keeper.get(&tls.ClientHelloInfo{})
		require.NoError(t, err)
		_, err = certificate.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "127.0.0.1", CurrentTime: now})
		require.NoError(t, err)
	}
	assert.NotContains(t, h.log.String(), "warning")
}

func TestYourOwnCertificateIsWarnedOfInTheLog(t *testing.T) {
	t.Parallel()
	other, b := serve(t, repositories()), bundletest.New(t, repositories())
	pair := filepath.Join(other.dir, "tls/server.pem")
	own, err := site.Install(t.Context(), t.TempDir(), b.Reader(), site.InstallOptions{
		Pub: b.Pub, Addresses: []string{other.address}, Transport: site.OwnCertificate, CertFile: pair, KeyFile: pair,
	})
	require.NoError(t, err)
	for days, warned := range map[int]bool{31: false, 30: true, -1: true} {
		h := (&served{t: t, site: own}).handler()
		keeper := &certificateKeeper{server: h.Server, now: func() time.Time { return own.OwnCertificateExpires().AddDate(0, 0, -days) }}
		_, err := keeper.get(&tls.ClientHelloInfo{})
		require.NoError(t, err)
		assert.Equal(t, warned, strings.Contains(h.log.String(), "valid only until"), days)
	}
}
