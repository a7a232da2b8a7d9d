package ca

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/spraycan/spraycan/internal/fileio"
)

// ServerCertificate returns the server's certificate for hosts. It first issues a new one if the present
// one is damaged, is for other hosts, or ends before both the given time and the CA. If that fails,
// the present one, if any, comes back with the error.
func (a Authority) ServerCertificate(hosts []string, until time.Time) (*tls.Certificate, error) {
	current, currentErr := LoadPair(a.path(ServerFile))
	issuer, err := a.load()
	if err != nil {
		return current, err
	}
	if issuer.NotAfter.Before(until) {
		until = issuer.NotAfter
	}
	if currentErr == nil && !current.Leaf.NotAfter.Before(until) && isIssuedFor(current.Leaf, issuer, hosts) {
		return current, nil
	}
	if err := a.issueServerCertificate(hosts); err != nil {
		return current, errors.Join(currentErr, fmt.Errorf("issuing the server's certificate: %w", err))
	}
	return LoadPair(a.path(ServerFile))
}

// isIssuedFor reports whether issuer has signed the certificate for these hosts and no others.
func isIssuedFor(leaf, issuer *x509.Certificate, hosts []string) bool {
	for _, host := range hosts {
		if leaf.VerifyHostname(host) != nil {
			return false
		}
	}
	names := len(leaf.DNSNames) + len(leaf.IPAddresses)
	return names == len(hosts) && leaf.CheckSignatureFrom(issuer) == nil
}

func (a Authority) issueServerCertificate(hosts []string) error {
	issuer, err := a.loadWithKey()
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: "spraycan site"},
		NotAfter: issuer.Leaf.NotAfter, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	certificate, key, err := issue(template, issuer)
	if err != nil {
		return err
	}
	// With both in one file, no reader sees a new certificate with an old key. Its group is its directory's.
	return fileio.WriteFileAtomic(a.path(ServerFile), append(certificate, key...), 0o640)
}
