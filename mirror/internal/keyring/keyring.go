// Package keyring reads the OpenPGP keys that upstream repositories are signed with, and checks
// signatures against them. A signature that does not hold is a fault.Mismatch.
package keyring

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

const (
	maxSize     = 16 << 20
	armorHeader = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
)

// Keyring is a set of public keys. Two are joined with append.
type Keyring []*openpgp.Entity

// Load reads every source: an http or https URL, a file (a relative one lies in dir), or an
// armored key itself. A URL or file may end in "#FINGERPRINT", to trust only that key of it.
func Load(ctx context.Context, client *fetch.Client, dir string, sources []string) (Keyring, error) {
	var all Keyring
	var problems []error
	for _, source := range sources {
		keys, err := loadPinned(ctx, client, dir, source)
		all = append(all, keys...)
		problems = append(problems, err)
	}
	return all, errors.Join(problems...)
}

var pinPattern = regexp.MustCompile(`^(.+)#([0-9A-Fa-f]{40})$`)

func loadPinned(ctx context.Context, client *fetch.Client, dir, source string) (Keyring, error) {
	pin := pinPattern.FindStringSubmatch(source)
	if pin == nil {
		return load(ctx, client, dir, source)
	}
	location := pin[1]
	fingerprint := pin[2]
	keys, err := load(ctx, client, dir, location)
	if err != nil {
		return nil, err
	}
	keys = keys.Only(fingerprint)
	if len(keys) == 0 {
		return nil, fault.Mismatch.Errorf("repository key %s: it holds no key with the fingerprint %s",
			secret.WithoutCredentials(location), fingerprint)
	}
	return keys, nil
}

func load(ctx context.Context, client *fetch.Client, dir, source string) (Keyring, error) {
	var data []byte
	var err error
	switch {
	case strings.Contains(source, "-----BEGIN PGP"):
		data = []byte(source)
		source = "written in the spec"
	case strings.HasPrefix(source, "http://"), strings.HasPrefix(source, "https://"):
		data, err = client.Bytes(ctx, source, maxSize)
	default:
		data, err = readFile(dir, strings.TrimPrefix(source, "file://"))
	}
	if err != nil {
		return nil, fmt.Errorf("repository key: %w", err)
	}
	keys, err := Parse(data)
	if err != nil {
		return nil, fault.Usage.Errorf("repository key %s: %w", secret.WithoutCredentials(source), err)
	}
	return keys, nil
}

// Identify names the keys of some sources without asking upstream: those in files by their
// fingerprints, and the others by their source.
func Identify(dir string, sources []string) (names []string) {
	for _, source := range sources {
		data, _ := readFile(dir, strings.TrimPrefix(source, "file://")) // Load reports what is wrong with it
		keys, _ := Parse(data)
		for _, key := range keys {
			names = append(names, fmt.Sprintf("%X", key.PrimaryKey.Fingerprint))
		}
		if len(keys) == 0 {
			names = append(names, secret.WithoutCredentials(source))
		}
	}
	return names
}

func readFile(dir, path string) ([]byte, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	defer f.Close()
	return text.ReadAll(f, maxSize)
}

// Parse reads binary keys, or any number of armored blocks.
func Parse(data []byte) (Keyring, error) {
	blocks := bytes.Split(data, []byte(armorHeader))[1:]
	if len(blocks) == 0 {
		keys, _ := openpgp.ReadKeyRing(bytes.NewReader(data)) // its errors describe packets, not the mistake
		if len(keys) == 0 {
			return nil, errors.New("it holds no OpenPGP public key; `gpg --export` writes one")
		}
		return Keyring(keys), nil
	}
	var all Keyring
	for _, block := range blocks {
		keys, err := openpgp.ReadArmoredKeyRing(strings.NewReader(armorHeader + string(block)))
		if err != nil {
			return nil, fmt.Errorf("it holds a damaged OpenPGP key: %w", err)
		}
		all = append(all, keys...)
	}
	return all, nil
}

// Only returns the keys that have one of these fingerprints, in hex of either case.
func (k Keyring) Only(fingerprints ...string) Keyring {
	return slices.DeleteFunc(slices.Clone(k), func(key *openpgp.Entity) bool {
		own := fmt.Sprintf("%X", key.PrimaryKey.Fingerprint)
		return !slices.ContainsFunc(fingerprints, func(f string) bool { return strings.EqualFold(f, own) })
	})
}
