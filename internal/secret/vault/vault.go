// Package vault reads what ansible-vault has encrypted, with passwords that are given as to Ansible.
//
// A [Keyring] holds the passwords of one command. It also remembers what they have decrypted, so
// that no such value is written anywhere.
package vault

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
)

const (
	header     = "$ANSIBLE_VAULT"
	iterations = 10_000
	keySize    = 32
	lineWidth  = 80
)

var errDamaged = errors.New("the encrypted text is damaged, or ansible-vault did not write it; restore it from a copy")

// IsEncrypted reports whether a file's content is a vault.
func IsEncrypted(content string) bool { return strings.HasPrefix(content, header) }

// envelope is a vault in format 1.1, or in format 1.2, which adds the label.
type envelope struct {
	label                 string
	salt, mac, ciphertext []byte
}

func parseEnvelope(text string) (*envelope, error) {
	first, rest, _ := strings.Cut(strings.ReplaceAll(text, "\r", "\n"), "\n")
	fields := strings.Split(first, ";")
	if !IsEncrypted(text) || len(fields) < 3 || strings.TrimSpace(fields[2]) != "AES256" {
		return nil, errDamaged
	}
	body, err := hex.DecodeString(strings.ReplaceAll(rest, "\n", ""))
	parts := bytes.SplitN(body, []byte("\n"), 3)
	if err != nil || len(parts) != 3 {
		return nil, errDamaged
	}
	for i, part := range parts {
		parts[i], err = hex.DecodeString(string(part))
		if err != nil {
			return nil, errDamaged
		}
	}
	e := &envelope{salt: parts[0], mac: parts[1], ciphertext: parts[2]}
	if len(fields) > 3 {
		e.label = strings.TrimSpace(fields[3])
	}
	return e, nil
}

// Key is one password, with its vault ID.
type Key struct {
	source
	password string
	// rereadable holds for a plain file, which gives Ansible the same password again.
	rereadable bool
}

// derive returns the cipher and the key of the MAC for a salt.
func (k *Key) derive(salt []byte) (cipher.Stream, []byte, error) {
	derived, err := pbkdf2.Key(sha256.New, k.password, salt, iterations, 2*keySize+aes.BlockSize)
	if err != nil {
		return nil, nil, err
	}
	block, err := aes.NewCipher(derived[:keySize])
	if err != nil {
		return nil, nil, err
	}
	return cipher.NewCTR(block, derived[2*keySize:]), derived[keySize : 2*keySize], nil
}

func sign(macKey, ciphertext []byte) []byte {
	mac := hmac.New(sha256.New, macKey)
	mac.Write(ciphertext)
	return mac.Sum(nil)
}

// decrypt returns false if the password is not the envelope's.
func (k *Key) decrypt(e *envelope) (string, bool, error) {
	stream, macKey, err := k.derive(e.salt)
	if err != nil || !hmac.Equal(sign(macKey, e.ciphertext), e.mac) {
		return "", false, err
	}
	plain := make([]byte, len(e.ciphertext))
	stream.XORKeyStream(plain, e.ciphertext)
	if len(plain) == 0 || int(plain[len(plain)-1]) > len(plain) {
		return "", false, errDamaged
	}
	padding := int(plain[len(plain)-1])
	return string(plain[:len(plain)-padding]), true, nil
}

// Encrypt returns text as ansible-vault would write it with this password.
func (k *Key) Encrypt(text string) (string, error) {
	salt := make([]byte, keySize)
	rand.Read(salt)
	stream, macKey, err := k.derive(salt)
	if err != nil {
		return "", err
	}
	padding := aes.BlockSize - len(text)%aes.BlockSize
	data := append([]byte(text), bytes.Repeat([]byte{byte(padding)}, padding)...)
	stream.XORKeyStream(data, data)
	parts := []string{hex.EncodeToString(salt), hex.EncodeToString(sign(macKey, data)), hex.EncodeToString(data)}
	lines := []string{header + ";1.1;AES256"}
	if k.label != "" {
		lines[0] = header + ";1.2;AES256;" + k.label
	}
	body := hex.EncodeToString([]byte(strings.Join(parts, "\n")))
	for line := range slices.Chunk([]byte(body), lineWidth) {
		lines = append(lines, string(line))
	}
	return strings.Join(lines, "\n") + "\n", nil
}
