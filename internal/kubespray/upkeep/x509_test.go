package upkeep

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

// authority is a CA whose files, ca.crt and ca.key, are in dir.
type authority struct {
	t           *testing.T
	dir         string
	certificate *x509.Certificate
	key         crypto.Signer
}

func newAuthority(t *testing.T, key crypto.Signer) *authority {
	need.Tool(t, "openssl")
	a := &authority{t: t, dir: t.TempDir(), key: key}
	a.certificate = &x509.Certificate{
		Subject: pkix.Name{CommonName: "kubernetes"}, NotAfter: time.Now().AddDate(10, 0, 0),
		NotBefore: time.Now().AddDate(-3, 0, 0), IsCA: true, BasicConstraintsValid: true,
	}
	a.certificate = a.sign(a.certificate, key)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	for name, block := range map[string]*pem.Block{
		"ca.crt": {Type: "CERTIFICATE", Bytes: a.certificate.Raw}, "ca.key": {Type: "PRIVATE KEY", Bytes: der},
	} {
		require.NoError(t, os.WriteFile(filepath.Join(a.dir, name), pem.EncodeToMemory(block), 0o600))
	}
	return a
}

func (a *authority) sign(template *x509.Certificate, key crypto.Signer) *x509.Certificate {
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)
	require.NoError(a.t, err)
	certificate, err := x509.ParseCertificate(der)
	require.NoError(a.t, err)
	return certificate
}

// call runs functions of x509.sh, with a certificate as $1.
func (a *authority) call(line string, c *x509.Certificate) (string, error) {
	script := "set -o pipefail\n" + string(x509Script) + line
	command := exec.Command("bash", "-c", script, "bash", base64.StdEncoding.EncodeToString(c.Raw))
	command.Dir = a.dir
	// kubespray has the system trust etcd's CA.
	command.Env = append(os.Environ(), "SSL_CERT_FILE=ca.crt")
	printed, err := command.Output()
	return string(printed), err
}

func newKey(t *testing.T) crypto.Signer {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	return key
}

func expiredServer(extra ...pkix.Extension) *x509.Certificate {
	end := time.Now().AddDate(0, 0, -1)
	return &x509.Certificate{
		Subject:   pkix.Name{CommonName: "system:node:cp1", Organization: []string{"system:nodes", "a/b+c, é"}},
		NotBefore: end.Add(-400 * 24 * time.Hour), NotAfter: end, BasicConstraintsValid: true,
		DNSNames: []string{"cp1", "localhost"}, IPAddresses: []net.IP{net.IPv6loopback, net.IPv4(192, 0, 2, 1)},
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},

		ExtraExtensions: extra,
	}
}

func TestSignAgainChangesOnlyTheDatesAndTheSerialNumber(t *testing.T) {
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	for _, keys := range [][2]crypto.Signer{{rsaKey, newKey(t)}, {newKey(t), rsaKey}} {
		ca := newAuthority(t, keys[0])
		private := pkix.Extension{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 32473, 1}, Value: []byte{5, 0}}
		old := ca.sign(expiredServer(private), keys[1])

		printed, err := ca.call(`is_signed_by ca.crt "$1" && sign_again "$1" ca.crt ca.key "$(lifetime_in_days "$1")"`, old)
		require.NoError(t, err)
		der, err := base64.StdEncoding.DecodeString(printed)
		require.NoError(t, err)
		renewed, err := x509.ParseCertificate(der)
		require.NoError(t, err)

		roots := x509.NewCertPool()
		roots.AddCert(ca.certificate)
		_, err = renewed.Verify(x509.VerifyOptions{Roots: roots, DNSName: "192.0.2.1"})
		require.NoError(t, err)
		assert.Equal(t, old.RawSubject, renewed.RawSubject)
		assert.Equal(t, old.RawSubjectPublicKeyInfo, renewed.RawSubjectPublicKeyInfo)
		assert.Subset(t, renewed.Extensions, old.Extensions)
		assert.NotEqual(t, old.SerialNumber, renewed.SerialNumber)
		assert.WithinDuration(t, time.Now().Add(400*24*time.Hour), renewed.NotAfter, time.Hour)
	}
}

func TestSignAgainDropsNoExtension(t *testing.T) {
	ca := newAuthority(t, newKey(t))
	comment := pkix.Extension{Id: asn1.ObjectIdentifier{2, 16, 840, 1, 113730, 1, 13}, Value: []byte{22, 1, 'x'}}
	printed, err := ca.call(`sign_again "$1" ca.crt ca.key 1 2>&1`, ca.sign(expiredServer(comment), newKey(t)))
	require.Error(t, err)
	assert.Equal(t, "cannot copy the extension Netscape Comment\n", printed)
}

func TestAnotherCAOfTheSameNameIsNotTheSigner(t *testing.T) {
	foreign := newAuthority(t, newKey(t)).sign(expiredServer(), newKey(t))
	_, err := newAuthority(t, newKey(t)).call(`is_signed_by ca.crt "$1"`, foreign)
	assert.Error(t, err)
}
