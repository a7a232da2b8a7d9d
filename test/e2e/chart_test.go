package e2e

import (
	"strings"
	"testing"

	"github.com/spraycan/spraycan/test/need"
)

const chartRepo = "https://charts.example.org/Stable"

// pushChart has helm push an archive to oci://example.org/charts.
func (p *project) pushChart(archive []byte) {
	p.addImage("example.org/any:1")
	registry := strings.Replace(p.up.URL, "http", "oci", 1)
	p.Expect(0, "helm", "push", "--plain-http", p.Write("pushed.tgz", string(archive)), registry+"/example.org/charts")
}

func newChartProject(t *testing.T) *project {
	t.Parallel()
	need.Tool(t, "helm")
	return newProject(t)
}
