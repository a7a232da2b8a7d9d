package plan

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
)

func armPlanner(t *testing.T) *planner {
	spec := filepath.Join(t.TempDir(), manifests.SpecFile)
	require.NoError(t, os.WriteFile(spec, []byte("name: a\nnodes: [{arch: arm64}]"), 0o644))
	proj, err := project.Open(project.Options{SpecFile: spec, CacheDir: t.TempDir(), Offline: true, Log: ui.NewLog(io.Discard)})
	require.NoError(t, err)
	return &planner{Project: proj, plan: &Plan{}}
}

func TestIgnoreDropsOnlyWhatItNames(t *testing.T) {
	p := armPlanner(t)
	p.include(contents{
		origin: manifests.OriginAddon, why: "addon a", ignore: []string{"docker.io/library/nginx", "a.io/*:debug"},
		manifests: []kubespray.Manifest{{Name: "pod.yaml", Text: "kind: Pod\ncontainers: [{image: 'nginx:1'}, {image: nginx-plus}, {image: 'a.io/b:debug'}]"}},
	})
	require.NoError(t, p.scanForImages(t.Context()))
	assert.Equal(t, []manifests.Need{{
		Kind: manifests.KindImage, Ref: "nginx-plus", Platforms: []string{"linux/arm64"},
		Origin: manifests.OriginAddon, Why: "addon a; in pod.yaml: Pod containers[1].image",
	}}, p.plan.Wants.Downloads)
	assert.Len(t, p.plan.LeftOut, 2)
}
