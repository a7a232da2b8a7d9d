package secret

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"regexp"
	"slices"

	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

const (
	pemHeader = `-----BEGIN [A-Z\d ]*PRIVATE KEY[A-Z ]*-----`
	// maxKeyFile is well above the size of a signing key, and of any key in a binary format.
	maxKeyFile = 64 << 10
	// sealedHeader starts a file that age has encrypted with a passphrase, as `spraycan keygen` does.
	sealedHeader = "age-encryption.org/v1\n-> scrypt "
)

var (
	// textKeys are the forms of a private key in text. A header alone, as a manual shows it, is none.
	textKeys = []*regexp.Regexp{
		regexp.MustCompile(`\A\s*` + pemHeader + `\s*($|\s[\w+/])`),
		regexp.MustCompile(pemHeader + `(\s|\\+[rn])*([\w+/]{9}|Proc-Type:|Version:|Comment:)`),
		regexp.MustCompile(pemHeader + `(\W|\\[rn]){1,40}[\w+/]{60}`), // in a comment, or a list of lines
		regexp.MustCompile(`AGE-SECRET-KEY-(PQ-)?1[A-Z\d]{58}`),
		regexp.MustCompile(`PuTTY-User-Key-File-\d: \w`),
		regexp.MustCompile(`---- BEGIN SSH2 ENCRYPTED PRIVATE KEY ----\s+\w`),
	}
	// keyBags are the object identifiers under which PKCS #12 and Java's stores keep a private key.
	keyBags = []string{
		"\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x0a\x01\x01",
		"\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x0a\x01\x02",
		"\x2b\x06\x01\x04\x01\x2a\x02\x11\x01\x01",
	}
)

// KeyKind returns [SigningKey] or [PrivateKey] if there is one anywhere in data, also in base64, and else "".
func KeyKind(data []byte) Kind {
	joined := withoutSpace(data)
	hasKey := slices.ContainsFunc(textKeys, func(form *regexp.Regexp) bool { return form.Match(data) })
	hasPGPKey := hasKey && bytes.Contains(data, []byte("-----BEGIN PGP PRIVATE KEY"))
	switch {
	case hasPGPKey && bytes.Contains(data, []byte("-----BEGIN PRIVATE KEY")),
		hasBase64(joined, "-----BEGIN PGP PRIVATE KEY") && hasBase64(joined, "-----BEGIN PRIVATE KEY"),
		len(data) < maxKeyFile && (bytes.HasPrefix(data, []byte(sealedHeader)) || hasBase64(joined, sealedHeader)):
		return SigningKey
	case hasKey, isBinaryKey(data), len(data) < maxKeyFile && isBinaryKey(decodeBase64(string(data))),
		hasBase64(joined, "PRIVATE KEY---"), hasBase64(joined, "PRIVATE KEY BLOCK"),
		hasBase64(joined, "AGE-SECRET-KEY-"):
		return PrivateKey
	}
	return ""
}

// HasSigningKey reports whether a file is a signing key, or has one in its text or in an archive.
func HasSigningKey(data []byte) bool {
	return KeyKind(data) == SigningKey || inArchive(data) == SigningKey
}

func withoutSpace(data []byte) []byte {
	return slices.DeleteFunc(slices.Clone(data), func(c byte) bool { return c <= ' ' })
}

// hasBase64 reports whether data holds base64 of something with this text in it, at any offset.
func hasBase64(data []byte, text string) bool {
	for offset := range 3 {
		whole := text[offset:]
		whole = whole[:len(whole)/3*3]
		if bytes.Contains(data, []byte(base64.StdEncoding.EncodeToString([]byte(whole)))) {
			return true
		}
	}
	return false
}

// isBinaryKey knows DER, PKCS #12, Java's key stores and OpenPGP without armor.
func isBinaryKey(data []byte) bool {
	if len(data) < 32 || len(data) > maxKeyFile {
		return false
	}
	switch data[0] {
	case 0x30, 0xfe: // an ASN.1 sequence, or Java's magic number
		_, pkcs8 := x509.ParsePKCS8PrivateKey(data)
		_, pkcs1 := x509.ParsePKCS1PrivateKey(data)
		_, sec1 := x509.ParseECPrivateKey(data)
		hasBag := slices.ContainsFunc(keyBags, func(bag string) bool { return bytes.Contains(data, []byte(bag)) })
		return pkcs8 == nil || pkcs1 == nil || sec1 == nil || hasBag
	case 0x94, 0x95, 0xc5: // the tags of a secret key packet
		_, err := packet.Read(bytes.NewReader(data))
		return err == nil
	}
	return false
}
