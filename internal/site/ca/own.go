package ca

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/text"
)

// Own is the user's own certificate, checked and ready to be written.
type Own struct {
	Leaf *x509.Certificate
	// CA is what nodes are to trust, as PEM. It is nil if they trust the certificate already.
	CA []byte
	// pair is the chain and the key, as PEM.
	pair []byte
}

// LoadOwn reads a certificate with its intermediates, its key and, unless caFile is empty, its CA.
func LoadOwn(certFile, keyFile, caFile string) (*Own, error) {
	chainPEM, certErr := text.ReadFile(certFile, maxPEMSize)
	keyPEM, keyErr := text.ReadFile(keyFile, maxPEMSize)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(chainPEM, keyPEM)
	if err != nil {
		return nil, fmt.Errorf("%s and %s are not a PEM certificate and its unencrypted key: %w",
			certFile, keyFile, err)
	}
	if time.Now().After(pair.Leaf.NotAfter) {
		return nil, fmt.Errorf("%s expired on %s", certFile, pair.Leaf.NotAfter.Format(time.DateOnly))
	}
	chain, err := parseCertificates(chainPEM)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", certFile, err)
	}
	own := &Own{Leaf: pair.Leaf, pair: slices.Concat(chainPEM, []byte("\n"), keyPEM)}
	last := chain[len(chain)-1]
	isSelfSigned := slices.Equal(last.RawIssuer, last.RawSubject)
	if caFile != "" {
		own.CA, err = loadOwnCA(caFile, chain)
	} else if isSelfSigned {
		own.CA = certificatePEM(last.Raw)
	}
	return own, err
}

// loadOwnCA checks chain against a file, and returns only the file's certificates, as they are published.
func loadOwnCA(path string, chain []*x509.Certificate) (rootsPEM []byte, err error) {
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
		rootsPEM = append(rootsPEM, certificatePEM(root.Raw)...)
	}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return nil, fmt.Errorf("the CA in %s does not verify your certificate: %w; "+
			"put any intermediates after it in --cert", path, err)
	}
	return rootsPEM, nil
}

// Write puts the certificate, its key and its CA into the site in dir.
func (o *Own) Write(dir string) error {
	if o.CA != nil {
		if err := fileio.WriteFileAtomic(filepath.Join(dir, OwnCAFile), o.CA, 0o644); err != nil {
			return err
		}
	}
	return fileio.WriteFileAtomic(filepath.Join(dir, OwnFile), o.pair, 0o640)
}
