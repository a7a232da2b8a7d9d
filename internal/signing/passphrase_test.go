package signing

import (
	"bytes"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// refresh --steps opens its key for each step.
func TestAFileNeedsItsPassphraseOnlyOnce(t *testing.T) {
	recipient, err := age.NewScryptRecipient("horse")
	require.NoError(t, err)
	recipient.SetWorkFactor(1)
	var sealed bytes.Buffer
	w, err := age.Encrypt(&sealed, recipient)
	require.NoError(t, err)
	require.NoError(t, w.Close())

	for _, phrase := range []string{"horse", ""} {
		t.Setenv(string(Current), phrase)
		_, err = Unseal("a.key", sealed.Bytes())
		require.NoError(t, err)
	}
	_, err = Unseal("b.key", sealed.Bytes())
	assert.ErrorContains(t, err, "no terminal to ask on")
}
