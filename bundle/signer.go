package bundle

import (
	"bytes"
	"crypto/ecdsa"
	"encoding/asn1"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/signing"
)

const (
	rawSignatureSize = 64
	maxSignerOutput  = 4 << 10
)

// ExternalKey returns a key that stays in a token or a KMS, and signs through a shell command.
// Repository indexes are signed by indexes, or if that is nil by a new key that is kept nowhere.
func ExternalKey(command string, public PublicKey, indexes IndexSigner) *Key {
	if indexes == nil {
		indexes = onDemand(signing.GeneratePGPKey)
	}
	return &Key{command: command, public: public, indexes: indexes}
}

// signExternally has the command sign a message, whose SHA-256 is sum. No error quotes the command or its
// output, which may hold a PIN.
func (k *Key) signExternally(message func(io.Writer) error, sum []byte) ([]byte, error) {
	output, err := runSigner(k.command, message, sum)
	if err != nil {
		// Its exit status is not spraycan's.
		return nil, fmt.Errorf("the command of --signer failed (%s); mend it and build again: the downloads are kept",
			err.Error())
	}
	signature, ok := decodeSignature(output)
	if !ok {
		return nil, fault.Usage.Errorf("the command of --signer printed %d bytes that are no ECDSA P-256 signature; "+
			"it must print only the signature, as DER or as 64 bytes, or either in base64", len(output))
	}
	if !ecdsa.VerifyASN1(k.public.key, sum, signature) {
		return nil, fault.Mismatch.Errorf("the signature of --signer does not match --pub (%s); the command must use "+
			"that key, and either hash its input once with SHA-256 or sign $SPRAYCAN_DIGEST_FILE as it is",
			k.public.Fingerprint())
	}
	return signature, nil
}

// runSigner gives a command the message as its input and the digest in a file, and returns what it prints.
func runSigner(command string, message func(io.Writer) error, sum []byte) ([]byte, error) {
	dir, remove, err := fileio.Scratch(os.TempDir(), "spraycan-signer-")
	if err != nil {
		return nil, err
	}
	defer remove()
	messageFile := filepath.Join(dir, manifestName)
	digestFile := filepath.Join(dir, "digest")
	err = errors.Join(fileio.WriteAtomic(messageFile, 0o600, message), os.WriteFile(digestFile, sum, 0o600))
	if err != nil {
		return nil, err
	}
	input, err := os.Open(messageFile)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	var output bytes.Buffer
	signer := exec.Command("sh", "-c", command)
	signer.Env = append(os.Environ(), "SPRAYCAN_DIGEST_FILE="+digestFile)
	signer.Stdin = input
	signer.Stdout = &capped{&output, maxSignerOutput}
	signer.Stderr = os.Stderr
	err = process.Run(signer)
	return output.Bytes(), err
}

// decodeSignature returns a signature as DER, from any of the forms that tokens and services give.
func decodeSignature(output []byte) (der []byte, ok bool) {
	decoded, err := base64.StdEncoding.DecodeString(string(bytes.TrimSpace(output)))
	if err == nil {
		output = decoded
	}
	var numbers struct{ R, S *big.Int }
	if len(output) == rawSignatureSize {
		numbers.R = new(big.Int).SetBytes(output[:rawSignatureSize/2])
		numbers.S = new(big.Int).SetBytes(output[rawSignatureSize/2:])
	} else if _, err := asn1.Unmarshal(output, &numbers); err != nil {
		return nil, false
	}
	der, err = asn1.Marshal(numbers)
	return der, err == nil
}
