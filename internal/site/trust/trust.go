// Package trust keeps the public keys whose bundles a site accepts.
package trust

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
)

const minFingerprintPrefix = 8

var keyFileName = regexp.MustCompile(`^[0-9a-f]{64}\.pub$`)

// Dir is a directory with a file for each key, named by its fingerprint.
type Dir string

// Listed is a trusted key, for scripts.
type Listed struct {
	Fingerprint string `json:"fingerprint"`
	PEM         string `json:"pem"`
}

// IsKeyFile reports whether [Dir.Add] gives files such a name.
func IsKeyFile(name string) bool { return keyFileName.MatchString(name) }

// Keys returns the keys, in order of fingerprint.
func (d Dir) Keys() ([]bundle.PublicKey, error) {
	entries, err := os.ReadDir(string(d))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var keys []bundle.PublicKey
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".pub") {
			continue
		}
		path := filepath.Join(string(d), entry.Name())
		key, err := bundle.LoadPublicKey(path)
		if err != nil {
			return nil, err
		}
		// A key under another name could not be removed by its fingerprint, so it does not count.
		if d.path(key) == path {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// List is [Dir.Keys] for scripts.
func (d Dir) List() ([]Listed, error) {
	keys, err := d.Keys()
	list := []Listed{}
	for _, key := range keys {
		list = append(list, Listed{Fingerprint: key.Fingerprint(), PEM: string(key.Marshal())})
	}
	return list, err
}

// Add trusts a key.
func (d Dir) Add(key bundle.PublicKey) error {
	if _, err := fileio.MakeDirs(string(d), 0o755); err != nil {
		return err
	}
	return fileio.WriteFileAtomic(d.path(key), key.Marshal(), 0o644)
}

// Remove removes the key with this fingerprint, with this start of one, or in this file.
func (d Dir) Remove(name string) (bundle.PublicKey, error) {
	key, err := d.find(name)
	if err != nil {
		return key, err
	}
	return key, errors.Join(os.Remove(d.path(key)), fileio.SyncDir(string(d)))
}

func (d Dir) find(name string) (bundle.PublicKey, error) {
	prefix := strings.TrimPrefix(strings.ToLower(name), "sha256:")
	if _, err := os.Stat(name); err == nil {
		key, err := bundle.LoadPublicKey(name)
		if err != nil {
			return key, err
		}
		prefix = keyID(key)
	}
	keys, err := d.Keys()
	if err != nil {
		return bundle.PublicKey{}, err
	}
	keys = slices.DeleteFunc(keys, func(key bundle.PublicKey) bool { return !strings.HasPrefix(keyID(key), prefix) })
	if len(keys) != 1 || len(prefix) < minFingerprintPrefix {
		return bundle.PublicKey{}, fault.Usage.Errorf("%q does not name one trusted key; give its file, "+
			"or at least %d digits of a fingerprint from `spraycan trust list`", name, minFingerprintPrefix)
	}
	return keys[0], nil
}

func (d Dir) path(key bundle.PublicKey) string { return filepath.Join(string(d), keyID(key)+".pub") }

func keyID(key bundle.PublicKey) string { return strings.TrimPrefix(key.Fingerprint(), "sha256:") }
