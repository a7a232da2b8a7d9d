package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARewordedLockKeepsItsIdentity(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.build("1.tar")
	p.install("1.tar")
	p.Write("status.json", p.Run("status", "--json").Stdout)

	reworded := strings.ReplaceAll(p.Read("spraycan.lock"), `"why": "`, `"why": "in other words, `)
	p.Write("spraycan.lock", reworded)
	p.build("again.tar", "--locked")
	assert.Contains(t, p.Run("lock").Stdout, "prod/1")
	assert.Equal(t, reworded, p.Read("spraycan.lock"))

	p.install("again.tar")
	p.build("repair.tar", "--since", "status.json")
}

func TestASpecsProseTakesNoNewNumber(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	spec := func(prose, plugin string) {
		p.spec(miniSpec +
			"vars:\n  # " + prose + "\n  motto: " + plugin + " # " + prose + "\n" +
			"exclude: [{ref: 'quay.io/gone/*', reason: " + prose + "}]\n" +
			"waive: [{gap: os-packages, reason: " + prose + "}]\n")
	}
	spec("first words", "a")
	p.Run("lock")

	spec("better words", "a")
	p.build("1.tar", "--locked")
	assert.Contains(t, p.Run("inspect", "1.tar").Stdout, "first words", "a locked build carries the lock as it is")
	assert.Contains(t, p.Run("lock").Stdout, "prod/1")
	assert.NotContains(t, p.Read("spraycan.lock"), "first words")

	spec("better words", "b")
	require.Contains(t, p.Run("lock").Stdout, "prod/2", "a value is content")
}
