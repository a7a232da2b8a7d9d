package diff

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
)

func TestTheTableMarksEachChange(t *testing.T) {
	file := func(name string, old, next *manifests.Pin) []manifests.Change {
		return []manifests.Change{{Kind: manifests.KindFile, Name: name, Old: old, New: next, Carry: 1024}}
	}
	var out strings.Builder
	require.NoError(t, WriteTable(&out, &manifests.Diff{
		From: "prod/1", To: "prod/2", Unchanged: 4,
		Added:   file("https://a.example/new\x1b", nil, &manifests.Pin{}),
		Changed: file("runc", &manifests.Pin{Version: "1.0"}, &manifests.Pin{Version: "1.1"}),
		Removed: file("old", &manifests.Pin{}, nil),
	}))
	assert.Regexp(t, `~ runc +1\.0 → 1\.1 +1\.0 KiB`, out.String())
	assert.Contains(t, out.String(), `+ "a.example/new\x1b"`)
	assert.Regexp(t, `- old +-`, out.String())
	assert.Contains(t, out.String(), "1 added, 1 changed, 1 removed, 4 unchanged")
}
