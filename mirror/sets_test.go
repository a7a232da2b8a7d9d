package mirror

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
)

// A later version may word a reason anew, and has to take an earlier lock as it is.
func TestALockOutlivesTheWordingOfAReason(t *testing.T) {
	asking := func(ref, why string) set {
		return set{name: "packages", needs: []manifests.Need{{Ref: ref, Why: why}}}
	}
	locked := asking("docker-ce=28.3", "container_manager is docker")
	earlier := &manifests.Lock{
		Sets:      map[string]string{locked.name: locked.request()},
		Artifacts: []manifests.Artifact{{Need: locked.needs[0], Set: locked.name}},
	}
	m, lock := &Mirror{options: Options{Earlier: earlier, Frozen: true}}, &manifests.Lock{}
	require.NoError(t, m.lockSet(t.Context(), asking("docker-ce=28.3", "container_manager is docker, at docker_version"), lock))
	assert.Equal(t, earlier, lock)
	assert.ErrorContains(t, m.lockSet(t.Context(), asking("docker-ce=28.4", "container_manager is docker"), lock), "another list")
}
