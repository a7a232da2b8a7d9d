package main

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/ui"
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

func TestEachTraitIsOnTheCommandsThatNeedIt(t *testing.T) {
	root := (&app{}).rootCommand()
	for trait, commands := range map[trait]string{
		safeToKill: "plan,lock,build,refresh,inspect,verify,diff,check," +
			"install,access add,overrides,status,prune,publish,uninstall",
		endsAtCtrlC: "serve",
		frugal:      "build,install",
		readsInventory: "plan,lock,build,refresh,check,overrides,env create,env update," +
			"preflight,deploy,scale,upgrade,reset,addon apply,addon remove",
	} {
		for name := range strings.SplitSeq(commands, ",") {
			command, _, err := root.Find(strings.Fields(name))
			require.NoError(t, err)
			assert.True(t, trait.of(command), "%s is %s", name, trait)
		}
	}
}

func TestVerifyPrintsJSONOnlyForAGoodBundle(t *testing.T) {
	b := bundletest.New(t, bundletest.Spec{})
	var out bytes.Buffer
	a := &app{out: &out, log: ui.NewLog(io.Discard)}
	require.NoError(t, a.execute(t.Context(), []string{"verify", b.Path, "--pub", b.Pub, "--json"}))
	key, err := bundle.LoadPublicKey(b.Pub)
	require.NoError(t, err)
	assert.JSONEq(t, `{"bundle": "prod/1", "signer": "`+key.Fingerprint()+`", "base": [], "patches": []}`, out.String())

	out.Reset()
	require.NoError(t, os.Truncate(b.Path, 2048))
	require.Error(t, a.execute(t.Context(), []string{"verify", b.Path, "--pub", b.Pub, "--json"}))
	assert.Empty(t, out.String())
}
