package localtree

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/test/need"
)

func TestGitignoreIsReadAsGitReadsIt(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, exec.Command(need.Tool(t, "git"), "init", "--quiet", dir).Run())
	files := []string{"a.log", "b", "a/b", "a/a.log", "a/c/b/a", "a/c/a.log", "c/a/b", "c/#b", "c/b "}
	for _, name := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o644))
	}
	segment := rapid.SampledFrom([]string{"a", "b", "c", "*", "**", "*.log", "?", "[ab]", "[!a]", `\#b`, `b\ `, "a*"})
	line := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"", "", "/", "!", "!/", "#"}).Draw(t, "start") +
			strings.Join(rapid.SliceOfN(segment, 1, 3).Draw(t, "segments"), "/") +
			rapid.SampledFrom([]string{"", "", "/", " ", "\r"}).Draw(t, "end")
	})
	rapid.Check(t, func(t *rapid.T) {
		for _, name := range []string{".gitignore", "a/.gitignore"} {
			content := strings.Join(rapid.SliceOfN(line, 0, 3).Draw(t, name), "\n") + "\n"
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
		}
		byGit := listFiles(dir, "--others", "--ignored", "--exclude-per-directory=.gitignore")
		own := newIgnorer(os.DirFS(dir), "")
		for _, name := range files {
			require.Equal(t, slices.Contains(byGit, name), own.ignores(name, false), name)
		}
	})
}
