package site

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/spraycan/spraycan/internal/site/address"
	"github.com/spraycan/spraycan/internal/site/ca"
	"github.com/spraycan/spraycan/internal/ui"
)

// expiryNotice is how long before its end a certificate is warned of.
const expiryNotice = 30 * 24 * time.Hour

func (s *Site) authority() ca.Authority { return ca.Authority{Dir: s.dir} }

// CAFile is the path of the CA that nodes must trust. It is empty for plain HTTP, and for a
// certificate of the user's whose CA the nodes have already.
func (s *Site) CAFile() string {
	switch {
	case s.state.usesSiteCA():
		return s.path(ca.CAFile)
	case s.state.OwnCertificate && s.state.OwnCA:
		return s.path(ca.OwnCAFile)
	}
	return ""
}

// CA is the PEM in [Site.CAFile], or nil.
func (s *Site) CA() ([]byte, error) {
	if s.CAFile() == "" {
		return nil, nil
	}
	return os.ReadFile(s.CAFile())
}

// CAKeyFile is the path of the key of the site's CA, which only the site's owner may read.
func (s *Site) CAKeyFile() string { return s.path(ca.KeyFile) }

// Certificate returns what the server presents. Whoever can read the CA's key gets a new one if
// need be, as [ca.Authority.ServerCertificate] says.
func (s *Site) Certificate(now time.Time) (*tls.Certificate, error) {
	if s.state.OwnCertificate {
		return ca.LoadPair(s.path(ca.OwnFile))
	}
	return s.authority().ServerCertificate(address.Hosts(s.state.Addresses), now.Add(ca.RenewAhead))
}

// OwnCertificateExpires is when the user's certificate ends, and zero if the site has none.
func (s *Site) OwnCertificateExpires() time.Time { return s.state.OwnExpires }

// writeCertificates makes the files that the site's endpoint needs.
func (s *Site) writeCertificates(own *ca.Own, now time.Time, log *ui.Log) error {
	if own != nil {
		return own.Write(s.dir)
	}
	if !s.state.usesSiteCA() {
		return nil
	}
	validity, err := s.authority().Ensure(now)
	if err != nil {
		return err
	}
	if validity.Created {
		s.state.EarlierCAExpires = time.Time{}
	}
	if !validity.ExtendedFrom.IsZero() {
		s.state.EarlierCAExpires = validity.ExtendedFrom
		log.Printf("the site's CA was valid only until %s, and now is until %s, with the same key; "+
			"run `spraycan deploy` for each environment, so that its nodes get the new date",
			validity.ExtendedFrom.Format(time.DateOnly), validity.Expires.Format(time.DateOnly))
	}
	_, err = s.authority().ServerCertificate(address.Hosts(s.state.Addresses), validity.Expires)
	return err
}

// checkCertificates puts their dates in status. It fails if nodes cannot accept the server.
func (s *Site) checkCertificates(status *Status) error {
	var certificateErr, caErr error
	status.CertificateExpires, certificateErr = s.certificateExpiry()
	status.CAExpires, caErr = s.caExpiry()
	if s.state.usesSiteCA() {
		status.EarlierCAExpires = s.state.EarlierCAExpires
	}
	problems := []error{certificateErr, caErr}
	now := time.Now()
	report := func(expires time.Time, warning string) {
		switch {
		case warning == "":
		case expires.Before(now):
			problems = append(problems, errors.New(warning))
		default:
			status.Warnings = append(status.Warnings, warning)
		}
	}
	report(status.CAExpires, s.caWarning(status.CAExpires, now))
	report(status.CertificateExpires, ExpiryWarning(status.CertificateExpires, now))
	return errors.Join(problems...)
}

// caExpiry is when the last of the certificates that nodes trust ends.
func (s *Site) caExpiry() (expires time.Time, err error) {
	if s.CAFile() == "" {
		return expires, nil
	}
	certificates, err := ca.ReadCertificates(s.CAFile())
	for _, certificate := range certificates {
		if certificate.NotAfter.After(expires) {
			expires = certificate.NotAfter
		}
	}
	return expires, err
}

// caWarning says what to do about a CA that ends soon, and is otherwise empty.
func (s *Site) caWarning(expires, now time.Time) string {
	notice := ca.ExtendAhead
	remedy := "install any bundle again to extend it"
	if s.state.OwnCertificate {
		notice = expiryNotice
		remedy = "install any bundle again with a new --cert, --key and --ca"
	}
	if expires.IsZero() || expires.Sub(now) >= notice {
		return ""
	}
	return fmt.Sprintf("the CA that nodes trust is valid only until %s; %s, and then deploy each environment",
		expires.Format(time.DateOnly), remedy)
}

func (s *Site) certificateExpiry() (time.Time, error) {
	if s.PlainHTTP() {
		return time.Time{}, nil
	}
	name := ca.ServerFile
	if s.state.OwnCertificate {
		name = ca.OwnFile
	}
	pair, err := ca.LoadPair(s.path(name))
	if errors.Is(err, fs.ErrPermission) {
		return s.OwnCertificateExpires(), nil
	}
	if err != nil {
		return time.Time{}, err
	}
	return pair.Leaf.NotAfter, nil
}

// ExpiryWarning says what to do about a server certificate with at most 30 days left, and is otherwise empty.
func ExpiryWarning(expires, now time.Time) string {
	if expires.IsZero() || expires.Sub(now) > expiryNotice {
		return ""
	}
	return fmt.Sprintf("the server's certificate is valid only until %s; install any bundle again to renew it, "+
		"with a new --cert and --key if it is your own", expires.Format(time.DateOnly))
}
