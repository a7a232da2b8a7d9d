package store

import (
	"bytes"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStageKeepsOnlyWholeBlobsWhetherOrNotACoreIsFree(t *testing.T) {
	for _, others := range []int{0, runtime.GOMAXPROCS(0)} {
		for _, size := range []int{1, stretchSize, stretchSize + 1} {
			s := New(t.TempDir())
			s.stages.Store(int32(others))
			data := make([]byte, size)
			blob := Describe(data)
			other := append(make([]byte, size-1), 1)
			require.ErrorIs(t, s.Stage(blob, Verify(bytes.NewReader(other), blob)), ErrDamaged)
			assert.False(t, s.Has(blob))
			require.NoError(t, s.Stage(blob, Verify(bytes.NewReader(data), blob)))
			_, isWhole := s.Find(blob.Digest)
			assert.True(t, isWhole)
		}
	}
}
