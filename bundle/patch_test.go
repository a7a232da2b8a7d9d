package bundle

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

func TestOnlyADeltaWithPatchesHasFormat2(t *testing.T) {
	old := noise(10_000)
	contents := deltaOf(t, old, append(slices.Clone(old), 1))
	formatOf := func() int {
		data, _ := write(t, contents)
		m, err := Peek(bytes.NewReader(data))
		require.NoError(t, err)
		assert.Equal(t, installerName, m.Entries[0].Name)
		return m.Format
	}
	assert.Equal(t, 2, formatOf())
	contents.Patches = nil
	assert.Equal(t, 1, formatOf())
	contents.Since = nil
	assert.Equal(t, 1, formatOf())
}

func TestNewProgramsThatShareCodeCarryItOnce(t *testing.T) {
	all := noise(4 * minShared)
	library := all[:minShared]
	large := slices.Concat(all[minShared:2*minShared], library)
	small := slices.Concat(library, all[2*minShared:][:1000])
	unrelated := all[3*minShared:]
	contents := contentsOf(t, small, large, unrelated)
	contents.Since = &Holdings{}
	contents.Patches = map[manifests.Blob][]manifests.Blob{}
	data, key := write(t, contents)
	assert.Less(t, len(data), len(large)+len(unrelated)+20_000)

	into := store.New(t.TempDir())
	isSmall := func(blob manifests.Blob) bool { return blob == store.Describe(small) }
	m, err := Extract(bytes.NewReader(data), into.Dir(), isSmall)
	require.NoError(t, err)
	assert.Equal(t, []manifests.Blob{store.Describe(large)}, m.Entries[len(m.Entries)-1].Bases())
	assert.True(t, into.Has(store.Describe(small)))
	assert.False(t, into.Has(store.Describe(unrelated)))

	staged := store.New(t.TempDir())
	b, err := Open(bytes.NewReader(data), []PublicKey{key.Public()})
	require.NoError(t, err)
	b.Visitors = 4
	b.Bases.Stores = []*store.Store{staged}
	stage := func(entry Entry, content io.Reader) error { return staged.Stage(entry.Content(), content) }
	require.NoError(t, b.Walk(stage))
	assert.True(t, staged.Has(store.Describe(small)))
}

func TestALayersOldVersionsAreThoseOfItsSizeThatTheNearestTagLoses(t *testing.T) {
	layer := func(name string, size int64) manifests.Part {
		return manifests.Part{Blob: manifests.Blob{Digest: store.Describe([]byte(name)).Digest, Size: size << 10}}
	}
	image := func(ref string, layers ...manifests.Part) *Manifest {
		artifact := manifests.Artifact{Need: manifests.Need{Kind: manifests.KindImage, Ref: ref}, Parts: layers}
		return &Manifest{Lock: &manifests.Lock{Artifacts: []manifests.Artifact{artifact}}}
	}
	kept, system, program, next := layer("kept", 100), layer("system", 60), layer("program", 99), layer("next", 100)
	held := &Holdings{}
	for _, m := range []*Manifest{
		image("r.io/app:v1.1.0", kept, system, layer("older", 100)),
		image("r.io/app:v1.2.0", kept, system, program, layer("tiny", 5)),
		image("r.io/app:v2.0.0", layer("later", 100)),
		image("r.io/other:v1.2.0", layer("other", 100)),
	} {
		held.Add(m, func(manifests.Blob) bool { return true })
	}
	var found []manifests.Blob
	for _, file := range held.Predecessors(image("r.io/app:v1.2.1", kept, next))[next.Blob] {
		found = append(found, file.Blob)
	}
	assert.Equal(t, []manifests.Blob{program.Blob, system.Blob}, found)
}

func TestSourcesHaveLimits(t *testing.T) {
	old := noise(10_000)
	data, _ := write(t, deltaOf(t, old, append(slices.Clone(old), 1)))
	source := Source{Blob: store.Describe(old)}
	for want, sources := range map[string][]Source{
		"has 0 sources":               nil,
		"has 4 sources":               slices.Repeat([]Source{source}, 4),
		"malformed digest":            {{Blob: manifests.Blob{Digest: "../site.json"}}},
		"256 MiB and 200 times":       {{Blob: source.Blob, Unpacked: 1 << 30}},
		"unpacks past the limit of 2": {{Blob: source.Blob, Unpacked: -1}},
	} {
		m, err := Peek(bytes.NewReader(data))
		require.NoError(t, err)
		m.Entries[1].Sources = sources
		raw, err := json.Marshal(m)
		require.NoError(t, err)
		_, err = ParseManifest(raw)
		assert.ErrorContains(t, err, want, fmt.Sprint(sources))
	}
}
