package bundle

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/signing"
	"github.com/spraycan/spraycan/internal/text"
)

const maxKeySize = 1 << 20

var cosignKeyTypes = []string{"ENCRYPTED SIGSTORE PRIVATE KEY", "ENCRYPTED COSIGN PRIVATE KEY"}

// LoadKey reads a key file: that of `spraycan keygen`, or a P-256 key as openssl or cosign writes it.
// If that has a passphrase, it takes $SPRAYCAN_PASSPHRASE, or else asks on the terminal.
func LoadKey(path string) (*Key, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.Usage.Errorf("signing key: %w", err)
	}
	defer file.Close()
	data, err := text.ReadAll(file, maxKeySize)
	if err != nil {
		return nil, fault.Usage.Errorf("signing key %s: %w", path, err)
	}
	data, err = signing.Unseal(path, data)
	if err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	block := privateBlock(data)
	if block != nil && slices.Contains(cosignKeyTypes, block.Type) {
		der, err := signing.OpenCosignKey(path, block.Bytes)
		if err != nil {
			return nil, fault.Usage.Wrap(err)
		}
		block = &pem.Block{Type: "PRIVATE KEY", Bytes: der}
	}
	key, err := parseKey(block, data)
	if err != nil {
		return nil, fault.Usage.Errorf("%s is not a signing key: %w", path, err)
	}
	return key, nil
}

// privateBlock returns the block of a file that has a private key, or else its first block, or nil.
// openssl may write the curve or a certificate before the key.
func privateBlock(data []byte) *pem.Block {
	first, rest := pem.Decode(data)
	for block := first; block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, "PRIVATE KEY") {
			return block
		}
	}
	return first
}

// parseKey makes a key of a file's private block. Without an OpenPGP key in the file, it derives one.
func parseKey(block *pem.Block, file []byte) (*Key, error) {
	private, err := parsePrivateKey(block)
	if err != nil {
		return nil, err
	}
	if start := bytes.Index(file, []byte("-----BEGIN PGP")); start >= 0 {
		indexes, err := signing.ParsePGPKey(file[start:])
		if err != nil {
			return nil, fmt.Errorf("its OpenPGP part: %w", err)
		}
		return newKey(private, indexes), nil
	}
	secret, err := private.Bytes()
	indexes := onDemand(func() (*signing.PGPKey, error) { return signing.DerivePGPKey(secret) })
	return newKey(private, indexes), err
}

func parsePrivateKey(block *pem.Block) (*ecdsa.PrivateKey, error) {
	const advice = "make one with `spraycan keygen`"
	var private *ecdsa.PrivateKey
	switch {
	case block == nil:
		return nil, errors.New("it holds no PEM block; " + advice)
	case block.Type == "ENCRYPTED PRIVATE KEY" || block.Headers["DEK-Info"] != "":
		return nil, errors.New("openssl has encrypted it; let openssl sign, with " +
			"--signer 'openssl dgst -sha256 -sign KEY' and --pub")
	case block.Type == "EC PRIVATE KEY":
		private, _ = x509.ParseECPrivateKey(block.Bytes) // It is nil after an error.
	case block.Type == "PRIVATE KEY":
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		private, _ = parsed.(*ecdsa.PrivateKey)
	default:
		return nil, fmt.Errorf("it holds a %s, not a private key of ECDSA P-256; %s", block.Type, advice)
	}
	if private == nil || private.Curve != elliptic.P256() {
		return nil, errors.New("it is not ECDSA P-256; " + advice)
	}
	return private, nil
}

// IsFromKeygen reports whether the key has a file of spraycan's own, which [Key.Marshal] can write.
func (k *Key) IsFromKeygen() bool {
	_, hasBoth := k.indexes.(*signing.PGPKey)
	return k.private != nil && hasBoth
}

// Marshal returns the key's file, without a passphrase.
func (k *Key) Marshal() ([]byte, error) {
	if !k.IsFromKeygen() {
		return nil, errors.New("the key is not from `spraycan keygen`")
	}
	der, err := x509.MarshalPKCS8PrivateKey(k.private)
	if err != nil {
		return nil, err
	}
	indexes, err := k.indexes.(*signing.PGPKey).Private()
	return append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), indexes...), err
}
