package addon

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/helm"
)

func TestAnyPasswordReachesHelmUnchangedAndNoMessage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		password := rapid.StringMatching(`Q[ -~é]{4,20}Z`).Draw(t, "password")
		own, err := openValues(fmt.Appendf(nil, "db: {password: %q}", password), nil)
		require.NoError(t, err)
		merged, err := helm.MergeFiles("db: {user: shop, password: changeme}", own.text)
		require.NoError(t, err)
		var got map[string]map[string]string
		require.NoError(t, yaml.Unmarshal([]byte(merged), &got))
		assert.Equal(t, map[string]string{"user": "shop", "password": password}, got["db"])
		assert.EqualError(t, own.hide(fmt.Errorf("bad %s, %[1]q", password)), `bad [hidden], "[hidden]"`)
	})
}

func TestValuesThatAreNoMappingAreRefusedUnquoted(t *testing.T) {
	for _, file := range []string{
		"hunter2", "[hunter2]", "# hunter2", "a: *hunter2", "a: !hunter2 x", "a: @hunter2", "a: !!int hunter2",
		"a: 1\na: hunter2", "a: 1\n---\nb: hunter2", "a: 1\n---\n[hunter2]", "a: !vault hunter2",
	} {
		err := ParseValues([]byte(file), nil)
		require.ErrorIs(t, err, fault.Usage, file)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	assert.NoError(t, ParseValues([]byte("---\na: 1\n---\n"), nil))
}
