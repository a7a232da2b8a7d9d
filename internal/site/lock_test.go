package site

import (
	"context"
	"os/exec"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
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
		release, err := s.lockDir(missesDir, syscall.LOCK_EX|syscall.LOCK_NB)
		require.NoError(t, err)
		release()
	}
}
