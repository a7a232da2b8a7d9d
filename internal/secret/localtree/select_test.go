package localtree

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
)

func selectAll(t *testing.T, contents map[string]string) *Selection {
	files := fstest.MapFS{}
	for name, content := range contents {
		files[name] = &fstest.MapFile{Data: []byte(content)}
	}
	selection, err := Select(files, "", Rules{Uses: everything, Own: Own{passwords: []string{"sesame"}}})
	require.NoError(t, err)
	return selection
}

func TestSecretAndIgnoredFilesStayBehind(t *testing.T) {
	selection := selectAll(t, map[string]string{
		".gitignore": "*.log", "a.log": "", "word.txt": "sesame\n", "vars/main.yml": "password: hunter2",
	})
	assert.Equal(t, []string{".gitignore", "vars/main.yml"}, selection.names())
	assert.Equal(t, []string{
		"mine/word.txt is a vault password file, and is left out", "mine: left out, as git ignores it: a.log",
	}, selection.Notes("mine"))
	gaps, err := selection.Gaps("mine")
	require.NoError(t, err)
	require.Len(t, gaps, 1)
	assert.Equal(t, "secret:mine/vars/main.yml#password", gaps[0].ID)
}

func TestAPinStaysUnlessItHoldsASecret(t *testing.T) {
	for name, leaks := range map[string]bool{"docs/a.yml": true, "tests/a.yml": false} {
		selection := selectAll(t, map[string]string{".gitignore": "docs\ntests", name: "password: hunter2"})
		pin, err := selection.ComparePin(everything, "mine", manifests.Policy{})
		require.NoError(t, err)
		assert.True(t, pin.Differs)
		assert.Equal(t, leaks, pin.Leaks, name)
		assert.Contains(t, pin.Note, name)
	}
}
