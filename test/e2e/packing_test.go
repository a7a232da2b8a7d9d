package e2e

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/upstream"
)

// freezeWhilePacking returns a build that is suspended with a part of its bundle written.
func (p *project) freezeWhilePacking(output string) *background {
	for range 20 {
		before, run := p.glob("."+output+"*"), p.startBuild(output)
		isPacking := func() bool {
			return slices.ContainsFunc(p.glob("."+output+"*"), func(path string) bool {
				return hasBytes(path) && !slices.Contains(before, path)
			})
		}
		p.until("it packs", func() bool { return isPacking() || strings.Contains(run.log(), "  "+output) })
		require.NoError(p.T, run.Process.Signal(syscall.SIGSTOP))
		var status syscall.WaitStatus
		_, err := syscall.Wait4(run.Process.Pid, &status, syscall.WUNTRACED, nil)
		require.NoError(p.T, err)
		if status.Stopped() && isPacking() {
			return run
		}
		_ = run.Process.Kill()
		_ = run.Wait()
	}
	require.FailNow(p.T, "each build was done before it could be suspended")
	return nil
}

func TestABuildThatEndsWhilePackingLeavesThePreviousBundleAndNoPile(t *testing.T) {
	t.Parallel()
	p := newLargeProject(t)
	p.build("prod.tar", "--cache", "c")
	previous := p.sum("prod.tar")
	for range 2 {
		p.freezeWhilePacking("prod.tar").stop(syscall.SIGKILL)
		assert.Equal(t, previous, p.sum("prod.tar"))
		assert.Len(t, p.glob(".prod.tar*"), 1)
	}

	// Another build of the same file leaves a live one's work alone.
	run := p.freezeWhilePacking("prod.tar")
	p.build("prod.tar", "--cache", "c")
	assert.Len(t, p.glob(".prod.tar*"), 1)

	require.NoError(t, run.Process.Signal(syscall.SIGINT))
	require.NoError(t, run.Process.Signal(syscall.SIGCONT))
	_ = run.Wait() // It may have had only the rename left.
	assert.Equal(t, previous, p.sum("prod.tar"))
	p.build("prod.tar", "--cache", "c")
	assert.Empty(t, p.glob(".prod.tar*"))
}

func TestABuildPacksWhileLayersArriveAndKeepsNothingIfOneFails(t *testing.T) {
	t.Parallel()
	p := newLargeProject(t)
	refuse := make(chan struct{})
	layer := upstream.Checksum(upstream.Noise(3, largeSize))
	p.up.Inject(upstream.On(layer, func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		select {
		case <-refuse:
		case <-r.Context().Done():
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	run := p.startBuild("prod.tar")
	p.until("it packs before it has a layer", func() bool { return slices.ContainsFunc(p.glob(".prod.tar*"), hasBytes) })
	close(refuse)
	require.Error(t, run.Wait())
	assert.Equal(t, 1, strings.Count(run.log(), "quay.io/large:1"), run.log())
	assert.Empty(t, p.glob(".prod.tar*"))
	assert.NoFileExists(t, p.Path("prod.tar"))
	assert.NoFileExists(t, p.Path("spraycan.lock"))

	p.up.Inject()
	p.build("cold.tar", "--cache", "c")
	p.build("warm.tar", "--cache", "c")
	assert.Equal(t, p.sum("warm.tar"), p.sum("cold.tar"))
}

func hasBytes(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0
}
