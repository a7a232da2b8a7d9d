package manifests_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spraycan/spraycan/manifests"
)

// A site of v0.2.0 drops the fields that it does not know before it takes a lock's digest.
func TestALockIsKnownByTheDigestThatAnOlderSiteRecorded(t *testing.T) {
	lockOf := func(part manifests.Part, signer manifests.Signer) *manifests.Lock {
		return &manifests.Lock{Artifacts: []manifests.Artifact{{Parts: []manifests.Part{part}, Signer: signer}}}
	}
	asRead := lockOf(manifests.Part{Manifest: true}, manifests.Signer{})
	signed := lockOf(manifests.Part{Manifest: true, Attached: true, Tag: "a", Content: "b"}, manifests.Signer{Key: "c"})
	assert.False(t, signed.Equal(asRead))
	assert.True(t, signed.HasDigest(asRead.Digest()))
	assert.False(t, signed.HasDigest(lockOf(manifests.Part{}, manifests.Signer{}).Digest()))
}

func TestAnEntryOfVerifyNamesOneKindOfSigner(t *testing.T) {
	for _, entry := range []string{`{key: a.pub}`, `{ref: a}`, `{ref: a, identity: b}`, `{ref: a, key: a.pub, issuer: c}`} {
		_, err := manifests.ParseSpec("spec", []byte("name: a\nimages: {verify: ["+entry+"]}"))
		assert.ErrorContains(t, err, "spec:2: an entry of images.verify needs", entry)
	}
}
