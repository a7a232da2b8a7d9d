package addons

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
)

func TestALockGetsTheEntriesOfItsTime(t *testing.T) {
	load := func(lock *manifests.Lock, name string) *Addon {
		dir, err := EntryFor(lock, name)
		require.NoError(t, err)
		addon, err := Load(dir, name, "")
		require.NoError(t, err)
		return addon
	}
	lock := &manifests.Lock{}
	assert.Empty(t, load(lock, "istio").ImageValues)
	assert.Equal(t, "0.7.4", load(lock, "spegel").Version)

	lock.Waive = []manifests.Waiver{}
	assert.Equal(t, "1.30.3", load(lock, "istio").Version)
	assert.NotEmpty(t, load(lock, "istio").ImageValues)

	lock.Planner = manifests.PlannerVersion
	for _, chart := range load(lock, "istio").Charts {
		assert.Equal(t, "https://blob.istio.io/istio-release/charts", chart.Repo)
	}
}
