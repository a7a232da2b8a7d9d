package layout

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestABundlesIDAndPathAreReadBack(t *testing.T) {
	name, sequence, ok := ParseBundleID(BundleID("prod", 3))
	assert.Equal(t, []any{"prod", 3, true}, []any{name, sequence, ok})

	path := BundlePath("prod/3", FilesDir, "example.org//a?b")
	assert.Equal(t, "/bundles/prod/3/files/example.org//a?b", path)
	id, rest, ok := CutBundlePath(path)
	assert.Equal(t, []any{"prod/3", "files/example.org//a?b", true}, []any{id, rest, ok})

	for _, other := range []string{"", "prod", "prod/", "/3", "prod/-3", "prod/+3", "prod/3x", "a/b/3"} {
		_, _, ok := ParseBundleID(other)
		assert.False(t, ok, other)
		_, _, ok = CutBundlePath("/bundles/" + other + "/apt")
		assert.False(t, ok, other)
	}
}
