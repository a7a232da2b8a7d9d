package manifests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func TestEveryKind(t *testing.T) {
	for _, info := range kinds {
		t.Run(string(info.Kind), func(t *testing.T) {
			assert.Regexp(t, `^[a-z]+$`, info.Kind)
			assert.Equal(t, info.Heading, info.Kind.Info().Heading, "it has one row")
			assert.NotEmpty(t, info.Noun)
			assert.NotEmpty(t, info.Heading)
			assert.Contains(t, []string{"application", "container", "data", "file", "library"}, info.Component)
			assert.False(t, info.AtURL && info.Repacked, "upstream's URL cannot give what spraycan packed")
			assert.False(t, info.PlainFile && !info.AtURL, "a plain file is served under its URL")
			if info.ExtraKey != "" {
				assert.Contains(t, specKeys, "Extra."+info.ExtraKey)
			}

			// A hostile ref stays one item of YAML, and still has a key.
			need := Need{Kind: info.Kind, Ref: "a\", b]\n#"}
			var items []any
			require.NoError(t, yaml.Unmarshal([]byte("["+need.ExtraItem()+"]"), &items))
			assert.Len(t, items, 1)
			assert.NotEmpty(t, need.Reference().Key)

			_, err := parseLock(lockWith(info.Kind).Marshal())
			assert.NoError(t, err)
		})
	}
}

func lockWith(kind Kind) *Lock {
	artifact := Artifact{Need: Need{Kind: kind, Ref: "thing"}, Blob: Blob{Digest: "sha256:" + strings.Repeat("0", 64)}}
	return &Lock{Format: LockFormat, Name: "prod", Sequence: 1, Artifacts: []Artifact{artifact}}
}

func TestALockWithAnUnknownKindIsRefused(t *testing.T) {
	for _, kind := range []Kind{"snap", ""} {
		_, err := parseLock(lockWith(kind).Marshal())
		assert.ErrorContains(t, err, fmt.Sprintf("thing: this spraycan does not know artifacts of the kind %q", kind))
	}
}
