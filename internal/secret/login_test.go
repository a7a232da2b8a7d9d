package secret

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
)

func TestPasswordsAsPeopleSaveThem(t *testing.T) {
	const password = `{{ a }} "b" 'c'@d:$e`
	for _, saved := range []string{password, password + "\n", "\ufeff" + password + "\r\n\r\n", "\n" + password} {
		read, err := ReadPassword("-", strings.NewReader(saved))
		require.NoError(t, err)
		assert.Equal(t, password, read)
	}
	assert.NoError(t, Login{"robot$team+nodes", password}.Check())
}

func TestNoRefusalQuotesThePassword(t *testing.T) {
	_, missing := ReadPassword("hunter2", nil)
	_, long := ReadPassword("-", strings.NewReader(strings.Repeat("hunter2", 2000)))
	refusals := []error{missing, long, Login{"me:hunter2", "x"}.Check()}
	for _, password := range []string{"", "hunter2 ", "hunter2\nmore", "hunter2\xff", "['hunter2']", "{'hunter2'}", "True"} {
		refusals = append(refusals, Login{"me", password}.Check())
	}
	for i, err := range refusals {
		require.ErrorIs(t, err, fault.Usage, i)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
