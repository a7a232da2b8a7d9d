package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/harness"
)

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	listed, _, _ := strings.Cut(u.Run("--help").Stdout, "Additional Commands")
	_, listed, _ = strings.Cut(listed, "On a connected host:")
	commands := regexp.MustCompile(`(?m)^  (\w+) `).FindAllStringSubmatch(listed, -1)
	require.Greater(t, len(commands), 12)
	for _, command := range commands {
		assert.Regexp(t, `(?s)Examples:.*spraycan `+command[1], u.Run(command[1], "--help").Stdout)
	}
}
