package site

import (
	"crypto/x509"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/test/need"
)

func verify(t *testing.T, s *Site, host string, now time.Time) error {
	ca, err := s.CA()
	require.NoError(t, err)
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(ca))
	certificate, err := s.Certificate(now)
	require.NoError(t, err)
	_, err = certificate.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, CurrentTime: now})
	return err
}

func TestANewAddressAndARenewalKeepTheCA(t *testing.T) {
	dir, b, now := t.TempDir(), release(t, 1, "one"), time.Now()
	ca, err := install(t, dir, b).CA()
	require.NoError(t, err)
	s, err := Install(t.Context(), dir, b.Reader(), InstallOptions{Addresses: []string{"[FD00::5]:443", "Site.Example"}})
	require.NoError(t, err)
	assert.Equal(t, []string{"https://[fd00::5]:443", "https://site.example:8443"}, s.URLs())
	assert.Equal(t, ":443", s.ListenAddress())
	assert.NoError(t, verify(t, s, "fd00::5", now))
	assert.Error(t, verify(t, s, "127.0.0.1", now))
	assert.NoError(t, verify(t, s, "site.example", now.AddDate(-10, 0, 0)), "a slow clock")
	assert.NoError(t, verify(t, s, "site.example", now.AddDate(25, 0, 0)), "a long life")
	kept, err := s.CA()
	require.NoError(t, err)
	assert.Equal(t, ca, kept)

	require.NoError(t, os.Remove(s.CAKeyFile()))
	_, err = Install(t.Context(), dir, b.Reader(), InstallOptions{})
	assert.ErrorContains(t, err, "restore it")
}

func TestASlowClockAtTheFirstInstallDoesNotShortenTheCA(t *testing.T) {
	dir := t.TempDir()
	b := release(t, 1, "one")
	var s *Site
	synctest.Test(t, func(t *testing.T) { s = install(t, dir, b) }) // Its clock starts in 2000.
	assert.NoError(t, verify(t, s, "127.0.0.1", time.Date(2055, time.January, 1, 0, 0, 0, 0, time.UTC)))
}

func TestYourOwnCertificate(t *testing.T) {
	openssl, keys, dir, b := need.Tool(t, "openssl"), t.TempDir(), t.TempDir(), release(t, 1, "one")
	file := func(name string) string { return filepath.Join(keys, name) }
	request := func(name string, args ...string) {
		out, err := exec.Command(openssl, append([]string{"req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
			"-days", "20", "-subj", "/CN=" + name, "-keyout", file(name + ".key"), "-out", file(name + ".crt")}, args...)...).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	request("ca")
	request("stranger")
	request("leaf", "-CA", file("ca.crt"), "-CAkey", file("ca.key"), "-addext", "subjectAltName=DNS:site.example")
	own := func(key, ca, address string) (*Site, error) {
		return Install(t.Context(), dir, b.Reader(), InstallOptions{
			Pub: b.Pub, Addresses: []string{address}, Transport: OwnCertificate, CertFile: file("leaf.crt"), KeyFile: file(key), CAFile: file(ca),
		})
	}
	for message, args := range map[string][3]string{
		"its unencrypted key": {"ca.key", "ca.crt", "site.example"},
		"does not verify":     {"leaf.key", "stranger.crt", "site.example"},
		"is not for 10.0.0.5": {"leaf.key", "ca.crt", "10.0.0.5"},
	} {
		_, err := own(args[0], args[1], args[2])
		assert.ErrorIs(t, err, fault.Usage)
		assert.ErrorContains(t, err, message)
	}
	_, err := own("leaf.key", "ca.crt", "site.example")
	require.NoError(t, err)

	s, err := Install(t.Context(), dir, b.Reader(), InstallOptions{})
	require.NoError(t, err)
	assert.NoError(t, verify(t, s, "site.example", time.Now()))
	assert.NoFileExists(t, s.CAKeyFile())
	require.Len(t, s.Status(time.Time{}).Warnings, 2)
	assert.Regexp(t, "the CA .* valid only until.*the server's certificate is valid only until", s.Status(time.Time{}).Warnings)

	s, err = Install(t.Context(), dir, b.Reader(), InstallOptions{Transport: SiteCA})
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(dir, "ca.crt"), s.CAFile())
	assert.NoError(t, verify(t, s, "site.example", time.Now()))
}

func TestACertificateIsWarnedOfForItsLast30Days(t *testing.T) {
	expires := time.Date(2030, time.January, 31, 12, 0, 0, 0, time.UTC)
	from := expires.AddDate(0, 0, -30)
	assert.Empty(t, ExpiryWarning(expires, from.Add(-time.Second)))
	assert.Contains(t, ExpiryWarning(expires, from), "valid only until 2030-01-31")
}
