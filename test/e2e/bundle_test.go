package e2e

import (
	"archive/tar"
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/mini"
)

// entryOffsets maps each entry of a tarball to the middle of its content.
func entryOffsets(t *testing.T, data []byte) map[string]int {
	offsets, r := map[string]int{}, bytes.NewReader(data)
	for entries := tar.NewReader(r); ; {
		header, err := entries.Next()
		if err == io.EOF {
			return offsets
		}
		require.NoError(t, err)
		offsets[header.Name] = len(data) - r.Len() + int(header.Size/2)
	}
}

func TestTamperingIsRefusedAndTheSiteIsAsItWas(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.addImage("nginx:1.27")
	p.up.AddFile(mini.RuncURL("amd64"), []byte(mini.Content("runc")))
	p.spec("")
	p.build("first.tar")
	p.install("first.tar")
	before := contentsOf(t, p.Path("site"))

	p.spec("extra: {images: [nginx:1.27], files: ['" + mini.RuncURL("amd64") + "']}")
	p.build("second.tar")
	p.Run("keygen", "--dir", "stranger")
	p.Run("build", "--key", "stranger/spraycan.key", "-o", "stranger.tar")
	good := []byte(p.Read("second.tar"))

	refuse := func(name string, data []byte) {
		for _, args := range [][]string{{"verify", "-", "--pub", p.Pub}, {"install", "-", "--no-start"}} {
			command := p.Command(p.Binary, args...)
			command.Stdin = bytes.NewReader(data)
			result := p.Exec(command)
			assert.Equal(t, 3, result.Code, "%s: %s: %s", args[0], name, result.Stderr)
		}
		assert.Equal(t, before, contentsOf(t, p.Path("site")), name)
	}
	offsets := entryOffsets(t, good)
	require.Len(t, offsets, 10)
	for name, offset := range offsets {
		good[offset] ^= 1
		refuse("a bit of "+name, good)
		good[offset] ^= 1
		refuse("a cut in "+name, good[:offset])
	}
	var unlisted bytes.Buffer
	extra := tar.NewWriter(&unlisted)
	require.NoError(t, extra.WriteHeader(&tar.Header{Name: "../../escape"}))
	require.NoError(t, extra.Close())
	refuse("an unlisted entry", slices.Concat(good[:len(good)-1024], unlisted.Bytes()))
	refuse("another key", []byte(p.Read("stranger.tar")))

	p.Run("install", "second.tar", "--no-start")
	assert.Contains(t, strings.Fields(p.Run("status").Stdout), "prod/2")
}
