package web

import (
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/spraycan/spraycan/internal/text"
)

const maxRootsSize = 16 << 20

// Roots returns the system's CAs, with those in a PEM file unless its name is empty.
func Roots(file string) (*x509.CertPool, error) {
	roots, err := x509.SystemCertPool()
	if file == "" {
		return roots, err
	}
	certificates, readErr := text.ReadFile(file, maxRootsSize)
	if err := errors.Join(readErr, err); err != nil {
		return nil, err
	}
	if !roots.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("%s holds no PEM certificate", file)
	}
	return roots, nil
}
