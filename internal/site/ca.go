package site

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"time"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/ui"
)

const (
	caFile     = "ca.crt"
	caKeyFile  = "ca.key"
	ownCAFile  = "own-ca.crt"
	serverFile = "tls/server.pem"
	ownFile    = "tls/own.pem"

	year   = 365 * 24 * time.Hour
	caLife = 30 * year
	// An install extends a CA that has less than extendAhead left.
	extendAhead = 10 * year
	renewAhead  = year
)

// earliestNow is a date that has passed, whatever the host's clock says.
var earliestNow = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// CAFile is the path of the CA that nodes must trust. It is empty for plain HTTP, and for a
// certificate of the user's whose CA the nodes have already.
func (s *Site) CAFile() string {
	switch {
	case s.PlainHTTP() || s.state.OwnCertificate && !s.state.OwnCA:
		return ""
	case s.state.OwnCertificate:
		return s.path(ownCAFile)
	}
	return s.path(caFile)
}

// CA is the PEM in [Site.CAFile], or nil.
func (s *Site) CA() ([]byte, error) {
	if s.CAFile() == "" {
		return nil, nil
	}
	return os.ReadFile(s.CAFile())
}

// Certificate returns what the server presents. An install issues one that lasts as long as the CA,
// so that the service needs no key that can sign. Whoever can read the CA's key also gets a new one
// here, if it is damaged, has under a year left, or is not for the site's addresses. If that fails,
// the old one, if any, comes back with the error.
func (s *Site) Certificate(now time.Time) (*tls.Certificate, error) {
	if s.state.OwnCertificate {
		return loadPair(s.path(ownFile))
	}
	return s.certificateUntil(now.Add(renewAhead))
}

// certificateUntil issues the server's certificate again, unless it lasts until then, or as long as the CA.
func (s *Site) certificateUntil(end time.Time) (*tls.Certificate, error) {
	current, currentErr := loadPair(s.path(serverFile))
	ca, err := s.readCA()
	if err != nil {
		return current, err
	}
	if ca.NotAfter.Before(end) {
		end = ca.NotAfter
	}
	if currentErr == nil && !current.Leaf.NotAfter.Before(end) && s.isFor(current.Leaf, ca) {
		return current, nil
	}
	if err := s.issueServerCertificate(); err != nil {
		return current, errors.Join(currentErr, fmt.Errorf("issuing the server's certificate: %w", err))
	}
	return loadPair(s.path(serverFile))
}

// isFor reports whether the site's CA issued the certificate for the site's hosts and no others.
func (s *Site) isFor(leaf, ca *x509.Certificate) bool {
	hosts := s.state.hosts()
	return leaf.CheckSignatureFrom(ca) == nil && len(leaf.DNSNames)+len(leaf.IPAddresses) == len(hosts) &&
		!slices.ContainsFunc(hosts, func(host string) bool { return leaf.VerifyHostname(host) != nil })
}

// loadPair reads a certificate and its key from a file in tls/, which the service of v0.1.0 can write.
func loadPair(path string) (*tls.Certificate, error) {
	data, err := readRegular(path, maxPairSize)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(data, data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &pair, nil
}

// loadLeaf is loadPair for the certificate alone.
func loadLeaf(path string) (*x509.Certificate, error) {
	pair, err := loadPair(path)
	if err != nil {
		return nil, err
	}
	return pair.Leaf, nil
}

func (s *Site) loadCAPair() (*tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(s.path(caFile), s.path(caKeyFile))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.path(caFile), err)
	}
	return &pair, nil
}

func (s *Site) readCA() (*x509.Certificate, error) {
	certificates, err := readCertificates(s.path(caFile))
	if err != nil {
		return nil, err
	}
	return certificates[0], nil
}

func readCertificates(path string) ([]*x509.Certificate, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	certificates, err := parseCertificates(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return certificates, nil
}

func parseCertificates(data []byte) ([]*x509.Certificate, error) {
	var der []byte
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			der = append(der, block.Bytes...)
		}
	}
	if der == nil {
		return nil, errors.New("it holds no PEM certificate")
	}
	return x509.ParseCertificates(der)
}

// checkCA refuses a CA that is there but unusable. Nodes trust it, so it is never replaced unasked.
func (s *Site) checkCA() error {
	if _, err := os.Stat(s.path(caFile)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if _, err := s.loadCAPair(); err != nil {
		return fmt.Errorf("the site's CA: %w; restore it, or remove %s for a new CA, which every node must then be given", err, caFile)
	}
	return nil
}

// ensureCA makes the site's CA, or extends one that ends soon, as one made under a wrong clock does.
// It returns when the CA ends.
func (s *Site) ensureCA(now time.Time, log *ui.Log) (time.Time, error) {
	if now.Before(earliestNow) {
		now = earliestNow
	}
	end := now.Add(caLife)
	ca, err := s.readCA()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		s.state.EarlierCAExpires = time.Time{}
		return end, s.createCA(end)
	case err != nil:
		return end, err
	case ca.NotAfter.Sub(now) >= extendAhead:
		return ca.NotAfter, nil
	}
	if err := s.extendCA(end); err != nil {
		return end, err
	}
	s.state.EarlierCAExpires = ca.NotAfter
	log.Printf("the site's CA was valid only until %s, and now is until %s, with the same key; "+
		"run `spraycan deploy` for each environment, so that its nodes get the new date",
		ca.NotAfter.Format(time.DateOnly), end.Format(time.DateOnly))
	return end, nil
}

// extendCA signs the CA again with a later end. Its name and key stay, so nodes accept the server
// with either copy, for as long as theirs lasts.
func (s *Site) extendCA(end time.Time) error {
	ca, err := s.loadCAPair()
	if err != nil {
		return err
	}
	template := *ca.Leaf
	template.SerialNumber = nil // The library picks a new one.
	template.NotAfter = end
	der, err := x509.CreateCertificate(rand.Reader, &template, &template, ca.Leaf.PublicKey, ca.PrivateKey)
	if err != nil {
		return err
	}
	return fileio.WriteFileAtomic(s.path(caFile), certificatePEM(der), 0o644)
}

func (s *Site) createCA(end time.Time) error {
	certificate, key, err := issue(&x509.Certificate{
		// Each site's CA has a name of its own, as a node may trust several.
		Subject:  pkix.Name{CommonName: "spraycan site CA " + rand.Text()[:8]},
		NotAfter: end, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		IsCA: true, MaxPathLenZero: true,
	}, nil)
	if err != nil {
		return err
	}
	if err := fileio.WriteFileAtomic(s.path(caKeyFile), key, 0o600); err != nil {
		return err
	}
	return fileio.WriteFileAtomic(s.path(caFile), certificate, 0o644)
}

func (s *Site) issueServerCertificate() error {
	ca, err := s.loadCAPair()
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: "spraycan site"},
		NotAfter: ca.Leaf.NotAfter, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range s.state.hosts() {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	certificate, key, err := issue(template, ca)
	if err != nil {
		return err
	}
	// One file cannot be caught with a new certificate and an old key. Its group is its directory's.
	return fileio.WriteFileAtomic(s.path(serverFile), append(certificate, key...), 0o640)
}

// issue makes a key and its certificate, as PEM. With no issuer the certificate signs itself.
func issue(template *x509.Certificate, issuer *tls.Certificate) (certificate, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	public, err := private.PublicKey.Bytes()
	if err != nil {
		return nil, nil, err
	}
	id := sha256.Sum256(public)
	template.SubjectKeyId, template.BasicConstraintsValid = id[:20], true
	// Nodes with no time server can be years behind.
	template.NotBefore = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	parent, signer := template, crypto.PrivateKey(private)
	if issuer != nil {
		parent, signer = issuer.Leaf, issuer.PrivateKey
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, &private.PublicKey, signer)
	if err != nil {
		return nil, nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	return certificatePEM(der), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), err
}

func certificatePEM(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}
