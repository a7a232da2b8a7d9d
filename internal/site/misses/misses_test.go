package misses

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/manifests"
)

func imageMiss(client string, number int, at time.Time) Miss {
	return Miss{Kind: manifests.KindImage, Ref: fmt.Sprint("docker.io/a/b:", number), Client: client, Last: at}
}

func TestMissesAreBoundedAndCounted(t *testing.T) {
	dir := t.TempDir()
	recorder := NewRecorder(dir)
	start := time.Now().UTC()
	for i := range 2000 {
		at := start.Add(time.Duration(i) * time.Second)
		require.NoError(t, recorder.Record(imageMiss("a", i, at)))
		require.NoError(t, recorder.Record(Miss{Kind: manifests.KindFile, Ref: "https://example.org/often", Client: "a", Last: at}))
	}
	require.NoError(t, recorder.Save())
	table, err := Read(dir)
	require.NoError(t, err)
	never := func(Miss) bool { return false }
	misses := table.Open(never, time.Time{})
	require.Len(t, misses, 1000)
	assert.Equal(t, 2000, misses[0].Count)
	assert.True(t, start.Equal(misses[0].First))

	assert.Len(t, table.Open(never, misses[0].Last), 2)
}

func TestNoClientDisplacesAMissOfAnother(t *testing.T) {
	now := time.Now()
	rapid.Check(t, func(t *rapid.T) {
		table := newTable()
		kept := map[key]bool{}
		for range rapid.IntRange(1, 8).Draw(t, "bursts") {
			client := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "client")
			first := rapid.IntRange(0, 3000).Draw(t, "first")
			for i := range rapid.SampledFrom([]int{3, 1100}).Draw(t, "length") {
				table.count(imageMiss(client, first+i, now))
			}
			for key := range kept {
				if table.byKey[key] == nil {
					t.Fatalf("%s displaced %s", client, key.ref)
				}
			}
			miss, result := table.count(imageMiss("node", first, now))
			require.NotEqual(t, refused, result)
			kept[miss.key()] = true
		}
	})
}

func TestAFullTableTakesAMissOnlyInThePlaceOfAStaleOne(t *testing.T) {
	table := newTable()
	now := time.Now()
	for i := range 2 * maxMisses {
		table.count(imageMiss(fmt.Sprint(i), i, now))
	}
	assert.Len(t, table.order, maxMisses)
	_, result := table.count(imageMiss("node", -1, now))
	assert.Equal(t, refused, result)
	_, result = table.count(imageMiss("node", -1, now.AddDate(0, 4, 0)))
	assert.Equal(t, updated, result)
	assert.Len(t, table.order, maxMisses)
}

func TestMissesOutliveAKilledServerUntilTheirFileIsRemoved(t *testing.T) {
	dir := t.TempDir()
	killed := NewRecorder(dir)
	for _, number := range []int{1, 2, 1} {
		require.NoError(t, killed.Record(imageMiss("a", number, time.Now())))
	}
	require.NoError(t, killed.appendToJournal([]byte(`{"kind":"ima`)))

	next := NewRecorder(dir)
	require.Len(t, next.List(), 2)
	assert.Equal(t, 2, next.List()[1].Count)
	require.NoError(t, next.Save())
	assert.NoFileExists(t, filepath.Join(dir, journalFile))
	require.NoError(t, os.Remove(filepath.Join(dir, listFile)))
	assert.Empty(t, next.List())
}

func TestSpecLinesKeepAnyTextAsText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringN(0, 50, -1).Draw(t, "text") + "\"\n\x1b: #"
		lines := SpecLines([]Miss{
			{Kind: manifests.KindFile, Ref: text, Client: text}, {Kind: manifests.KindImage, Ref: text},
			{Kind: KindPath, Ref: text}, {Kind: manifests.KindImage, Platform: text, Of: text},
		}, nil)
		var parsed map[string]manifests.Extra
		require.NoError(t, yaml.Unmarshal([]byte(lines), &parsed))
		require.Equal(t, map[string]manifests.Extra{"extra": {Files: []manifests.File{{URL: text}}, Images: []manifests.Image{{Name: text}}}}, parsed)
		require.Regexp(t, `^[ -~\n]*$`, lines)
	})
}
