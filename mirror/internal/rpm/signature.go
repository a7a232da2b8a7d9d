package rpm

import (
	"bytes"
	"crypto/rsa"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/keyring"
)

// An RPM file is a lead, a header of signatures padded to 8 bytes, the main header and the payload.
const (
	leadSize      = 96
	headerMagic   = "\x8e\xad\xe8\x01"
	entrySize     = 16 // also of the part before a header's entries
	maxHeaderSize = 256 << 20

	tagDSAHeader, tagRSAHeader       = 267, 268   // signatures of the main header
	tagRSAWhole, tagDSAWhole         = 1002, 1005 // signatures of the main header and the payload
	tagOpenPGP                       = 278        // the signatures that rpm 6 makes
	tagPayloadDigest, tagPayloadHash = 5092, 5093
)

var errSignedOther = errors.New("its signature is of other content")

// verifyCached checks a package's own signature, as a node's gpgcheck will.
func verifyCached(cache *store.Store, blob manifests.Blob, address string, keys keyring.Keyring) error {
	return cache.Read(blob, func(file io.Reader) error {
		if err := verifyPackage(file, keys); err != nil {
			return fault.Mismatch.Errorf("%s: %w", address, err)
		}
		return nil
	})
}

func verifyPackage(file io.Reader, keys keyring.Keyring) error {
	signatures, err := readHeader(file, leadSize)
	if err != nil {
		return err
	}
	padding := (8 - len(signatures)%8) % 8
	main, err := readHeader(file, padding)
	if err != nil {
		return err
	}
	if signature := signatures.binary(tagRSAWhole, tagDSAWhole); signature != nil {
		return verifySignature(io.MultiReader(bytes.NewReader(main), file), signature, keys)
	}
	signature := signatures.binary(tagRSAHeader, tagDSAHeader)
	if signature == nil && signatures.binary(tagOpenPGP) != nil {
		return errors.New("its only signature is in the format of rpm 6, " +
			"which spraycan and older nodes cannot check; have a compatible one added with `rpmsign --resign --rpmv4`")
	}
	if signature == nil {
		return errors.New("it is not signed, so a node would refuse it; sign it with rpmsign")
	}
	if err := verifySignature(bytes.NewReader(main), signature, keys); err != nil {
		return err
	}
	return verifyPayload(file, main)
}

// verifyPayload checks the digest by which a signed header vouches for the payload.
func verifyPayload(payload io.Reader, main header) error {
	want, _ := main.value(tagPayloadDigest)
	want, _, _ = bytes.Cut(want, []byte{0})
	id := byte(8) // SHA-256, unless the header says otherwise
	if value, _ := main.value(tagPayloadHash); len(value) >= 4 {
		id = value[3]
	}
	algorithm, known := openpgp.HashIdToHash(id)
	if !known || len(want) == 0 {
		return errors.New("its signature does not cover its payload")
	}
	digest := algorithm.New()
	if _, err := io.Copy(digest, payload); err != nil {
		return err
	}
	if hex.EncodeToString(digest.Sum(nil)) != string(want) {
		return errSignedOther
	}
	return nil
}

// header is the bytes of one header: a preamble, entries, and the data that they point into.
type header []byte

func readHeader(r io.Reader, skip int) (header, error) {
	notRPM := errors.New("it is not an RPM file")
	start := make([]byte, skip+entrySize)
	if _, err := io.ReadFull(r, start); err != nil || !bytes.HasPrefix(start[skip:], []byte(headerMagic)) {
		return nil, notRPM
	}
	h := bytes.NewBuffer(start[skip:])
	size := header(h.Bytes()).number(8)*entrySize + header(h.Bytes()).number(12)
	if size > maxHeaderSize {
		return nil, notRPM
	}
	if _, err := io.CopyN(h, r, size); err != nil {
		return nil, notRPM
	}
	return h.Bytes(), nil
}

func (h header) number(at int64) int64 { return int64(binary.BigEndian.Uint32(h[at:])) }

// value returns the header's data from a tag's value on, and the value's count.
func (h header) value(tag int64) ([]byte, int64) {
	data := (h.number(8) + 1) * entrySize
	for entry := int64(entrySize); entry < data; entry += entrySize {
		if start := data + h.number(entry+8); h.number(entry) == tag && start <= int64(len(h)) {
			return h[start:], h.number(entry + 12)
		}
	}
	return nil, 0
}

// binary returns the bytes of the first of these tags that the header has.
func (h header) binary(tags ...int64) []byte {
	for _, tag := range tags {
		if data, count := h.value(tag); count > 0 && count <= int64(len(data)) {
			return data[:count]
		}
	}
	return nil
}

// signature is an OpenPGP signature of version 3 or 4.
type signature struct {
	issuer   uint64
	digest   hash.Hash // takes the signed content
	verifies func(*packet.PublicKey) bool
}

// verifySignature disregards a key's expiry, as rpm does: packages outlive their keys.
func verifySignature(content io.Reader, encoded []byte, keys keyring.Keyring) error {
	s, ok := parseSignature(encoded)
	if !ok {
		return errors.New("its signature is of a kind that cannot be read")
	}
	signers := openpgp.EntityList(keys).KeysById(s.issuer)
	if len(signers) == 0 {
		return fmt.Errorf("it is signed by key %016X, which nodes would not know; "+
			"add that key to the repository's `key`", s.issuer)
	}
	if _, err := io.Copy(s.digest, content); err != nil {
		return err
	}
	if !s.verifies(signers[0].PublicKey) {
		return errSignedOther
	}
	return nil
}

func parseSignature(encoded []byte) (signature, bool) {
	opaque, err := packet.NewOpaqueReader(bytes.NewReader(encoded)).Next()
	if err != nil {
		return signature{}, false
	}
	if bytes.HasPrefix(opaque.Contents, []byte{3, 5}) {
		return parseVersion3(opaque.Contents)
	}
	parsed, _ := opaque.Parse()
	s, ok := parsed.(*packet.Signature)
	if !ok || s.IssuerKeyId == nil {
		return signature{}, false
	}
	digest, err := s.PrepareVerify()
	verifies := func(key *packet.PublicKey) bool { return key.VerifySignature(digest, s) == nil }
	return signature{*s.IssuerKeyId, digest, verifies}, err == nil
}

// parseVersion3 reads the signatures of Red Hat and CentOS, which the library has dropped. They are
// laid out in RFC 4880, section 5.2.2.
func parseVersion3(body []byte) (signature, bool) {
	const numberAt = 21
	if len(body) <= numberAt {
		return signature{}, false
	}
	typeAndTime := body[2:7]
	issuer := binary.BigEndian.Uint64(body[7:])
	number := body[numberAt:]
	algorithm, known := openpgp.HashIdToHash(body[16])
	if !known {
		return signature{}, false
	}
	digest := algorithm.New()
	return signature{issuer, digest, func(key *packet.PublicKey) bool {
		public, isRSA := key.PublicKey.(*rsa.PublicKey)
		if !isRSA || len(number) > public.Size() {
			return false
		}
		digest.Write(typeAndTime)
		padded := append(make([]byte, public.Size()-len(number)), number...)
		return rsa.VerifyPKCS1v15(public, algorithm, digest.Sum(nil), padded) == nil
	}}, true
}
