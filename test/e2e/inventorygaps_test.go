package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

// gapIDsIn returns the IDs in the JSON of plan or check.
func gapIDsIn(t *testing.T, output string) (ids []string) {
	var listed struct{ Gaps []struct{ ID string } }
	require.NoError(t, json.Unmarshal([]byte(output), &listed))
	for _, g := range listed.Gaps {
		ids = append(ids, g.ID)
	}
	return ids
}

func TestTheSampleOfEveryReleaseHasNoGapAndNoWarning(t *testing.T) {
	t.Parallel()
	samples, err := filepath.Glob(filepath.Join(need.Shared(t, "kubespray/cases"), "sample@*"))
	require.NoError(t, err)
	require.NotEmpty(t, samples)
	for _, sample := range samples {
		_, version, _ := strings.Cut(filepath.Base(sample), "@")
		tree := filepath.Join(os.Getenv("SPRAYCAN_TEST_TREES"), version)
		if !filepath.IsAbs(tree) {
			tree = need.Shared(t, "kubespray/fixtures/"+version)
		}
		system := "ubuntu-22.04"
		if version == "v2.8.2" || version == "v2.11.0" {
			system = "ubuntu-18.04"
		}
		p := newProject(t)
		p.spec(fmt.Sprintf("kubespray: {source: %q}\ninventories: [%q]\ncontroller: false\nnodes: [{os: %s}]", tree, sample, system))
		plan := p.Run("plan", "--json", "--offline")
		assert.Empty(t, gapIDsIn(t, plan.Stdout), version)
		assert.NotContains(t, plan.Stderr, "warning", version)
	}
}
