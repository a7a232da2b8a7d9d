package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/upstream"
)

const largeSize = 1 << 20

// newLargeProject has three downloads of largeSize: files with and without a checksum, and a layer.
func newLargeProject(t *testing.T) *project {
	p := newProject(t)
	checksum := p.up.AddFile("https://example.org/pinned", upstream.Noise(1, largeSize))
	p.up.AddFile("https://example.org/loose", upstream.Noise(2, largeSize))
	_, err := p.up.AddLayer("quay.io/large:1", upstream.Noise(3, largeSize))
	require.NoError(t, err)
	p.spec("extra: {images: [quay.io/large:1], files: [https://example.org/loose, {url: 'https://example.org/pinned', checksum: '" + checksum + "'}]}")
	p.up.TakeSent()
	return p
}

// requireCheap requires that the three downloads cost the server at most 5% more than their size.
func (p *project) requireCheap() {
	p.T.Helper()
	sent := p.up.TakeSent()
	p.T.Logf("the server sent %d bytes for %d", sent, 3*largeSize)
	require.InEpsilon(p.T, 3*largeSize, sent, 0.05)
}

func TestAFlakyLinkGivesTheSameBundleForFewMoreBytes(t *testing.T) {
	t.Parallel()
	p := newLargeProject(t)
	p.up.Inject(upstream.Seeded(1, func(random *rand.Rand) upstream.Fault {
		if random.IntN(5) == 0 {
			return upstream.Status([]int{429, 502, 503}[random.IntN(3)], "0")
		}
		return upstream.Cut(1000 + random.IntN(largeSize/8))
	}), upstream.Tokens(3))
	p.build("flaky.tar", "--cache", "flaky")
	assert.Greater(t, len(p.up.TakeRequests()), 50)
	p.requireCheap()

	p.up.Inject()
	require.NoError(t, os.Remove(p.Path("spraycan.lock")))
	p.build("sound.tar")
	assert.Equal(t, p.sum("sound.tar"), p.sum("flaky.tar"))
}

func TestATokenThatExpiresIsReplacedOnceForEachRequest(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.addImage("quay.io/app:1")
	p.spec("extra: {images: [quay.io/app:1]}")
	p.up.Inject(upstream.On("/blobs/", upstream.Tokens(0)), upstream.Tokens(1))
	assert.Regexp(t, "quay.io/app:1: .* answered 401 .* credentials", p.failBuild(1))

	// The first request for each blob finds its token expired.
	p.up.Inject(upstream.On("/blobs/", upstream.Script(upstream.Tokens(0))), upstream.Tokens(100))
	p.build("prod.tar")
}

func TestManyImagesSurviveABusyRegistryAndARerunFetchesOnlyTheRest(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	var images, layers []string
	for i := range 40 {
		images = append(images, fmt.Sprintf("quay.io/app%d:1", i))
		layer, err := p.up.AddLayer(images[i], fmt.Append(nil, "layer ", i))
		require.NoError(t, err)
		layers = append(layers, layer)
	}
	p.spec("extra: {images: [" + strings.Join(images, ", ") + "]}")
	registry := strings.TrimPrefix(p.up.URL, "http://")

	passing := upstream.Script(upstream.Status(http.StatusTooManyRequests, "0"), upstream.Status(http.StatusBadGateway, "0"))
	p.up.Inject(upstream.On(layers[7], upstream.Status(http.StatusBadGateway, "0")), passing)
	message := p.failBuild(1)
	assert.Contains(t, message, "no bundle was written:\n  quay.io/app7:1: "+registry+" answered 502 Bad Gateway after 5 attempts")
	assert.Equal(t, 1, strings.Count(message, "answered"))

	p.up.Inject(upstream.On("/blobs/", upstream.Status(http.StatusTooManyRequests, "3600")))
	assert.Contains(t, p.failBuild(1), registry+" answered 429 Too Many Requests; log in, or run this again in 1h0m0s")

	p.up.Inject()
	p.up.TakeRequests()
	p.build("prod.tar")
	requests := strings.Join(p.up.TakeRequests(), "\n")
	assert.Equal(t, 1, strings.Count(requests, "/blobs/"))
	assert.Contains(t, requests, layers[7])
}

func TestEachKindOfDamageToTheCacheIsFetchedAgain(t *testing.T) {
	t.Parallel()
	p := newLargeProject(t)
	p.build("before.tar", "--cache", "c")
	path := func(seed byte) string {
		return blobIn("c", upstream.Checksum(upstream.Noise(seed, largeSize)))
	}
	for turn := range byte(3) {
		flipped := []byte(p.Read(path(1 + turn)))
		flipped[largeSize/2] ^= 1
		p.Write(path(1+turn), string(flipped))
		require.NoError(t, os.Truncate(p.Path(path(1+(turn+1)%3)), 100))
		require.NoError(t, os.Remove(p.Path(path(1+(turn+2)%3))))
		if turn == 2 { // The file with a checksum is cut, and must not be locked at that size.
			require.NoError(t, os.Remove(p.Path("spraycan.lock")))
		}
		p.up.TakeSent()
		p.build("after.tar", "--cache", "c")
		p.requireCheap()
		assert.Equal(t, p.sum("before.tar"), p.sum("after.tar"))
	}
}
