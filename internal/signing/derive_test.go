package signing

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Nodes trust the derived key, so no later version may derive another.
func TestADerivedKeyNeverChanges(t *testing.T) {
	key, err := DerivePGPKey([]byte("a secret"))
	require.NoError(t, err)
	assert.Equal(t, "4e1bc132ed86b1ce5ffa59f7d09af950cfee7e1c", fmt.Sprintf("%x", key.entity.PrimaryKey.Fingerprint))
	bits, err := key.entity.PrimaryKey.BitLength()
	require.NoError(t, err)
	assert.EqualValues(t, 3072, bits)
}
