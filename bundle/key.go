package bundle

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/signing"
	"github.com/spraycan/spraycan/internal/text"
)

const maxKeySize = 1 << 20

// Key is a key file: an ECDSA P-256 key that signs bundles, and an OpenPGP key that signs the
// repository indexes inside them.
type Key struct {
	signer  *ecdsa.PrivateKey
	indexes *signing.PGPKey
}

// GenerateKey makes a new key.
func GenerateKey() (*Key, error) {
	signer, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	indexes, err := signing.GeneratePGPKey()
	return &Key{signer, indexes}, err
}

// LoadKey reads a key file. If that has a passphrase, it takes $SPRAYCAN_PASSPHRASE, or else asks
// on the terminal.
func LoadKey(path string) (*Key, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.Usage.Errorf("signing key: %w", err)
	}
	defer file.Close()
	data, err := text.ReadAll(file, maxKeySize)
	if err != nil {
		return nil, fault.Usage.Errorf("signing key %s: %w", path, err)
	}
	data, err = signing.Unseal(path, data)
	if err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	key, err := parseKey(data)
	if err != nil {
		return nil, fault.Usage.Errorf("%s is not a signing key from `spraycan keygen`: %w", path, err)
	}
	return key, nil
}

func parseKey(data []byte) (*Key, error) {
	der, rest, err := decodePEM(data, "PRIVATE KEY")
	if err != nil {
		return nil, err
	}
	parsed, err := x509.ParsePKCS8PrivateKey(der)
	signer, ok := parsed.(*ecdsa.PrivateKey)
	if err != nil || !ok || signer.Curve != elliptic.P256() {
		return nil, errors.New("it is not ECDSA P-256")
	}
	indexes, err := signing.ParsePGPKey(rest)
	if err != nil {
		return nil, fmt.Errorf("its OpenPGP part: %w", err)
	}
	return &Key{signer, indexes}, nil
}

func decodePEM(data []byte, blockType string) (der, rest []byte, err error) {
	block, rest := pem.Decode(data)
	if block == nil {
		return nil, nil, errors.New("it holds no PEM block")
	}
	if block.Type != blockType {
		return nil, nil, fmt.Errorf("it holds a %s, not a %s", block.Type, blockType)
	}
	return block.Bytes, rest, nil
}

// Marshal returns the key's file, without a passphrase.
func (k *Key) Marshal() ([]byte, error) {
	der, err := x509.MarshalPKCS8PrivateKey(k.signer)
	if err != nil {
		return nil, err
	}
	indexes, err := k.indexes.Private()
	return append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), indexes...), err
}

// Public returns the key that verifies this one's bundles.
func (k *Key) Public() PublicKey {
	der, _ := x509.MarshalPKIXPublicKey(&k.signer.PublicKey) // P-256 always encodes
	return PublicKey{&k.signer.PublicKey, der}
}

// IndexSigner signs repository indexes with OpenPGP. All its results are armored.
type IndexSigner interface {
	Public() ([]byte, error)
	Sign(data []byte) ([]byte, error)
	ClearSign(text []byte) ([]byte, error)
}

// Indexes returns the key that signs repository indexes.
func (k *Key) Indexes() IndexSigner { return k.indexes }

// sign takes a SHA-256. It is deterministic (RFC 6979), because it is given no source of randomness.
func (k *Key) sign(sum []byte) ([]byte, error) { return k.signer.Sign(nil, sum, crypto.SHA256) }

// PublicKey verifies bundles.
type PublicKey struct {
	key *ecdsa.PublicKey
	der []byte
}

// LoadPublicKey reads a PEM public key.
func LoadPublicKey(path string) (PublicKey, error) {
	data, err := text.ReadFile(path, maxKeySize)
	if err != nil {
		return PublicKey{}, fault.Usage.Errorf("public key: %w", err)
	}
	der, _, err := decodePEM(data, "PUBLIC KEY")
	if err != nil {
		return PublicKey{}, fault.Usage.Errorf("%s is not a public key such as spraycan.pub: %w", path, err)
	}
	parsed, err := x509.ParsePKIXPublicKey(der)
	key, ok := parsed.(*ecdsa.PublicKey)
	if err != nil || !ok || key.Curve != elliptic.P256() {
		return PublicKey{}, fault.Usage.Errorf("%s is not an ECDSA P-256 public key", path)
	}
	return PublicKey{key, der}, nil
}

// Marshal returns the key as PEM.
func (p PublicKey) Marshal() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: p.der})
}

// Fingerprint is "sha256:" and the digest of the key's DER form.
func (p PublicKey) Fingerprint() string { return fmt.Sprintf("sha256:%x", sha256.Sum256(p.der)) }

// Equal reports whether two keys are the same.
func (p PublicKey) Equal(other PublicKey) bool { return bytes.Equal(p.der, other.der) }

func (p PublicKey) verifies(data, signature []byte) bool {
	sum := sha256.Sum256(data)
	return ecdsa.VerifyASN1(p.key, sum[:], signature)
}
