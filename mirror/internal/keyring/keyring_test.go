package keyring

import (
	"bytes"
	"crypto"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

func longAgo(lifetime uint32) *packet.Config {
	return &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA, KeyLifetimeSecs: lifetime, Time: func() time.Time { return time.Unix(1e9, 0) }}
}

func newKey(t *testing.T, lifetime uint32) *openpgp.Entity {
	key, err := openpgp.NewEntity("archive", "", "", longAgo(lifetime))
	require.NoError(t, err)
	return key
}

func export(t *testing.T, key *openpgp.Entity) (binary, armored string) {
	var raw, text bytes.Buffer
	w, err := armor.Encode(&text, openpgp.PublicKeyType, nil)
	require.NoError(t, err)
	require.NoError(t, key.Serialize(io.MultiWriter(&raw, w)))
	require.NoError(t, w.Close())
	return raw.String(), text.String() + "\n"
}

func TestLoad(t *testing.T) {
	first, second := newKey(t, 0), newKey(t, 0)
	binary, armored := export(t, first)
	_, other := export(t, second)
	dir := t.TempDir()
	for name, content := range map[string]string{
		"key.gpg": binary, "both.asc": armored + other, "page.html": "<html>", "cut.asc": armored[:200],
		"windows.asc": "\ufeffThe archive's key\r\n" + strings.ReplaceAll(armored, "\n", "\r\n"),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	client, err := fetch.New(store.New(t.TempDir()), nil, ui.NewLog(io.Discard))
	require.NoError(t, err)

	pin := fmt.Sprintf("#%x", second.PrimaryKey.Fingerprint)
	for source, count := range map[string]int{"key.gpg": 1, "file://" + dir + "/key.gpg": 1, "windows.asc": 1, armored: 1, "both.asc": 2, server.URL + "/both.asc" + pin: 1} {
		keys, err := Load(t.Context(), client, dir, []string{source})
		assert.NoError(t, err, source)
		assert.Len(t, keys, count, source)
	}
	_, err = Load(t.Context(), client, dir, []string{"page.html", "cut.asc", "absent", "key.gpg" + pin})
	for _, message := range []string{"page.html: it holds no OpenPGP public key", "cut.asc: it holds a damaged", "absent: no such file", "no key with the fingerprint"} {
		assert.ErrorContains(t, err, message)
	}
}

// signAfter signs "index" some seconds after the key was made, whether or not the key has expired by then.
func signAfter(t *testing.T, key *openpgp.Entity, seconds int64) []byte {
	signature := &packet.Signature{
		Version: 4, PubKeyAlgo: key.PrimaryKey.PubKeyAlgo, Hash: crypto.SHA256,
		CreationTime: time.Unix(1e9+seconds, 0), IssuerKeyId: &key.PrimaryKey.KeyId,
	}
	digest, err := signature.PrepareSign(nil)
	require.NoError(t, err)
	digest.Write([]byte("index"))
	require.NoError(t, signature.Sign(digest, key.PrivateKey, nil))
	var encoded bytes.Buffer
	require.NoError(t, signature.Serialize(&encoded))
	return encoded.Bytes()
}

func TestOneGoodSignatureIsEnough(t *testing.T) {
	good, expired, unknown := newKey(t, 0), newKey(t, 60), newKey(t, 0)
	sign := func(key *openpgp.Entity) []byte { return signAfter(t, key, 100) }
	keys := Keyring{expired, good}
	assert.NoError(t, keys.Verify([]byte("index"), slices.Concat(sign(unknown), sign(expired), sign(good))))

	err := keys.Verify([]byte("index"), slices.Concat(sign(unknown), sign(expired)))
	assert.ErrorContains(t, err, unknown.PrimaryKey.KeyIdString()+" is not among the repository's keys; key "+expired.PrimaryKey.KeyIdString()+" had expired")
	assert.ErrorIs(t, keys.Verify([]byte("other"), sign(good)), fault.Mismatch)
	assert.ErrorIs(t, keys.Verify([]byte("index"), nil), fault.Mismatch)
}

func TestAKeyIsJudgedAtTheTimeOfItsSignature(t *testing.T) {
	key := newKey(t, 60)
	inTime := signAfter(t, key, 59)
	assert.NoError(t, Keyring{key}.Verify([]byte("index"), inTime))
	assert.ErrorContains(t, Keyring{key}.Verify([]byte("other"), inTime), "signed other content")
	assert.ErrorContains(t, Keyring{key}.Verify([]byte("index"), signAfter(t, key, 61)), "had expired")

	require.NoError(t, key.RevokeKey(packet.KeyRetired, "", nil))
	assert.ErrorContains(t, Keyring{key}.Verify([]byte("index"), inTime), "is revoked")
}

func TestOnlySignedTextIsReturned(t *testing.T) {
	key := newKey(t, 0)
	var message bytes.Buffer
	w, err := clearsign.Encode(&message, key.PrivateKey, nil)
	require.NoError(t, err)
	fmt.Fprint(w, "Suite: stable\n")
	require.NoError(t, w.Close())

	signed, err := Keyring{key}.VerifyClear([]byte("Before: x\n" + message.String() + "\nAfter: x\n"))
	require.NoError(t, err)
	assert.Equal(t, "Suite: stable\n", string(signed))
	_, err = Keyring{key}.VerifyClear([]byte("Suite: stable\n"))
	assert.ErrorIs(t, err, fault.Mismatch)
}
