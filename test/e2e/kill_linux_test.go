package e2e

import (
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/bundletest"
	"github.com/spraycan/spraycan/test/stepper"
)

func never(int) bool { return false }

// spread draws one step from each of some equal parts of a run: percent of SPRAYCAN_TEST_KILLS.
func spread(steps, percent int) (drawn []int) {
	kills, _ := strconv.Atoi(os.Getenv("SPRAYCAN_TEST_KILLS"))
	n := min(steps, max(kills, 32)*percent/100)
	random := rand.New(rand.NewPCG(6, uint64(n)))
	for i := range n {
		first, next := i*steps/n, (i+1)*steps/n
		drawn = append(drawn, first+random.IntN(next-first))
	}
	return drawn
}

// litter leaves in a site what a killed install does, and an environment with a tree of prod/1.
func (k *upkeep) litter(dir string) {
	for name, content := range map[string]string{
		"staging/blobs/sha256/" + strings.Repeat("a", 64): "staged", "blobs/sha256/" + strings.Repeat("b", 64): "moved in",
		".site.json1234567890123456789": "{", "tools/virtualenv-0123456789abcdef.42/bin/python": "",
		"environments/a/environment.json":             `{"bundle": "prod/2"}`,
		"environments/a/bundles/prod/1/overrides.yml": "", "environments/a/bundles/prod/1/nodes.yml": "",
	} {
		require.NoError(k.t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(k.t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
}

// stageOf tells from the disk alone how far a command got on its way from one shape to another.
func stageOf(before, now, after map[string]string, committed bool) string {
	blobs := func(shape map[string]string) []string {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(shape)), func(name string) bool { return !strings.HasPrefix(name, "/blobs/sha256/") })
	}
	switch {
	case maps.Equal(now, before) && !committed:
		return "nothing changed"
	case maps.Equal(now, after):
		return "all done"
	case !committed && slices.Equal(blobs(now), blobs(before)):
		return "before site.json"
	case !committed:
		return "before site.json, store changed"
	case !slices.Equal(blobs(now), blobs(after)):
		return "after site.json, blobs left"
	}
	return "after site.json, tidying"
}

func TestKillAtAnyPoint(t *testing.T) {
	t.Parallel()
	shared := newUpkeep(t)
	staging := []string{"before site.json", "before site.json, store changed"}
	for name, c := range map[string]struct {
		has     []*bundletest.Bundle
		args    []string
		percent int
		gives   []string
		stages  []string
	}{
		"first install": {nil, installing(shared.old), 20, []string{"prod/1"}, staging},
		"install":       {[]*bundletest.Bundle{shared.old}, installing(shared.next), 25, []string{"prod/1", "prod/2"}, staging},
		"delta":         {[]*bundletest.Bundle{shared.old}, installing(shared.delta), 25, []string{"prod/1", "prod/2"}, staging},
		"prune": {[]*bundletest.Bundle{shared.old, shared.delta}, []string{"prune"}, 30, []string{"prod/2"},
			append(staging, "after site.json, blobs left", "after site.json, tidying")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k := shared.in(t)
			start, dir := k.makeSite(t.TempDir(), c.has...), k.Path("site")
			if name == "prune" {
				k.litter(start)
			}
			k.copySite(start, dir)
			before := shapeOf(t, dir)
			whole := stepper.Run(t, k.on(dir, c.args...), never)
			require.Zero(t, whole.Code, whole.Output)
			after, stages := shapeOf(t, dir), map[string]int{}
			trials := spread(whole.Steps, c.percent)

			for _, at := range trials {
				k.copySite(start, dir)
				var running *watcher
				if c.has != nil {
					running = k.watch(dir)
				}
				// A run that writes in fewer pieces may end first, and then counts as "all done".
				killed := stepper.Run(t, k.on(dir, c.args...), func(step int) bool { return step == at })
				require.LessOrEqual(t, killed.Code, 0, killed.Output)
				var served []string
				if _, err := os.Stat(filepath.Join(dir, "site.json")); running == nil && err == nil {
					running = k.watch(dir)
				}
				if running != nil {
					served = running.requireWhole()
					require.Contains(t, served, c.gives[0], "step %d", at)
				}
				stages[stageOf(before, shapeOf(t, dir), after, slices.Equal(served, c.gives))]++

				k.succeed(dir, c.args...)
				if running == nil {
					running = k.watch(dir)
				}
				require.Equal(t, c.gives, running.requireWhole(), "step %d", at)
				if !maps.Equal(after, shapeOf(t, dir)) {
					// A half-written file is left to prune, which waits an hour in the server's directories.
					k.Expect(0, "find", dir, "-exec", "touch", "-d", "2 hours ago", "{}", "+")
					k.succeed(dir, "prune", "--keep", c.gives[0])
				}
				require.Equal(t, after, shapeOf(t, dir), "step %d", at)
			}
			t.Logf("%d steps; killed at: %v", whole.Steps, stages)
			assert.Less(t, stages["nothing changed"]+stages["all done"], len(trials)/2)
			if len(trials) >= c.percent {
				assert.Subset(t, slices.Collect(maps.Keys(stages)), c.stages)
			}
		})
	}
}

// The second command starts while the first is held at a step.
func TestTwoCommandsAtOnceOnASite(t *testing.T) {
	t.Parallel()
	k := newUpkeep(t)
	third := bundletest.New(t, bundletest.Spec{Sequence: 3, Files: map[string]string{"https://example.org/only-1": bundletest.Noise(1, 300<<10)}})
	start, dir := k.makeSite(t.TempDir(), k.old, k.next), k.Path("site")
	prune, install, other := []string{"prune"}, installing(third), installing(bundletest.New(t, bundletest.Spec{Name: "edge", Paths: map[string]string{"a": "a"}}))
	// The third bundle has a blob that is otherwise only in the first, which a prune is about to free.
	for _, pair := range [][2][]string{{install, prune}, {prune, install}, {install, other}} {
		k.copySite(start, dir)
		running, refused := k.watch(dir), 0
		first := stepper.Run(t, k.on(dir, pair[0]...), func(step int) bool {
			if step%12 == 1 {
				if second := k.Exec(k.on(dir, pair[1]...)); second.Code != 0 {
					assert.Contains(t, second.Stderr, "another spraycan command is changing the site")
					refused++
				}
				running.requireWhole()
			}
			return false
		})
		require.Zero(t, first.Code, first.Output)
		assert.Greater(t, refused, 1)
		k.succeed(dir, pair[1]...)
		assert.Contains(t, running.requireWhole(), "prod/3")
	}
}
