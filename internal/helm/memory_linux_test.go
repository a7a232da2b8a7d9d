package helm

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

func TestTheRealHelmRunsFromMemory(t *testing.T) {
	program, err := os.Open(need.Tool(t, "helm"))
	require.NoError(t, err)
	defer program.Close()
	loaded, err := inMemory(program)
	require.NoError(t, err)
	defer loaded.Close()
	assert.True(t, runs(t.Context(), loaded.Name()))
}
