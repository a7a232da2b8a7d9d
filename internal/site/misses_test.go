package site

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/manifests"
)

func TestMissesAreBoundedAndCounted(t *testing.T) {
	s, start := install(t, t.TempDir(), release(t, 1, "one")), time.Now().UTC()
	var requests []Miss
	for i := range 2 * maxMisses {
		at := start.Add(time.Duration(i) * time.Second)
		requests = append(requests,
			Miss{Kind: manifests.KindImage, Ref: fmt.Sprint("docker.io/a/b:", i), Last: at},
			Miss{Kind: manifests.KindFile, Ref: "https://example.org/often", Last: at})
	}
	require.NoError(t, s.RecordMisses(requests))
	misses, err := s.Misses(time.Time{})
	require.NoError(t, err)
	require.Len(t, misses, maxMisses)
	assert.Equal(t, 2*maxMisses, misses[0].Count)
	assert.True(t, start.Equal(misses[0].First))

	misses, err = s.Misses(misses[0].Last)
	require.NoError(t, err)
	assert.Len(t, misses, 2)
}

func TestSpecLinesKeepAnyTextAsText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringN(0, 50, -1).Draw(t, "text") + "\"\n\x1b: #"
		lines := SpecLines([]Miss{
			{Kind: manifests.KindFile, Ref: text, Client: text}, {Kind: manifests.KindImage, Ref: text},
			{Kind: KindPath, Ref: text}, {Kind: manifests.KindImage, Platform: text, Of: text},
		})
		var parsed map[string]manifests.Extra
		require.NoError(t, yaml.Unmarshal([]byte(lines), &parsed))
		require.Equal(t, map[string]manifests.Extra{"extra": {Files: []manifests.File{{URL: text}}, Images: []string{text}}}, parsed)
		require.Regexp(t, `^[ -~\n]*$`, lines)
	})
}
