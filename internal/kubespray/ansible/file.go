package ansible

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/internal/text"
)

const maxFileSize = 16 << 20

// file is the text of an inventory or of variables, after any decryption.
type file struct {
	// name is for messages.
	name    string
	content string
	keys    *vault.Keyring
	// key is set if the file is a vault.
	key *vault.Key
}

// readFile takes the bytes as they are, as Ansible does. For a vault with no password it returns [ErrEncryptedFile].
func readFile(name string, r io.Reader, keys *vault.Keyring) (*file, error) {
	data, err := text.ReadAll(r, maxFileSize)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f := &file{name: name, content: string(data), keys: keys}
	if vault.IsEncrypted(strings.TrimPrefix(f.content, byteOrderMark)) {
		err = f.decrypt()
	}
	if err == nil && isUTF16(f.content) {
		err = errUTF16
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f.content = strings.ReplaceAll(f.content, "\r\n", "\n")
	return f, nil
}

const byteOrderMark = "\ufeff"

var (
	errUTF16         = errors.New("the file is in UTF-16, which Ansible cannot read; save it as UTF-8")
	errByteOrderMark = errors.New("the file starts with a byte order mark, which Ansible takes for part of " +
		"its first line; save it as UTF-8 without one")
)

func isUTF16(content string) bool {
	return strings.HasPrefix(content, "\xff\xfe") || strings.HasPrefix(content, "\xfe\xff")
}

func (f *file) decrypt() error {
	if strings.HasPrefix(f.content, byteOrderMark) {
		return errByteOrderMark
	}
	plain, err := f.keys.Open(f.content)
	if errors.Is(err, vault.ErrNoPassword) {
		return ErrEncryptedFile
	}
	f.content = plain.Text
	f.key = plain.Key
	return err
}

// variable returns a definition of the file, and tells the keyring which values must never be written.
func (f *file) variable(name string, value jinja.Value, source Source, line int) *Variable {
	if f.keys != nil {
		anyLeaf(value, func(leaf jinja.Value) bool {
			f.note(leaf)
			return false
		})
	}
	return &Variable{Name: name, Value: value, Source: source, File: f.name, Line: line, Decrypted: f.key != nil}
}

func (f *file) note(leaf jinja.Value) {
	switch leaf := leaf.(type) {
	case Vaulted:
		f.keys.Expect(leaf.Ciphertext)
	case string, jinja.Unsafe, int64, float64:
		if f.key != nil {
			f.keys.Remember(jinja.Str(leaf), f.key)
		}
	}
}
