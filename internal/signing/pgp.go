package signing

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

const rsaBits = 3072

// PGPDate is the time on every key, signature and index. It is fixed so that builds repeat, and long
// past so that a node with a slow clock accepts it.
func PGPDate() time.Time { return time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC) }

func config() *packet.Config {
	return &packet.Config{
		Algorithm: packet.PubKeyAlgoRSA, RSABits: rsaBits, DefaultHash: crypto.SHA256, Time: PGPDate,
		NonDeterministicSignaturesViaNotation: new(false),
	}
}

// PGPKey is an RSA key, the one kind that every supported apt and rpm accepts.
type PGPKey struct{ entity *openpgp.Entity }

// GeneratePGPKey makes a key that never expires.
func GeneratePGPKey() (*PGPKey, error) {
	key, err := rsa.GenerateKey(rand.Reader, rsaBits)
	if err != nil {
		return nil, err
	}
	return newPGPKey(key)
}

func newPGPKey(key *rsa.PrivateKey) (*PGPKey, error) {
	primary := packet.NewSignerPrivateKey(PGPDate(), key)
	entity := &openpgp.Entity{
		PrimaryKey: &primary.PublicKey, PrivateKey: primary, Identities: map[string]*openpgp.Identity{},
	}
	return &PGPKey{entity}, entity.AddUserId("spraycan repository key", "", "", config())
}

// ParsePGPKey reads the armored private key in data.
func ParsePGPKey(data []byte) (*PGPKey, error) {
	ring, err := openpgp.ReadArmoredKeyRing(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if len(ring) != 1 || ring[0].PrivateKey == nil {
		return nil, errors.New("expected one OpenPGP private key")
	}
	return &PGPKey{ring[0]}, nil
}

// Private returns the armored private key.
func (k *PGPKey) Private() ([]byte, error) {
	return armored(openpgp.PrivateKeyType, func(w io.Writer) error {
		return k.entity.SerializePrivateWithoutSigning(w, config())
	})
}

// Public returns the armored public key.
func (k *PGPKey) Public() ([]byte, error) { return armored(openpgp.PublicKeyType, k.entity.Serialize) }

// Sign returns an armored detached signature of data, as in repomd.xml.asc.
func (k *PGPKey) Sign(data []byte) ([]byte, error) {
	return armored(openpgp.SignatureType, func(w io.Writer) error {
		return openpgp.DetachSign(w, k.entity, bytes.NewReader(data), config())
	})
}

// ClearSign returns text with its signature around it, as in InRelease. The library's own
// clear-signing leaves out the checksum line that older gpgv needs.
func (k *PGPKey) ClearSign(text []byte) ([]byte, error) {
	lines := bytes.Split(bytes.TrimSuffix(text, []byte("\n")), []byte("\n"))
	var body bytes.Buffer
	for i, line := range lines {
		lines[i] = bytes.TrimRight(line, " \t\r")
		if bytes.HasPrefix(line, []byte("-")) {
			body.WriteString("- ")
		}
		fmt.Fprintf(&body, "%s\n", lines[i])
	}
	signature, err := armored(openpgp.SignatureType, func(w io.Writer) error {
		return openpgp.DetachSignText(w, k.entity, bytes.NewReader(bytes.Join(lines, []byte("\n"))), config())
	})
	return fmt.Appendf(nil, "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n%s%s", &body, signature), err
}

func armored(blockType string, fill func(io.Writer) error) ([]byte, error) {
	var out bytes.Buffer
	w, err := armor.EncodeWithChecksumOption(&out, blockType, nil, true)
	if err != nil {
		return nil, err
	}
	err = errors.Join(fill(w), w.Close())
	return append(out.Bytes(), '\n'), err
}
