package addons

import (
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
)

func TestSubdirectoriesCountUnlessTheyHaveAnotherPurpose(t *testing.T) {
	const description = "{name: a, manifests: [k8s/, k8s/last], examples: k8s/examples, kustomize: k8s/overlay}"
	dir := fstest.MapFS{
		File:                  {Data: []byte(description)},
		"k8s/db/settings.yml": {Data: []byte("size: 3")},
	}
	for _, name := range []string{
		"k8s/a.yaml", "k8s/db/deep/claim.yaml", "k8s/last/z.yaml", "k8s/web.yaml",
		"k8s/examples/e.yaml", "k8s/.old/o.yaml",
		"k8s/overlay/kustomization.yaml", "k8s/base/kustomization.yaml", "k8s/base/b.yaml", "k8s/chart/Chart.yaml",
	} {
		dir[name] = &fstest.MapFile{Data: []byte("apiVersion: v1")}
	}
	a, err := Load(dir, "a", "")
	require.NoError(t, err)
	assert.Equal(t, []manifests.File{
		{URL: "k8s/a.yaml"}, {URL: "k8s/db/deep/claim.yaml"}, {URL: "k8s/web.yaml"}, {URL: "k8s/last/z.yaml"},
	}, a.Manifests)
	assert.Equal(t, []manifests.File{{URL: "k8s/examples/e.yaml"}}, a.Examples)

	dir["k8s/db/loop"] = &fstest.MapFile{Data: []byte("../db"), Mode: fs.ModeSymlink}
	_, err = Load(dir, "a", "")
	assert.ErrorContains(t, err, "more than 32 directories deep")
}
