package addon

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

func TestAChangedFileOfTheBuilderChangesItsAddon(t *testing.T) {
	const ref = "local:seed.sql"
	inputsWith := func(content string) string {
		file := manifests.Artifact{
			Need: manifests.Need{Kind: manifests.KindFile, Ref: ref, Local: true}, Blob: store.Describe([]byte(content)),
		}
		lock := &manifests.Lock{Artifacts: []manifests.Artifact{file}}
		m := &Manager{Bundle: &site.Bundle{Manifest: &bundle.Manifest{Lock: lock}}}
		return m.inputs(&unpacked{Addon: addons.Addon{LocalFiles: []string{ref}}}, false)
	}
	assert.NotEqual(t, inputsWith("select 1;"), inputsWith("select 2;"))
}
