package addon

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
)

func TestAnImageThatOnlyTheOperatorKnowsCannotBeRenamed(t *testing.T) {
	const manifest = "{apiVersion: kibana.k8s.elastic.co/v1, kind: Kibana, spec: {version: 9.1.0}}"
	table := renamer{Addon: "logs", Waive: []manifests.Waiver{}, Names: renames{"docker.elastic.co/kibana/kibana:9.1.0": "site/kibana:9.1.0"}}
	_, err := table.apply([]byte(manifest), ui.NewLog(io.Discard))
	require.ErrorContains(t, err, "addon-rename:logs:docker.elastic.co/kibana/kibana:9.1.0")

	table.WrittenOnly = true
	_, err = table.apply([]byte(manifest), ui.NewLog(io.Discard))
	require.NoError(t, err)
}
