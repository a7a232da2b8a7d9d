package helm_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/helm"
)

// The text goes into locks and bundles, so its order and spelling count.
func TestMergeFilesKeepsWhatItDoesNotTouch(t *testing.T) {
	merged, err := helm.MergeFiles(
		"kept: {z: 010, a: yes}\nboth: {z: 1, list: [1, 2], gone: {a: 1}}\n",
		"both: {list: [3], gone: null, a: 1.30}\n")
	require.NoError(t, err)
	assert.EqualValues(t, "both:\n    a: 1.30\n    gone: null\n    list:\n        - 3\n    z: 1\n"+
		"kept:\n    z: 010\n    a: yes\n", merged)
}
