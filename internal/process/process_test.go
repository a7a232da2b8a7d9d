package process

import (
	"context"
	"errors"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAProgramsStatusIsPassedOn(t *testing.T) {
	for script, want := range map[string]int{"exit 0": 0, "exit 7": 7, "kill -TERM $$": 128 + 15} {
		assert.Equal(t, want, ExitCode(Run(exec.Command("sh", "-c", script))), script)
	}
}

func TestASignalIsBlamedForAllButAProgramsFailure(t *testing.T) {
	failure := errors.New("read failed")
	assert.Equal(t, failure, BlameSignal(t.Context(), failure))

	stopped, stop := context.WithCancel(t.Context())
	stop()
	assert.NoError(t, BlameSignal(stopped, nil))
	assert.Equal(t, errInterrupted, BlameSignal(stopped, failure))
	assert.Equal(t, 130, ExitCode(BlameSignal(stopped, &ExitError{Status: 130})))
}

func TestAShellReadsAQuotedWordAsItWas(t *testing.T) {
	for _, word := range []string{"", "plain", "a b", "it's", `$HOME "x" \`, "a=b", "*\n~"} {
		printed, err := exec.Command("sh", "-c", "printf %s "+Quote(word)).Output()
		require.NoError(t, err)
		assert.Equal(t, word, string(printed))
	}
}
