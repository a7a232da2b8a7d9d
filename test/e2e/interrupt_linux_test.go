package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/stepper"
)

// slowWrite is well past the time that a command has to stop.
const slowWrite = 2 * time.Second

func TestCtrlCNeverPartsTheSpecFromItsLockOrItsBundles(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"lock": nil, "steps": {"--steps", "-o", "trip", "--key"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newMiniProject(t)
			p.spec(miniSpec + "vars: {kube_version: " + mini.Older + "}")
			p.build("1.tar")
			if flags != nil {
				flags = append(flags, p.Key)
			}
			spec := p.Read("spraycan.yaml")
			refresh := p.Command(p.Binary, append([]string{"refresh", "--set", "kube_version=1.35.4"}, flags...)...)
			result := stepper.Interrupt(t, refresh, slowWrite, func(int) bool { return p.Read("spraycan.yaml") != spec })

			assert.Equal(t, 2, p.lock().Sequence, result.Output)
			if flags != nil {
				p.Run("verify", "trip/prod-2.tar", "--pub", p.Pub)
			}
		})
	}
}

func TestCtrlCAmongStepsChangesNothingAndLeavesNoPile(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.spec(miniSpec + "vars: {kube_version: " + mini.Older + "}")
	p.build("1.tar")
	before := p.Read("spraycan.yaml") + p.Read("spraycan.lock")
	args := []string{"refresh", "--set", "kube_version=1.35.4", "--steps", "-o", "trip", "--key", p.Key}
	result := stepper.Interrupt(t, p.Command(p.Binary, args...), slowWrite, func(int) bool { return len(p.glob("trip/.steps-*/*.tar")) > 0 })
	require.Equal(t, 1, result.Code, result.Output)
	assert.Equal(t, before, p.Read("spraycan.yaml")+p.Read("spraycan.lock"))

	p.Run(args...)
	assert.Equal(t, []string{p.Path("trip/prod-2.tar")}, p.glob("trip/*"))
}

func TestPublishRemovesWhatAKilledRunLeftOfALargeFile(t *testing.T) {
	content := strings.Repeat("large", 1<<20)
	p, _ := newSiteOf(t, content)
	parts := func() []string { return p.glob("www/bundles/prod/1/files/example.org/.large*") }
	result := stepper.Run(t, p.Command(p.Binary, "publish", "--dir", "www"), func(int) bool {
		return slices.ContainsFunc(parts(), func(path string) bool {
			info, err := os.Stat(path)
			return err == nil && info.Size() > 0
		})
	})
	require.Equal(t, -1, result.Code, result.Output)
	require.Len(t, parts(), 1)

	p.Run("publish", "--dir", "www")
	assert.Empty(t, parts())
	assert.Equal(t, content, p.Read("www/files/example.org/large"))
}

func TestCtrlCEndsPruneAndPurgeOnADiskThatHangs(t *testing.T) {
	t.Parallel()
	k := newUpkeep(t)
	dir := k.makeSite(k.Path("site"), k.old, k.next)
	running, own := k.watch(dir), blobIn(dir, k.old.Manifest.Files["example.org/only-1"].Digest)
	// The call hangs for longer than any test would wait, so the command ends without it.
	interrupt := func(once func() bool, args ...string) {
		start := time.Now()
		result := stepper.Interrupt(t, k.on(dir, args...), patience, func(int) bool { return once() })
		require.Equal(t, 1, result.Code, result.Output)
		require.Less(t, time.Since(start), patience)
	}

	interrupt(func() bool { return !strings.Contains(k.Read("site/site.json"), `"sequence": 1`) }, "prune")
	assert.Equal(t, []string{"prod/2"}, running.requireWhole())
	assert.FileExists(t, own)
	k.succeed(dir, "prune")
	assert.NoFileExists(t, own)

	interrupt(func() bool { _, err := os.Stat(dir + "/blobs"); return err != nil }, "uninstall", "--purge", "--yes")
	k.succeed(dir, "uninstall", "--purge", "--yes")
	assert.NoDirExists(t, dir)
}
