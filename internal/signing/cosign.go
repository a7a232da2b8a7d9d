package signing

import (
	"encoding/json"
	"fmt"

	"golang.org/x/crypto/nacl/secretbox"
	"golang.org/x/crypto/scrypt"
)

// cosignKey is the content of the PEM block that `cosign generate-key-pair` writes.
type cosignKey struct {
	KDF struct {
		Params struct{ N, R, P int }
		Salt   []byte
	}
	Cipher     struct{ Nonce []byte }
	Ciphertext []byte
}

// OpenCosignKey returns the PKCS #8 form of cosign's private key, from the file called name.
// It gets the passphrase unless that is empty.
func OpenCosignKey(name string, content []byte) ([]byte, error) {
	var key cosignKey
	err := json.Unmarshal(content, &key)
	params := key.KDF.Params
	if err != nil || len(key.Cipher.Nonce) != 24 || params.N > 1<<maxWorkFactor || params.R != 8 || params.P != 1 {
		return nil, fmt.Errorf("%s is damaged, or not as cosign writes a key; restore it from a copy", name)
	}
	if der, ok := key.open(""); ok {
		return der, nil
	}
	phrase, err := passphraseOf(name)
	if err != nil {
		return nil, err
	}
	der, ok := key.open(phrase)
	if !ok {
		return nil, fmt.Errorf("the passphrase %s does not open %s", passphraseOrigin(), name)
	}
	return der, nil
}

func (k cosignKey) open(phrase string) (der []byte, ok bool) {
	secret, err := scrypt.Key([]byte(phrase), k.KDF.Salt, k.KDF.Params.N, k.KDF.Params.R, k.KDF.Params.P, 32)
	if err != nil {
		return nil, false
	}
	return secretbox.Open(nil, k.Ciphertext, (*[24]byte)(k.Cipher.Nonce), (*[32]byte)(secret))
}
