package attachment

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const annotation = "dev.cosignproject.cosign/signature"

var tag = "sha256-" + strings.Repeat("ab", 32) + Signatures

// signedBy returns a list as cosign writes it, in which all layers have one digest.
func signedBy(signers []string) Manifest {
	layers := []oci.Descriptor{}
	for _, signer := range signers {
		layers = append(layers, oci.Descriptor{Digest: "sha256:00", Annotations: map[string]string{annotation: signer}})
	}
	list, _ := json.Marshal(layers)
	return Manifest{oci.MediaTypeImageManifest, fmt.Appendf(nil, `{"schemaVersion": 2, "layers": %s}`, list)}
}

func TestMergeKeepsEachSignatureOnceAndThenChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		signers := rapid.SliceOfN(rapid.SliceOfDistinct(rapid.StringMatching(`[a-d]`), rapid.ID), 1, 3).Draw(t, "signers")
		var versions []Manifest
		for _, some := range signers {
			versions = append(versions, signedBy(some))
		}
		merged, err := Merge(tag, versions...)
		require.NoError(t, err)
		var manifest oci.Manifest
		require.NoError(t, json.Unmarshal(merged.Content, &manifest))
		var got []string
		for _, layer := range manifest.Layers {
			got = append(got, layer.Annotations[annotation])
		}
		assert.ElementsMatch(t, slices.Compact(slices.Sorted(slices.Values(slices.Concat(signers...)))), got)

		again, err := Merge(tag, append([]Manifest{merged}, versions...)...)
		require.NoError(t, err)
		assert.Equal(t, merged, again)
	})
}

func TestMergeRefusesWhatIsNoList(t *testing.T) {
	for _, content := range []string{"", "null", "[]", `{"manifests": []}`, `{"layers": 1}`, `{"layers": [1]}`} {
		_, err := Merge(tag, Manifest{Content: []byte(content)}, signedBy([]string{"a"}))
		assert.ErrorContains(t, err, "is no list", content)
	}
}
