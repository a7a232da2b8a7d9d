package site

import (
	"context"
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fileio"
)

func TestALockIsFreeAtOnceWhileProgramsAreBeingStarted(t *testing.T) {
	s := install(t, t.TempDir(), release(t, 1, "one"))
	running, stop := context.WithCancel(t.Context())
	var starter sync.WaitGroup
	defer starter.Wait()
	defer stop()
	starter.Go(func() {
		for running.Err() == nil {
			_ = exec.Command("true").Run()
		}
	})
	for range 5000 {
		unlock, err := s.lock()
		require.NoError(t, err)
		unlock()
		release, err := fileio.TryLockPath(s.ServiceDir(), fileio.Exclusive)
		require.NoError(t, err)
		release()
	}
}
