package build

import (
	"errors"

	"github.com/spraycan/spraycan/bundle"
)

// Signing says what signs a bundle: the file Key, or else the shell command Signer.
type Signing struct {
	Key    string
	Signer string
	// Pub is the file of Signer's public key.
	Pub string
	// IndexKey is a key file that signs the package indexes for Signer. Without it, each build makes a key for them.
	IndexKey string
}

// Check returns an error unless the fields go together.
func (s Signing) Check() error {
	switch {
	case s.Key == "" && s.Signer == "":
		return errors.New(`the flag "key" is required, or "signer" for a key in a token or a KMS`)
	case s.Key != "" && s.Signer != "":
		return errors.New("give --key or --signer, not both; a key only for the package indexes is --index-key")
	case s.Signer != "" && s.Pub == "":
		return errors.New("--signer needs --pub, the public key that its signature is checked with")
	case s.Signer == "" && (s.Pub != "" || s.IndexKey != ""):
		return errors.New("--pub and --index-key go with --signer; with --key, leave them out")
	}
	return nil
}

// LoadKey reads the keys.
func (s Signing) LoadKey() (*bundle.Key, error) {
	if s.Signer == "" {
		return bundle.LoadKey(s.Key)
	}
	public, err := bundle.LoadPublicKey(s.Pub)
	if err != nil {
		return nil, err
	}
	if s.IndexKey == "" {
		return bundle.ExternalKey(s.Signer, public, nil), nil
	}
	indexKey, err := bundle.LoadKey(s.IndexKey)
	if err != nil {
		return nil, err
	}
	return bundle.ExternalKey(s.Signer, public, indexKey.Indexes()), nil
}
