package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	// Reading the directory makes Go drop a cached result when a command's help changes.
	_, err := os.ReadDir("../../cmd/spraycan")
	require.NoError(t, err)
	want, err := reference(binaryProgram(harness.New(t).Binary))
	require.NoError(t, err)
	got, err := os.ReadFile("../../docs/reference/commands.md")
	require.NoError(t, err)
	assert.Equal(t, want, string(got), "run `make docs`")
}

func TestTheReferenceShowsTheHelpAsItIsWritten(t *testing.T) {
	markdown, err := reference(cobraProgram)
	require.NoError(t, err)
	for _, want := range []string{
		"- [`env`](#spraycan-env): Keep clusters\n",
		"## spraycan env create-from-a-long-name\n\n```\nspraycan env create-from-a-long-name NAME [flags]\n```\n",
		`"twice" \\fB --flag \~/a^b` + "\n\nFrom a → b.\n",
		"| `-i, --inventory file or directory` | a file or directory, repeatable |\n",
		"```sh\n# why\nfirst\n\n" + awkward + "\n```\n",
	} {
		assert.Contains(t, markdown, want)
	}
	assert.NotContains(t, markdown, "--help")
}
