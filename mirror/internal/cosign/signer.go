package cosign

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

const maxKeySize = 1 << 20

// Signer is someone whose signature on an image is accepted.
type Signer struct {
	manifests.Signer
	key *pem.Block
}

// SignersOf returns the signer of each verification.
func SignersOf(spec *manifests.Spec, verifications []manifests.Verification) ([]Signer, error) {
	var signers []Signer
	for _, v := range verifications {
		signer := Signer{Signer: manifests.Signer{Identity: v.Identity, Issuer: v.Issuer}}
		if v.Key != "" {
			key, err := readKey(spec.Path(v.Key))
			if err != nil {
				return nil, fault.Usage.Errorf("images.verify: the key %s: %w", v.Key, err)
			}
			signer.key = key
			signer.Key = store.Describe(key.Bytes).Digest
		}
		signers = append(signers, signer)
	}
	return signers, nil
}

func readKey(path string) (*pem.Block, error) {
	data, err := text.ReadFile(path, maxKeySize)
	if err != nil {
		return nil, err
	}
	block, _ := pem.Decode(data)
	if block == nil || block.Type != "PUBLIC KEY" {
		return nil, errors.New("it is no public key in PEM; `cosign public-key --key KEY` prints one")
	}
	_, err = x509.ParsePKIXPublicKey(block.Bytes)
	return block, err
}

// flags returns the flags of `cosign verify` that ask for the signer. A key is written into dir.
func (s Signer) flags(dir string) ([]string, error) {
	if s.key == nil {
		identity := "^" + strings.ReplaceAll(regexp.QuoteMeta(s.Identity), `\*`, ".*") + "$"
		return []string{"--certificate-identity-regexp=" + identity, "--certificate-oidc-issuer=" + s.Issuer}, nil
	}
	path := filepath.Join(dir, "key.pub")
	// The user vouches for the key, and private images are seldom in the public log.
	flags := []string{"--key=" + path, "--insecure-ignore-tlog=true"}
	return flags, os.WriteFile(path, pem.EncodeToMemory(s.key), 0o600)
}
