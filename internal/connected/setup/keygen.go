package setup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/signing"
)

// KeyPair describes the files of a new key.
type KeyPair struct {
	Private, Public, Fingerprint string
	// Protected says that Private has a passphrase.
	Protected bool
}

// Keygen writes spraycan.key and spraycan.pub into dir, unless either exists. The key gets a
// passphrase if protect is set, or the environment has one.
func Keygen(dir string, protect bool) (KeyPair, error) {
	pair := KeyPair{
		Private:   filepath.Join(dir, "spraycan.key"),
		Public:    filepath.Join(dir, "spraycan.pub"),
		Protected: protect || signing.Current.IsSet(),
	}
	for _, path := range []string{pair.Private, pair.Public} {
		if _, err := os.Lstat(path); err == nil {
			return pair, fmt.Errorf("%s exists, and a key is never overwritten; use it, or choose another --dir", path)
		}
	}
	phrase, err := choosePassphrase(pair.Protected, signing.Current)
	if err != nil {
		return pair, err
	}
	key, err := bundle.GenerateKey()
	if err != nil {
		return pair, err
	}
	private, err := keyFile(key, phrase)
	if err := errors.Join(err, os.MkdirAll(dir, 0o755)); err != nil {
		return pair, err
	}
	if err := fileio.CreateAtomic(pair.Private, private, 0o600); err != nil {
		return pair, err
	}
	pair.Fingerprint = key.Public().Fingerprint()
	return pair, fileio.CreateAtomic(pair.Public, key.Public().Marshal(), 0o644)
}

// ChangePassphrase writes a key's file again, with a new passphrase or with none.
func ChangePassphrase(path string, remove bool) error {
	key, err := bundle.LoadKey(path)
	if err != nil {
		return err
	}
	if !key.IsFromKeygen() {
		return fault.Usage.Errorf("%s is not from `spraycan keygen`, and its own program could no longer read it; "+
			"change its passphrase with that program", path)
	}
	phrase, err := choosePassphrase(!remove, signing.Next)
	if err != nil {
		return err
	}
	private, err := keyFile(key, phrase)
	if err != nil {
		return err
	}
	// Replacing a link would leave the file behind it unprotected.
	path, err = filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	return fileio.WriteFileAtomic(path, private, 0o600)
}

func choosePassphrase(wanted bool, from signing.PassphraseVariable) (string, error) {
	if !wanted {
		return "", nil
	}
	return from.Choose()
}

func keyFile(key *bundle.Key, phrase string) ([]byte, error) {
	plain, err := key.Marshal()
	if err != nil || phrase == "" {
		return plain, err
	}
	return signing.Seal(plain, phrase)
}
