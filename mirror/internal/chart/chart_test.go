package chart

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
)

func TestAVersionIsChosenHoweverItIsSpelled(t *testing.T) {
	versions := []string{"1.9.0", "v1.10.0", "2.0.0-rc.1", "1.2.0+b", "1.2.0+a", "latest"}
	for wanted, want := range map[string]string{"v1.9.0": "1.9.0", "1.10.0": "v1.10.0", "": "v1.10.0", "v1.2.0+a": "1.2.0+a", "1.2.0": "1.2.0+b"} {
		got, err := choose(versions, wanted)
		assert.NoError(t, err)
		assert.Equal(t, want, got)
	}
	_, err := choose(versions, "2.0.0")
	assert.ErrorContains(t, err, `its newest are ["2.0.0-rc.1" "v1.10.0" "1.9.0"]`)
}

func TestAnyLayoutOfAnIndexGivesTheSameListings(t *testing.T) {
	names := rapid.SampledFrom([]string{"a", "a-b", "b", "urls", "version", "entries", "1", "true"})
	versions := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) listing {
		return listing{Version: rapid.StringMatching(`v?[0-9]\.[0-9]0`).Draw(t, "version"), Digest: "x\n\nb:\n# c", URLs: []string{names.Draw(t, "url")}}
	}), 1, 3)
	rapid.Check(t, func(t *rapid.T) {
		whole := index{APIVersion: "v1", Entries: rapid.MapOf(names, versions).Draw(t, "entries")}
		var block strings.Builder
		encoder := yaml.NewEncoder(&block)
		if encoder.SetIndent(rapid.IntRange(2, 4).Draw(t, "indent")); rapid.Bool().Draw(t, "compact") {
			encoder.CompactSeqIndent()
		}
		require.NoError(t, encoder.Encode(whole))
		flow, err := json.Marshal(whole)
		require.NoError(t, err)
		name := names.Draw(t, "name")
		for _, data := range []string{block.String(), strings.ReplaceAll(block.String(), "\n", "\r\n"), string(flow)} {
			got, err := listingsOf([]byte(data), name)
			assert.Equal(t, whole.Entries[name], got)
			assert.Equal(t, got == nil, err != nil)
		}
	})
}

func TestALargeIndexIsNotParsedWhole(t *testing.T) {
	data := []byte("apiVersion: v1\nentries:\n  other:\n" + strings.Repeat("  - version: 1.0.0\n    urls: [a.tgz]\n", 1<<20) + "  mine:\n  - version: 1.0.0\ngenerated: now\n")
	allocations := testing.AllocsPerRun(1, func() {
		got, err := listingsOf(data, "mine")
		require.NoError(t, err)
		assert.Equal(t, []listing{{Version: "1.0.0"}}, got)
	})
	assert.Less(t, allocations, 1000.0)
}
