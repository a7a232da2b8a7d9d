package build

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
)

func openArmBuilder(t *testing.T) *Builder {
	spec := filepath.Join(t.TempDir(), manifests.SpecFile)
	require.NoError(t, os.WriteFile(spec, []byte("name: a\nnodes: [{arch: arm64}]"), 0o644))
	b, err := Open(Options{Spec: spec, Cache: t.TempDir(), Offline: true, Log: ui.NewLog(io.Discard)})
	require.NoError(t, err)
	return b
}

func TestIgnoreDropsOnlyWhatItNames(t *testing.T) {
	b, plan := openArmBuilder(t), &Plan{}
	b.include(plan, contents{
		origin: manifests.OriginAddon, why: "addon a", ignore: []string{"docker.io/library/nginx", "a.io/*:debug"},
		manifests: []kubespray.Manifest{{Name: "pod.yaml", Text: "kind: Pod\ncontainers: [{image: 'nginx:1'}, {image: nginx-plus}, {image: 'a.io/b:debug'}]"}},
	})
	require.NoError(t, b.lookInside(t.Context(), plan))
	assert.Equal(t, []manifests.Need{{
		Kind: manifests.KindImage, Ref: "nginx-plus", Platforms: []string{"linux/arm64"},
		Origin: manifests.OriginAddon, Why: "addon a; in pod.yaml: Pod containers[1].image",
	}}, plan.wants.Downloads)
	assert.Len(t, plan.LeftOut, 2)
}
