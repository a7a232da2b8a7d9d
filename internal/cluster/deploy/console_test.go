package deploy

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheLogHidesTheSecretsInURLs(t *testing.T) {
	var screen, log strings.Builder
	j := newJournal(Console{Out: &screen, Err: io.Discard}, &log)
	for _, part := range []string{"GET https://me:hun", "ter2@a.example/f?token=hunter2&v=1\n"} {
		_, err := io.WriteString(j.Out, part)
		require.NoError(t, err)
	}
	assert.Equal(t, "GET https://a.example/f?token=…&v=1\n", log.String())
	assert.Contains(t, screen.String(), "hunter2")
}
