package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestScenariosOfOneClusterShareItInTheOrderOfTheTable(t *testing.T) {
	groups, err := choose(scenarios(), []string{"upgrade", "pause", "v2.30.0"})
	require.NoError(t, err)
	var names [][]string
	for i, group := range groups {
		names = append(names, nil)
		for _, s := range group {
			names[i] = append(names[i], s.name)
		}
	}
	assert.Equal(t, [][]string{{"v2.30.0", "upgrade"}, {"pause"}}, names)

	_, err = choose(scenarios(), []string{"upgrades"})
	assert.ErrorContains(t, err, `no scenario "upgrades"`)
}

func TestEachScenarioHasANameOfItsOwn(t *testing.T) {
	seen := map[string]bool{}
	for _, s := range scenarios() {
		assert.False(t, seen[s.name], s.name)
		seen[s.name] = true
	}
}

func TestAFailedCheckStopsItsSteps(t *testing.T) {
	l := &lab{ctx: t.Context()}
	wentOn := false
	err := try(func() {
		l.eventually(0, func() { assert.Equal(l, "wanted", "found") })
		wentOn = true
	})
	assert.ErrorContains(t, err, "found")
	assert.False(t, wentOn)
}

func TestAClustersSpecAddsToTheLabs(t *testing.T) {
	merged := new(lab).merge("name: lab\nextra: {images: [a]}", "name: own\nextra: {images: [b], files: [c]}")
	assert.YAMLEq(t, "{name: own, extra: {images: [a, b], files: [c]}}", merged)
}
