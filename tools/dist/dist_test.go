package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/test/need"
)

const awkward = `.SH 'quoted' "twice" \fB --flag ~/a^b`

func cobraProgram(args ...string) (string, error) {
	create := &cobra.Command{
		Use: "create-from-a-long-name NAME", Short: "Make one", Long: awkward + "\n\nFrom a → b.",
		Example: "  # why\n  first\n\n  " + awkward, Run: func(*cobra.Command, []string) {},
	}
	create.Flags().StringP("inventory", "i", "", "a `file or directory`,\nrepeatable")
	group := &cobra.Command{Use: "env", Short: "Keep clusters"}
	group.AddCommand(create)
	root := &cobra.Command{Use: "spraycan", Short: "Cross", CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true}}
	root.AddCommand(group)
	var out strings.Builder
	root.SetOut(&out)
	root.SetArgs(args)
	err := root.Execute()
	return out.String(), err
}

func TestManPagesShowTheHelpAsItIsWritten(t *testing.T) {
	pages, err := readPages(cobraProgram, nil, "Cross")
	require.NoError(t, err)
	shown := map[string]string{}
	for _, page := range pages {
		mandoc := exec.Command(need.Tool(t, "mandoc"), "-Tutf8", "-Wwarning")
		mandoc.Stdin = strings.NewReader(page.roff())
		out, err := mandoc.CombinedOutput()
		require.NoError(t, err, "%s", out)
		shown[page.name()] = strings.Join(strings.Fields(withoutBold(string(out))), " ")
	}
	require.Len(t, shown, 3)
	assert.Contains(t, shown["spraycan"], "COMMANDS spraycan-env(1) Keep clusters")
	for _, want := range []string{
		"- Make one SYNOPSIS spraycan env create-from-a-long-name NAME [flags]",
		"DESCRIPTION " + awkward + " From a → b.",
		"-i, --inventory file or directory a file or directory, repeatable",
		"EXAMPLES # why first " + awkward + " SEE ALSO spraycan-env(1)",
	} {
		assert.Contains(t, shown["spraycan-env-create-from-a-long-name"], want)
	}
}

// withoutBold undoes the overstriking by which a terminal is told of bold letters.
func withoutBold(text string) string {
	return regexp.MustCompile(".\b").ReplaceAllString(text, "")
}

func TestAnArchiveHoldsTheInstallersAndIsTheSameEachTime(t *testing.T) {
	var archives [2][]byte
	for i := range archives {
		dir := t.TempDir()
		var binaries []string
		for _, name := range []string{"spraycan-darwin-arm64", "spraycan-darwin-amd64", "spraycan-linux-amd64"} {
			binaries = append(binaries, filepath.Join(dir, name))
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(name), 0o755))
		}
		share := t.TempDir()
		require.NoError(t, writeFile(filepath.Join(share, "man/man1/spraycan.1"), []byte("page"), os.FileMode(0o600+0o044*i)))
		require.NoError(t, releaseTarget(binaries[0], binaries, share, dir))

		name := "spraycan-" + versions.Spraycan + "-darwin-arm64"
		path := filepath.Join(dir, name+".tar.gz")
		listing, err := exec.Command(need.Tool(t, "tar"), "-tzf", path).Output()
		require.NoError(t, err)
		assert.Equal(t, []string{name + "/bin/spraycan", name + "/bin/spraycan-linux-amd64", name + "/share/man/man1/spraycan.1"}, strings.Fields(string(listing)))
		archives[i], err = os.ReadFile(path)
		require.NoError(t, err)
	}
	assert.Equal(t, archives[0], archives[1])
}
