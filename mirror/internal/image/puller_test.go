package image

import (
	"context"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

// Two references to one image are locked at once, so a manifest can reach the cache at any instant.
func TestAManifestThatArrivesMeanwhileIsReturnedWhole(t *testing.T) {
	const content = `{"schemaVersion": 2}`
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	cache := store.New(t.TempDir())
	blob, err := cache.PutBytes([]byte(content))
	require.NoError(t, err)
	client, err := fetch.New(cache, nil, nil)
	require.NoError(t, err)
	puller := NewPuller(client)
	repository, err := puller.open("127.0.0.1:1/app")
	require.NoError(t, err)

	running, stop := context.WithCancel(t.Context())
	var other sync.WaitGroup
	defer other.Wait()
	defer stop()
	other.Go(func() {
		for path := cache.Path(blob.Digest); running.Err() == nil; {
			_ = os.Rename(path, path+".away")
			_ = os.Rename(path+".away", path)
		}
	})
	noDownloads, cancel := context.WithCancel(t.Context())
	cancel()
	for found := 0; found < 2000; {
		if data, err := puller.part(noDownloads, repository, "app", manifests.Part{Blob: blob, Manifest: true}); err == nil {
			require.Equal(t, content, string(data))
			found++
		}
	}
}
