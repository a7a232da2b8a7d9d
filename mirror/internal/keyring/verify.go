package keyring

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/spraycan/spraycan/internal/fault"
)

// VerifyClear checks a clear-signed message, such as InRelease, and returns only the signed text.
func (k Keyring) VerifyClear(message []byte) ([]byte, error) {
	block, _ := clearsign.Decode(message)
	if block == nil {
		return nil, fault.Mismatch.Errorf("it is not an OpenPGP signed message")
	}
	if err := k.verify(block.Bytes, block.ArmoredSignature.Body); err != nil {
		return nil, err
	}
	return block.Plaintext, nil
}

// Verify checks a detached signature of data, armored or not.
func (k Keyring) Verify(data, signature []byte) error {
	if block, err := armor.Decode(bytes.NewReader(signature)); err == nil {
		return k.verify(data, block.Body)
	}
	return k.verify(data, bytes.NewReader(signature))
}

// verify accepts one good signature, as apt does: while an archive changes keys it signs with
// several, of which some may be unknown or expired. The library would try only the first it knows.
func (k Keyring) verify(data []byte, signatures io.Reader) error {
	var problems []string
	packets := packet.NewOpaqueReader(signatures)
	for {
		next, err := packets.Next()
		if err != nil {
			break
		}
		var one bytes.Buffer
		_ = next.Serialize(&one) // a buffer takes everything
		_, err = openpgp.CheckDetachedSignature(openpgp.EntityList(k), bytes.NewReader(data), &one, nil)
		if err == nil {
			return nil
		}
		parsed, _ := next.Parse()
		signature, ok := parsed.(*packet.Signature)
		if !ok || signature.IssuerKeyId == nil {
			continue
		}
		// The library reports an expired key only once the signature holds and the key is not revoked.
		if errors.Is(err, pgperrors.ErrKeyExpired) && k.wasValid(signature) {
			return nil
		}
		problems = append(problems, fmt.Sprintf("key %016X %s", *signature.IssuerKeyId, explain(err)))
	}
	if len(problems) == 0 {
		return fault.Mismatch.Errorf("it has no readable OpenPGP signature")
	}
	return fault.Mismatch.Errorf("no good signature: %s", strings.Join(problems, "; "))
}

// wasValid reports whether a signature still lasts, and its key had not expired when it signed. A frozen
// repository outlives its key.
func (k Keyring) wasValid(signature *packet.Signature) bool {
	signed := signature.CreationTime
	hadNotExpired := func(key openpgp.Key) bool {
		primary, _ := key.Entity.PrimarySelfSignature()
		return !key.Entity.PrimaryKey.KeyExpired(primary, signed) &&
			!key.PublicKey.KeyExpired(key.SelfSignature, signed)
	}
	keys := openpgp.EntityList(k).KeysById(*signature.IssuerKeyId)
	return !signature.SigExpired(time.Now()) && slices.ContainsFunc(keys, hadNotExpired)
}

func explain(err error) string {
	switch {
	case errors.Is(err, pgperrors.ErrUnknownIssuer):
		return "is not among the repository's keys"
	case errors.Is(err, pgperrors.ErrKeyExpired):
		return "had expired when it signed; get its present version from the repository's owner"
	case errors.Is(err, pgperrors.ErrKeyRevoked):
		return "is revoked"
	case errors.Is(err, pgperrors.ErrSignatureExpired):
		return "made a signature that has expired or lies in the future (check this machine's clock)"
	}
	return "signed other content"
}
