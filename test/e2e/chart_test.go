package e2e

import (
	"strings"
	"testing"

	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/upstream"
)

const chartRepo = "https://charts.example.org/Stable"

func chartTarball(t testing.TB, files map[string]string) []byte {
	return upstream.Tarball(files)
}

func chartPod(metadata, image string) string {
	return upstream.Pod(metadata, image)
}

func chartArchive(t testing.TB, name, version string, files map[string]string) []byte {
	return upstream.Chart(name, version, files)
}

// addChart makes an archive the one chart of an HTTP repository.
func (p *project) addChart(repo, name, version string, archive []byte) {
	p.up.AddChart(repo, name, version, archive)
}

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
