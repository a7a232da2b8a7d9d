package deploy

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAWrappedCommandIsNarrowAndRunsAsItWas(t *testing.T) {
	word := rapid.StringMatching(`[-a/'"$\\ \n=]{0,12}`)
	base := []string{"PATH=/usr/bin:/bin", "DROPPED=1"}
	rapid.Check(t, func(t *rapid.T) {
		list := strings.Join(rapid.SliceOfN(word, 0, 30).Draw(t, "list"), ":")
		args := rapid.SliceOfN(word, 0, 30).Draw(t, "args")
		const show = `printf '%s|' "$LIST" "$PATH" "$DROPPED" "$@"`
		command := exec.Command("/bin/sh", append([]string{"-c", show, "sh"}, args...)...)
		command.Env = []string{"LIST=" + list, "PATH=/a b:/c:/usr/bin:/bin"}
		typed := shellCommand(command, base)
		for line := range strings.Lines(typed) {
			require.LessOrEqual(t, len(line), 100, typed)
		}

		pasted := exec.Command("/bin/sh", "-c", typed)
		pasted.Env = base
		got, err := pasted.Output()
		require.NoError(t, err, typed)
		want, err := command.Output()
		require.NoError(t, err)
		require.Equal(t, string(want), string(got), typed)
	})
}
