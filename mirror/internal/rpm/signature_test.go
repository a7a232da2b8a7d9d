package rpm

import (
	"bytes"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/mirror/internal/keyring"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/rpmrepo"
)

func vendorKeys(t *testing.T) keyring.Keyring {
	private, err := rpmrepo.Vendor(t).Private()
	require.NoError(t, err)
	keys, err := openpgp.ReadArmoredKeyRing(bytes.NewReader(private))
	require.NoError(t, err)
	return keyring.Keyring(keys)
}

func anotherKey(t *testing.T) []byte {
	key, err := siteKey()
	require.NoError(t, err)
	public, err := key.Public()
	require.NoError(t, err)
	return public
}

func TestKeysThatGpgCannotReadStayBehind(t *testing.T) {
	modern, err := openpgp.NewEntity("modern", "", "", &packet.Config{V6Keys: true, Algorithm: packet.PubKeyAlgoEd25519})
	require.NoError(t, err)
	keys := append(vendorKeys(t), modern)
	artifacts, err := keyArtifacts(keys, reason{})
	require.NoError(t, err)
	require.Len(t, artifacts, 1)
	assert.Equal(t, fmt.Sprintf("rpm-key:%X", keys[0].PrimaryKey.Fingerprint), artifacts[0].Ref)
	assert.NotContains(t, artifacts[0].Metadata, "PRIVATE")
}

func TestMetadataIsVerified(t *testing.T) {
	for want, spoil := range map[string]func(*rpmrepo.Repo){
		"signed other content":            func(r *rpmrepo.Repo) { r.Write(repomdPath, append(r.Read(repomdPath), ' ')) },
		"checksum mismatch":               func(r *rpmrepo.Repo) { r.Write("repodata/primary.gz", r.Read("repodata/filelists.gz")) },
		"not among the repository's keys": func(r *rpmrepo.Repo) { r.Write("key.asc", anotherKey(t)) },
	} {
		repo := rpmrepo.Sketch(t, packages{{Name: "app"}})
		spoil(repo)
		_, err := builderOf(t, repo).tryLock("app")
		assert.ErrorContains(t, err, want)
		assert.ErrorIs(t, err, fault.Mismatch, want)
	}
}

func TestUnsignedMetadataRestsOnEachPackagesSignature(t *testing.T) {
	repo := rpmrepo.Build(t, rpmrepo.Package{Name: "app", Files: list{"/etc/app"}})
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := os.Stat(repo.Path(r.URL.Path)); err != nil {
			w.WriteHeader(http.StatusForbidden) // as an object store does
			return
		}
		files(repo).ServeHTTP(w, r)
	}))
	defer server.Close()
	repo.Write("ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	t.Setenv("SSL_CERT_FILE", repo.Path("ca.pem"))
	file := repo.Files()[0]
	genuine, err := os.ReadFile(file)
	require.NoError(t, err)
	publish := func(content []byte) *builder {
		require.NoError(t, os.WriteFile(file, content, 0o644))
		repo.Reindex()
		require.NoError(t, os.RemoveAll(repo.Path(repomdPath+".asc")))
		return newBuilder(t, nil).use(server.URL, repo)
	}

	b := publish(genuine)
	assert.Equal(t, list{"app"}, names(b.lock("app")))
	assert.Empty(t, b.client.Gaps.Take())
	assert.NotContains(t, b.log.String(), "warning")

	detour := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, server.URL+r.URL.Path, http.StatusFound)
	}))
	plain := newBuilder(t, nil).use(detour, repo)
	assert.Equal(t, list{"app"}, names(plain.lock("app")))
	assert.True(t, plain.client.Gaps.Take().Has("unsigned-repository:"+detour), "a redirect from plain HTTP does not count as HTTPS")
	_, err = openRepository(t.Context(), plain.client, vendorKeys(t), source{url: detour, fingerprints: list{"a default"}}, target{})
	assert.ErrorIs(t, err, fault.Mismatch)
	assert.ErrorContains(t, err, "has lost its signature")

	repo.Write("key.asc", anotherKey(t))
	_, err = b.tryLock("app")
	assert.ErrorContains(t, err, "which nodes would not know")

	require.NoError(t, exec.Command("rpmsign", "-D", "_gpg_name any", "--delsign", file).Run())
	unsigned, err := os.ReadFile(file)
	require.NoError(t, err)
	for _, c := range []struct {
		content []byte
		want    string
	}{
		{append(slices.Clone(genuine), 0), "its signature is of other content"},
		{bytes.Replace(genuine, []byte("MIT"), []byte("GPL"), 1), "its signature is of other content"},
		{unsigned, "it is not signed"},
	} {
		for _, b := range []*builder{publish(c.content), builderOf(t, repo)} { // by HTTPS and by HTTP
			_, err = b.tryLock("app")
			assert.ErrorContains(t, err, c.want)
			assert.ErrorIs(t, err, fault.Mismatch)
		}
	}

	// Signed metadata does not make a node accept such a package either.
	repo.Sign()
	b = builderOf(t, repo)
	_, err = b.index(b.download(b.lock("app")))
	assert.ErrorContains(t, err, "it is not signed")

	for cut := 0; cut < len(genuine); cut += 97 {
		assert.Error(t, verifyPackage(bytes.NewReader(genuine[:cut]), vendorKeys(t)))
	}
}

// No current tool writes such a signature, so the test does, and real rpm vouches for the result.
func TestVersion3Signatures(t *testing.T) {
	repo, keys := rpmrepo.Build(t, rpmrepo.Package{Name: "app"}), vendorKeys(t)
	content, err := os.ReadFile(repo.Files()[0])
	require.NoError(t, err)
	file := bytes.NewReader(content)
	signatures, err := readHeader(file, leadSize)
	require.NoError(t, err)
	main, err := readHeader(file, -len(signatures)&7)
	require.NoError(t, err)

	typeAndTime := []byte{0, 0x60, 0, 0, 0}
	digest := sha256.Sum256(slices.Concat(main, typeAndTime))
	number, err := rsa.SignPKCS1v15(nil, keys[0].PrivateKey.PrivateKey.(*rsa.PrivateKey), crypto.SHA256, digest[:])
	require.NoError(t, err)
	be := binary.BigEndian
	body := slices.Concat([]byte{3, 5}, typeAndTime, be.AppendUint64(nil, keys[0].PrimaryKey.KeyId), []byte{1, 8}, digest[:2], be.AppendUint16(nil, 3072), number)
	signature := slices.Concat([]byte{0x89}, be.AppendUint16(nil, uint16(len(body))), body)
	rebuilt := append(slices.Clone(content[:leadSize]), headerMagic...)
	for _, n := range []int{0, 1, len(signature), tagRSAHeader, 7, 0, len(signature)} {
		rebuilt = be.AppendUint32(rebuilt, uint32(n))
	}
	rebuilt = slices.Concat(rebuilt, signature, make([]byte, -len(signature)&7), main, content[len(content)-file.Len():])

	repo.Write("v3.rpm", rebuilt)
	database := t.TempDir()
	require.NoError(t, exec.Command(need.Tool(t, "rpmkeys"), "--dbpath", database, "--import", repo.Path("key.asc")).Run())
	out, _ := exec.Command("rpmkeys", "--dbpath", database, "-Kv", repo.Path("v3.rpm")).CombinedOutput()
	require.Regexp(t, `Header V3 RSA/SHA256 Signature, key ID \w+: OK`, string(out))

	assert.NoError(t, verifyPackage(bytes.NewReader(rebuilt), keys))
	assert.ErrorIs(t, verifyPackage(bytes.NewReader(bytes.Replace(rebuilt, []byte("MIT"), []byte("GPL"), 1)), keys), errSignedOther)
}

// A package of format 6 has its signatures as a list of base64 strings, and no older tag unless it is asked for.
func TestASignatureOfRPM6IsNotCalledAbsent(t *testing.T) {
	const stringArray = 8
	const signature = "iQGzBAABCAAd\x00\x00\x00\x00"
	file := append(make([]byte, leadSize), headerMagic...)
	for _, n := range []int{0, 1, len(signature), tagOpenPGP, stringArray, 0, 1} {
		file = binary.BigEndian.AppendUint32(file, uint32(n))
	}
	file = slices.Concat(file, []byte(signature+headerMagic), make([]byte, 12))
	assert.ErrorContains(t, verifyPackage(bytes.NewReader(file), nil), "rpmsign --resign --rpmv4")
}
