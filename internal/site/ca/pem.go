package ca

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spraycan/spraycan/internal/fileio"
)

const (
	maxPEMSize = 1 << 20
	// maxPairSize holds a chain, a line end and a key.
	maxPairSize = 2*maxPEMSize + 1
)

// LoadPair reads a certificate and its key from a file in tls/, which the service of v0.1.0 can write.
func LoadPair(path string) (*tls.Certificate, error) {
	data, err := fileio.ReadRegular(path, maxPairSize)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(data, data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &pair, nil
}

// ReadCertificates returns the certificates in a PEM file, of which there is at least one.
func ReadCertificates(path string) ([]*x509.Certificate, error) {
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
	template.SubjectKeyId = id[:20]
	template.BasicConstraintsValid = true
	// Nodes with no time server can be years behind.
	template.NotBefore = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	parent := template
	signer := crypto.PrivateKey(private)
	if issuer != nil {
		parent = issuer.Leaf
		signer = issuer.PrivateKey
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
