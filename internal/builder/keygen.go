package builder

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/atomicfile"
)

// KeyPair names the files of a new key.
type KeyPair struct{ Private, Public, Fingerprint string }

// Keygen writes spraycan.key and spraycan.pub into dir, unless either exists.
func Keygen(dir string) (KeyPair, error) {
	pair := KeyPair{Private: filepath.Join(dir, "spraycan.key"), Public: filepath.Join(dir, "spraycan.pub")}
	for _, path := range []string{pair.Private, pair.Public} {
		if _, err := os.Lstat(path); err == nil {
			return pair, fmt.Errorf("%s exists, and a key is never overwritten; use it, or choose another --dir", path)
		}
	}
	key, err := bundle.GenerateKey()
	if err != nil {
		return pair, err
	}
	private, err := key.Marshal()
	if err := errors.Join(err, os.MkdirAll(dir, 0o755)); err != nil {
		return pair, err
	}
	if err := atomicfile.Create(pair.Private, private, 0o600); err != nil {
		return pair, err
	}
	pair.Fingerprint = key.Public().Fingerprint()
	return pair, atomicfile.Create(pair.Public, key.Public().Marshal(), 0o644)
}
