package main

import (
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"

	"github.com/spraycan/spraycan/test/bundletest"
)

func TestAnEmptyFlagNeverMeansItsDefault(t *testing.T) {
	dir, expect := siteUser(t)
	b := bundletest.New(t, bundletest.Spec{})
	expect(0, "", "install", b.Path, "--pub", b.Pub, "--no-start")
	for _, args := range [][]string{
		{"uninstall", "--purge", "--yes", "--site"},
		{"check", b.Path, "-i", "hosts.ini", "--pub"},
		{"publish", "--dir", t.TempDir(), "--registry"},
		{"prune", "--keep"},
		{"env", "update", "prod", "--inventory"},
	} {
		assert.Contains(t, expect(2, "", append(args, "")...), args[len(args)-1]+" is empty")
	}
	assert.DirExists(t, dir)
}

func TestWrongUsageShowsTheRightOne(t *testing.T) {
	_, expect := siteUser(t)
	assert.Contains(t, expect(2, "", "diff", "a"), "usage: spraycan diff OLD NEW")
	assert.Contains(t, expect(2, "", "env", "creat"), `did you mean "create"?`)
}

func TestEverySubcommandHasAnExampleOfItself(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		if !command.Hidden {
			assert.Contains(t, command.Example, command.CommandPath())
		}
		for _, child := range command.Commands() {
			visit(child)
		}
	}
	visit((&app{}).rootCommand())
}
