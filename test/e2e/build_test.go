package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestADamagedCacheHeals(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.build("before.tar", "--cache", "c")
	for i, part := range p.locked("registry.k8s.io/pause:3.10").Blobs() {
		name := blobIn("c", part.Digest)
		p.Write(name, strings.Repeat("x", int(part.Size)-i%2))
	}
	assert.Contains(t, p.build("after.tar", "--cache", "c").Stderr, "was damaged")
	assert.Equal(t, p.sum("before.tar"), p.sum("after.tar"))
}
