// Package ca keeps a site's certificate authority and the certificate that its server presents.
// The server's certificate lasts as long as the CA, so the service needs no key that can sign.
package ca

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spraycan/spraycan/internal/fileio"
)

// The files of a site's certificates, below its directory.
const (
	CAFile     = "ca.crt"
	KeyFile    = "ca.key"
	ServerFile = "tls/server.pem"
	// OwnFile has the user's own certificate and its key, and OwnCAFile the CA behind that.
	OwnFile   = "tls/own.pem"
	OwnCAFile = "own-ca.crt"
)

const (
	year     = 365 * 24 * time.Hour
	lifetime = 30 * year
	// ExtendAhead is how long before its end [Authority.Ensure] extends the CA.
	ExtendAhead = 10 * year
	// RenewAhead is how long before its end a server renews a certificate that v0.1.0 issued.
	RenewAhead = year
)

// earliestNow is a date that has passed, whatever the host's clock says.
var earliestNow = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// Authority is the CA of the site in Dir.
type Authority struct{ Dir string }

// Validity is what [Authority.Ensure] has found or done.
type Validity struct {
	Expires time.Time
	Created bool
	// ExtendedFrom is the earlier end of a CA that was just extended, and is otherwise zero.
	ExtendedFrom time.Time
}

func (a Authority) path(name string) string { return filepath.Join(a.Dir, name) }

// Check refuses a CA that is there but unusable. Nodes trust it, so it is never replaced unasked.
func (a Authority) Check() error {
	if _, err := os.Stat(a.path(CAFile)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if _, err := a.loadWithKey(); err != nil {
		return fmt.Errorf("the site's CA: %w; restore it, or remove %s for a new CA, "+
			"which every node must then be given", err, CAFile)
	}
	return nil
}

// Ensure makes the CA, or extends one that ends soon, as one made under a wrong clock does.
func (a Authority) Ensure(now time.Time) (Validity, error) {
	if now.Before(earliestNow) {
		now = earliestNow
	}
	end := now.Add(lifetime)
	current, err := a.load()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Validity{Expires: end, Created: true}, a.create(end)
	case err != nil:
		return Validity{}, err
	case current.NotAfter.Sub(now) < ExtendAhead:
		return Validity{Expires: end, ExtendedFrom: current.NotAfter}, a.extend(end)
	}
	return Validity{Expires: current.NotAfter}, nil
}

func (a Authority) create(end time.Time) error {
	template := &x509.Certificate{
		// Each site's CA has a name of its own, as a node may trust several.
		Subject:  pkix.Name{CommonName: "spraycan site CA " + rand.Text()[:8]},
		NotAfter: end, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		IsCA: true, MaxPathLenZero: true,
	}
	certificate, key, err := issue(template, nil)
	if err != nil {
		return err
	}
	if err := fileio.WriteFileAtomic(a.path(KeyFile), key, 0o600); err != nil {
		return err
	}
	return fileio.WriteFileAtomic(a.path(CAFile), certificate, 0o644)
}

// extend signs the CA again with a later end. Its name and key stay, so nodes accept the server
// with either copy, for as long as theirs lasts.
func (a Authority) extend(end time.Time) error {
	current, err := a.loadWithKey()
	if err != nil {
		return err
	}
	template := *current.Leaf
	template.SerialNumber = nil // The library picks a new one.
	template.NotAfter = end
	der, err := x509.CreateCertificate(rand.Reader, &template, &template, current.Leaf.PublicKey, current.PrivateKey)
	if err != nil {
		return err
	}
	return fileio.WriteFileAtomic(a.path(CAFile), certificatePEM(der), 0o644)
}

// IsKeyShared reports whether others than the site's owner can read the CA's key, as the service
// of v0.1.0 could.
func (a Authority) IsKeyShared() bool {
	const groupAndOthers = 0o077
	info, err := os.Stat(a.path(KeyFile))
	return err == nil && info.Mode().Perm()&groupAndOthers != 0
}

// ProtectKey lets only the site's owner read the CA's key.
func (a Authority) ProtectKey() error {
	if !a.IsKeyShared() {
		return nil
	}
	return os.Chmod(a.path(KeyFile), 0o600)
}

func (a Authority) load() (*x509.Certificate, error) {
	certificates, err := ReadCertificates(a.path(CAFile))
	if err != nil {
		return nil, err
	}
	return certificates[0], nil
}

func (a Authority) loadWithKey() (*tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(a.path(CAFile), a.path(KeyFile))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.path(CAFile), err)
	}
	return &pair, nil
}
