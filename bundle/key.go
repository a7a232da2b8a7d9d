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
	"io"
	"sync"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/signing"
	"github.com/spraycan/spraycan/internal/text"
)

// Key has an ECDSA P-256 key that signs bundles, and an OpenPGP key that signs the repository indexes inside them.
type Key struct {
	// Either private signs, or the shell command does.
	private *ecdsa.PrivateKey
	command string
	public  PublicKey
	indexes IndexSigner
}

// GenerateKey makes a new key.
func GenerateKey() (*Key, error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	indexes, err := signing.GeneratePGPKey()
	return newKey(private, indexes), err
}

func newKey(private *ecdsa.PrivateKey, indexes IndexSigner) *Key {
	der, _ := x509.MarshalPKIXPublicKey(&private.PublicKey) // P-256 always encodes
	return &Key{private: private, public: PublicKey{&private.PublicKey, der}, indexes: indexes}
}

func decodePEM(data []byte, blockType string) (der []byte, err error) {
	block, _ := pem.Decode(data)
	if block == nil {
		return nil, errors.New("it holds no PEM block")
	}
	if block.Type != blockType {
		return nil, fmt.Errorf("it holds a %s, not a %s", block.Type, blockType)
	}
	return block.Bytes, nil
}

// Public returns the key that verifies this one's bundles.
func (k *Key) Public() PublicKey { return k.public }

// IndexSigner signs repository indexes with OpenPGP. All its results are armored.
type IndexSigner interface {
	Public() ([]byte, error)
	Sign(data []byte) ([]byte, error)
	ClearSign(text []byte) ([]byte, error)
}

// Indexes returns the key that signs repository indexes.
func (k *Key) Indexes() IndexSigner { return k.indexes }

// lazyIndexSigner makes its key when it is first used, as that takes a second and only OS packages need it.
type lazyIndexSigner func() (*signing.PGPKey, error)

func onDemand(makeKey func() (*signing.PGPKey, error)) lazyIndexSigner {
	return sync.OnceValues(makeKey)
}

func (l lazyIndexSigner) Public() ([]byte, error) {
	key, err := l()
	if err != nil {
		return nil, err
	}
	return key.Public()
}

func (l lazyIndexSigner) Sign(data []byte) ([]byte, error) {
	key, err := l()
	if err != nil {
		return nil, err
	}
	return key.Sign(data)
}

func (l lazyIndexSigner) ClearSign(text []byte) ([]byte, error) {
	key, err := l()
	if err != nil {
		return nil, err
	}
	return key.ClearSign(text)
}

// sign signs a message, whose SHA-256 is sum. A private key is given no source of randomness, so that its
// signatures are deterministic (RFC 6979).
func (k *Key) sign(message func(io.Writer) error, sum []byte) ([]byte, error) {
	if k.private == nil {
		return k.signExternally(message, sum)
	}
	return k.private.Sign(nil, sum, crypto.SHA256)
}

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
	der, err := decodePEM(data, "PUBLIC KEY")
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
