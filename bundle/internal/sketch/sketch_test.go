package sketch

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func of(texts ...[]byte) Sketch {
	w := NewWriter()
	for _, text := range texts {
		_, _ = w.Write(text)
	}
	return w.Sketch()
}

func TestAShareIsWhatACandidateAddsWhereverItLies(t *testing.T) {
	noise := make([]byte, 1_000_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	text, other := noise[:400_000], noise[400_000:]
	half := of(other[:777], text[:200_000])
	assert.InDelta(t, 0.5, of(text).Share(half), 0.04)
	assert.InDelta(t, 0.25, of(text).Share(of(text[100_000:300_000], other), half), 0.04)
	assert.Zero(t, of(text).Share(of(other)))
	assert.Zero(t, of(text).Share(half, half))
	assert.Zero(t, of().Share(half))
	assert.Equal(t, of(text), of(text[:5], text[5:]))
	assert.Len(t, of(text).hashes, kept)
}
