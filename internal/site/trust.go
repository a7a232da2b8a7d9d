package site

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/ui"
)

const minFingerprintPrefix = 8

// Keys returns the keys whose bundles the site accepts, in order of fingerprint.
func (s *Site) Keys() ([]bundle.PublicKey, error) {
	entries, err := os.ReadDir(s.path(trustDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var keys []bundle.PublicKey
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".pub") {
			continue
		}
		key, err := bundle.LoadPublicKey(s.path(trustDir, entry.Name()))
		if err != nil {
			return nil, err
		}
		// A key under another name could not be removed by its fingerprint, so it does not count.
		if s.keyPath(key) == s.path(trustDir, entry.Name()) {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// Trust adds a key.
func (s *Site) Trust(key bundle.PublicKey) error {
	unlock, err := s.lock()
	if err != nil {
		return err
	}
	defer unlock()
	return s.writeKey(key)
}

// Distrust removes the key with this fingerprint, with this start of one, or in this file.
// The bundles that it signed stay installed.
func (s *Site) Distrust(name string) (bundle.PublicKey, error) {
	unlock, err := s.lock()
	if err != nil {
		return bundle.PublicKey{}, err
	}
	defer unlock()
	key, err := s.findKey(name)
	if err != nil {
		return key, err
	}
	return key, errors.Join(os.Remove(s.keyPath(key)), fileio.SyncDir(s.path(trustDir)))
}

func (s *Site) findKey(name string) (bundle.PublicKey, error) {
	prefix := strings.TrimPrefix(strings.ToLower(name), "sha256:")
	if _, err := os.Stat(name); err == nil {
		key, err := bundle.LoadPublicKey(name)
		if err != nil {
			return key, err
		}
		prefix = keyID(key)
	}
	keys, err := s.Keys()
	if err != nil {
		return bundle.PublicKey{}, err
	}
	keys = slices.DeleteFunc(keys, func(key bundle.PublicKey) bool { return !strings.HasPrefix(keyID(key), prefix) })
	if len(keys) != 1 || len(prefix) < minFingerprintPrefix {
		return bundle.PublicKey{}, fault.Usage.Errorf(
			"%q does not name one trusted key; give its file, or at least %d digits of a fingerprint from `spraycan trust list`", name, minFingerprintPrefix)
	}
	return keys[0], nil
}

// warnOfNewIndexKey speaks up when m takes the place of the same lock under another key.
func (bs Bundles) warnOfNewIndexKey(m *bundle.Manifest, log *ui.Log) {
	replaced := bs.Get(m.ID())
	if replaced != nil && (replaced.Paths["apt/key.asc"] != m.Paths["apt/key.asc"] || replaced.Paths["rpm/key.asc"] != m.Paths["rpm/key.asc"]) {
		log.Warnf("the package indexes of %s now have another key; apt on its nodes refuses them until the next deploy, scale or upgrade gives them that key", m.ID())
	}
}

func (s *Site) writeKey(key bundle.PublicKey) error {
	if _, err := fileio.MakeDirs(s.path(trustDir), 0o755); err != nil {
		return err
	}
	return fileio.WriteFileAtomic(s.keyPath(key), key.Marshal(), 0o644)
}

func (s *Site) keyPath(key bundle.PublicKey) string { return s.path(trustDir, keyID(key)+".pub") }

func keyID(key bundle.PublicKey) string { return strings.TrimPrefix(key.Fingerprint(), "sha256:") }
