package signing

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"filippo.io/age"
	"filippo.io/age/armor"

	"github.com/spraycan/spraycan/internal/text"
)

const (
	binaryHeader = "age-encryption.org/"
	// scrypt takes 2^factor KiB: 128 MiB to write, and at most 1 GiB for a file from elsewhere.
	workFactor    = 17
	maxWorkFactor = 20
)

// Seal returns data encrypted, as text.
func Seal(data []byte, phrase string) ([]byte, error) {
	recipient, err := age.NewScryptRecipient(phrase)
	if err != nil {
		return nil, err
	}
	recipient.SetWorkFactor(workFactor)
	var out bytes.Buffer
	armored := armor.NewWriter(&out)
	w, err := age.Encrypt(armored, recipient)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(data)
	err = errors.Join(err, w.Close(), armored.Close())
	return out.Bytes(), err
}

// Unseal returns the text of the file called name, and gets its passphrase only if it has one.
func Unseal(name string, data []byte) ([]byte, error) {
	plain, err := normalize(data)
	var sealed io.Reader
	switch {
	case bytes.HasPrefix(data, []byte(binaryHeader)):
		sealed = bytes.NewReader(data)
	case bytes.HasPrefix(bytes.TrimSpace(plain), []byte(armor.Header)):
		sealed = armor.NewReader(bytes.NewReader(plain))
	default:
		return plain, err
	}
	phrase, err := passphraseOf(name)
	if err != nil {
		return nil, err
	}
	plain, err = decrypt(sealed, phrase)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return nil, fmt.Errorf("the passphrase %s does not open %s", passphraseOrigin(), name)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be decrypted: %w; restore it from a copy", name, err)
	}
	remember(name, phrase)
	return normalize(plain)
}

func normalize(data []byte) ([]byte, error) {
	return text.Read(bytes.NewReader(data), 2*int64(len(data)))
}

func decrypt(sealed io.Reader, phrase string) ([]byte, error) {
	identity, err := age.NewScryptIdentity(phrase)
	if err != nil {
		return nil, err
	}
	identity.SetMaxWorkFactor(maxWorkFactor)
	// Otherwise the collector would let the heap grow to twice scrypt's table.
	defer debug.FreeOSMemory()
	r, err := age.Decrypt(sealed, identity)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}
