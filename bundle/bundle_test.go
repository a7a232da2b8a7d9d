package bundle

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

var testKey = sync.OnceValues(GenerateKey)

// pack returns a bundle of files, and the keys that open it.
func pack(t testing.TB, files ...[]byte) ([]byte, []PublicKey) {
	data, key := write(t, contentsOf(t, files...))
	return data, []PublicKey{key.Public()}
}

func contentsOf(t testing.TB, files ...[]byte) Contents {
	cache := store.New(t.TempDir())
	put := func(data []byte) manifests.Blob {
		blob, err := cache.PutBytes(data)
		require.NoError(t, err)
		return blob
	}
	lock := &manifests.Lock{Format: manifests.LockFormat, Name: "prod", Sequence: 1}
	for i, file := range files {
		need := manifests.Need{Kind: manifests.KindFile, Ref: "https://example.org/" + string(rune('a'+i))}
		lock.Artifacts = append(lock.Artifacts, manifests.Artifact{Need: need, Blob: put(file)})
	}
	return Contents{Lock: lock, Installer: put([]byte("program")), Cache: cache.Dir()}
}

func write(t testing.TB, contents Contents) ([]byte, *Key) {
	key, err := testKey()
	require.NoError(t, err)
	var out bytes.Buffer
	_, err = Write(t.Context(), &out, contents, key)
	require.NoError(t, err)
	return out.Bytes(), key
}

func verify(r io.Reader, keys []PublicKey) error {
	b, err := Open(r, keys)
	if err != nil {
		return err
	}
	b.Visitors = 3
	return b.Verify()
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestOnlyWhatShrinksIsCompressed(t *testing.T) {
	files := [][]byte{bytes.Repeat([]byte("kubelet "), 100_000), noise(800_000), {}}
	data, keys := pack(t, files...)
	b, err := Open(iotest.HalfReader(bytes.NewReader(data)), keys)
	require.NoError(t, err)
	encodings := map[manifests.Blob]string{}
	require.NoError(t, b.Walk(func(entry Entry, content io.Reader) error {
		decoded, err := io.ReadAll(content)
		encodings[store.Describe(decoded)] = entry.Encoding
		return err
	}))
	for i, want := range []string{"zstd", "none", "none"} {
		assert.Equal(t, want, encodings[store.Describe(files[i])])
	}
	assert.Less(t, len(data), 820_000)
}

// Headers and padding lie outside the signature, so they are tried too.
func TestNoByteCanChangeUnnoticed(t *testing.T) {
	data, keys := pack(t, bytes.Repeat([]byte("a"), 5000), []byte("b"))
	require.NoError(t, verify(bytes.NewReader(data), keys))
	for i := range data {
		data[i] ^= 1 << (i % 8)
		require.ErrorIs(t, verify(bytes.NewReader(data), keys), fault.Mismatch, "a flip at %d", i)
		data[i] ^= 1 << (i % 8)
		if i%7 == 0 || i%blockSize == 0 {
			require.ErrorIs(t, verify(bytes.NewReader(data[:i]), keys), fault.Mismatch, "a cut at %d", i)
		}
	}
}

func TestBlocksCannotBeAddedDroppedOrMoved(t *testing.T) {
	data, keys := pack(t, noise(2000), []byte("b"))
	blocks := slices.Collect(slices.Chunk(data, blockSize))
	rapid.Check(t, func(t *rapid.T) {
		index := rapid.IntRange(0, len(blocks)-1)
		from, to := index.Draw(t, "from"), index.Draw(t, "to")
		changed := slices.Insert(slices.Clone(blocks), to, blocks[from])
		if rapid.Bool().Draw(t, "move") {
			changed = slices.Delete(changed, from, from+1)
		}
		joined := slices.Concat(changed...)
		intact := bytes.HasPrefix(joined, data) && len(bytes.Trim(joined[len(data):], "\x00")) == 0
		assert.Equal(t, intact, verify(bytes.NewReader(joined), keys) == nil)
	})
}

func TestVisitsOverlapOnlyWhenAskedAndTheFirstFailureIsReported(t *testing.T) {
	data, keys := pack(t, noise(700_000), []byte("b"), []byte("c"))
	for _, visitors := range []int{0, 3} {
		b, err := Open(bytes.NewReader(data), keys)
		require.NoError(t, err)
		b.Visitors = visitors
		var visits atomic.Int32
		together := make(chan struct{})
		err = b.Walk(func(entry Entry, _ io.Reader) error {
			if visits.Add(1) == 3 {
				close(together)
			} else if visitors > 0 {
				<-together
			}
			return errors.New("refused " + entry.Name)
		})
		assert.ErrorContains(t, err, "refused "+installerName)
		assert.EqualValues(t, max(1, visitors), visits.Load(), "none starts after a failure")
	}
}

func TestDamageNamesTheArtifact(t *testing.T) {
	data, keys := pack(t, []byte("the content"))
	data = bytes.Replace(data, []byte("the content"), []byte("the c0ntent"), 1)
	assert.ErrorContains(t, verify(bytes.NewReader(data), keys), "(https://example.org/a)")
	for _, other := range []string{strings.Repeat("<html>", 200), `{"format": 1}`, ""} {
		assert.ErrorContains(t, verify(strings.NewReader(other), keys), "not a spraycan bundle")
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	_, err := ParseManifest([]byte(`{"format": 3, "entries": "of another shape"}`))
	assert.ErrorContains(t, err, "bundle format 3 is newer")
}

func TestAnOversizedManifestIsRefusedUnread(t *testing.T) {
	head, err := header(manifestName, 1<<40)
	require.NoError(t, err)
	assert.ErrorContains(t, verify(io.MultiReader(bytes.NewReader(head), rand.NewChaCha8([32]byte{})), nil), "past the limit")
}
