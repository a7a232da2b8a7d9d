package fetch

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/internal/fault"
)

func TestNetrcAsPeopleWriteIt(t *testing.T) {
	found, err := parseNetrc("netrc", `# machine commented login no
machine A.example.org login me password #1 # mine
macdef init
machine in-a-macro login no

default login anyone password "two \"words\""
machine b
	login default
	account x
	password machine
machine a.example.org login second
`)
	require.NoError(t, err)
	assert.Equal(t, logins{"a.example.org": {"me", "#1"}, "": {"anyone", `two "words"`}, "b": {"default", "machine"}}, found)

	_, err = parseNetrc("netrc", "\npassword hunter2")
	assert.ErrorIs(t, err, fault.Usage)
	assert.EqualError(t, err, "netrc:2: password comes before any machine")
}

func TestAnyQuotedPasswordIsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		password := rapid.StringMatching(`[ -~\t\n]*`).Draw(t, "password")
		found, err := parseNetrc("netrc", fmt.Sprintf("machine a password %q login me", password))
		require.NoError(t, err)
		assert.Equal(t, logins{"a": {"me", password}}, found)
	})
}
