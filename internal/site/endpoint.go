package site

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/ui"
)

const (
	maxPEMSize = 1 << 20
	// maxPairSize holds a chain, a line end and a key.
	maxPairSize = 2*maxPEMSize + 1
)

// Transport is how a site is served.
type Transport int

// The transports. The zero value keeps what the site has, which for a new one is SiteCA.
const (
	SiteCA Transport = iota + 1
	PlainHTTP
	OwnCertificate
)

// ownCertificate is the user's certificate, checked and ready to be written.
type ownCertificate struct {
	leaf *x509.Certificate
	// pair is the chain and the key. ca is what nodes are to trust, if anything.
	pair, ca []byte
}

// chooseEndpoint applies options to the site's endpoint, and writes nothing.
func (s *Site) chooseEndpoint(options InstallOptions) (chosen endpoint, own *ownCertificate, err error) {
	chosen = s.state.endpoint
	if options.Transport != 0 {
		chosen.PlainHTTP, chosen.OwnCertificate = options.Transport == PlainHTTP, options.Transport == OwnCertificate
	}
	var leaf *x509.Certificate
	if options.Transport == OwnCertificate {
		if own, err = loadOwnCertificate(options); err != nil {
			return chosen, nil, fault.Usage.Wrap(err)
		}
		leaf, chosen.OwnCA = own.leaf, own.ca != nil
	} else if chosen.OwnCertificate {
		if leaf, err = loadLeaf(s.path(ownFile)); err != nil {
			return chosen, nil, fmt.Errorf("%w; pass --cert and --key again", err)
		}
	}
	chosen.OwnExpires = time.Time{}
	if leaf != nil {
		chosen.OwnExpires = leaf.NotAfter
	}
	chosen.Addresses, err = chooseAddresses(options.Addresses, chosen.Addresses, leaf)
	if err == nil && !chosen.PlainHTTP && !chosen.OwnCertificate {
		err = s.checkCA()
	}
	return chosen, own, err
}

// chooseAddresses checks the addresses against leaf, the user's certificate, if there is one.
func chooseAddresses(given, current []string, leaf *x509.Certificate) (addresses []string, err error) {
	covers := func(address string) error {
		if leaf == nil {
			return nil
		}
		host, _, _ := net.SplitHostPort(address)
		return leaf.VerifyHostname(host)
	}
	switch {
	case len(given) > 0:
		addresses, err = parseAddresses(given)
	case len(current) > 0:
		addresses = current
	default:
		addresses, err = hostAddresses()
		addresses = slices.DeleteFunc(addresses, func(address string) bool { return covers(address) != nil })
		if err == nil && len(addresses) == 0 {
			err = fault.Usage.Errorf("your certificate is for none of this host's addresses; pass --address with a name that it has")
		}
	}
	problems := []error{err}
	for _, address := range addresses {
		if err := covers(address); err != nil {
			problems = append(problems, fault.Usage.Errorf("your certificate is not for %s: %w; pass another --address or --cert", address, err))
		}
	}
	return addresses, errors.Join(problems...)
}

func loadOwnCertificate(options InstallOptions) (*ownCertificate, error) {
	chainPEM, certErr := text.ReadFile(options.CertFile, maxPEMSize)
	keyPEM, keyErr := text.ReadFile(options.KeyFile, maxPEMSize)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(chainPEM, keyPEM)
	if err != nil {
		return nil, fmt.Errorf("%s and %s are not a PEM certificate and its unencrypted key: %w", options.CertFile, options.KeyFile, err)
	}
	if time.Now().After(pair.Leaf.NotAfter) {
		return nil, fmt.Errorf("%s expired on %s", options.CertFile, pair.Leaf.NotAfter.Format(time.DateOnly))
	}
	chain, err := parseCertificates(chainPEM)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", options.CertFile, err)
	}
	own := &ownCertificate{leaf: pair.Leaf, pair: slices.Concat(chainPEM, []byte("\n"), keyPEM)}
	if options.CAFile != "" {
		own.ca, err = loadOwnCA(options.CAFile, chain)
	} else if last := chain[len(chain)-1]; slices.Equal(last.RawIssuer, last.RawSubject) {
		own.ca = certificatePEM(last.Raw)
	}
	return own, err
}

// loadOwnCA returns only the certificates in a file, since the result is published.
func loadOwnCA(path string, chain []*x509.Certificate) (ca []byte, err error) {
	data, err := text.ReadFile(path, maxPEMSize)
	if err != nil {
		return nil, err
	}
	roots, err := parseCertificates(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	for _, root := range roots {
		options.Roots.AddCert(root)
		ca = append(ca, certificatePEM(root.Raw)...)
	}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return nil, fmt.Errorf("%s does not vouch for your certificate: %w; put any intermediates after it in --cert", path, err)
	}
	return ca, nil
}

// OwnCertificateExpires is when the user's certificate ends, and zero if the site has none.
func (s *Site) OwnCertificateExpires() time.Time { return s.state.OwnExpires }

// writeCertificates makes the files that the site's endpoint needs.
func (s *Site) writeCertificates(own *ownCertificate, now time.Time, log *ui.Log) error {
	if own != nil {
		if own.ca != nil {
			if err := fileio.WriteFileAtomic(s.path(ownCAFile), own.ca, 0o644); err != nil {
				return err
			}
		}
		return fileio.WriteFileAtomic(s.path(ownFile), own.pair, 0o640)
	}
	if s.PlainHTTP() || s.state.OwnCertificate {
		return nil
	}
	end, err := s.ensureCA(now, log)
	if err != nil {
		return err
	}
	_, err = s.certificateUntil(end)
	return err
}
