package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/cyclonedx"
	"github.com/spraycan/spraycan/test/debian"
	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/mockgalaxy"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/pyindex"
	"github.com/spraycan/spraycan/test/rpmrepo"
	"github.com/spraycan/spraycan/test/upstream"
)

func TestSBOMOfEveryKindPassesCycloneDXsSchema(t *testing.T) {
	t.Parallel()
	need.Tool(t, "helm")
	need.Tool(t, "uv")
	debs, _ := debian.Vendor(t, "bookworm", "app=1:2.0+b1 lib", "lib=1 app")
	rpms := rpmrepo.Build(t, rpmrepo.Package{Name: "app", Version: "3:26.1-1.el9"})
	index, galaxy, p := pyindex.Start(t), mockgalaxy.Start(t), newProject(t)
	index.Add(pyindex.Wheel("pip-25.0-py3-none-any.whl"), pyindex.Wheel("My_Tool-1.0-py3-none-any.whl"))
	index.AddStandalone("3.12", []byte("Python"))
	galaxy.AddCollection("acme.top", "1.0.0", nil)
	p.Write("galaxy.yml", "collections: [acme.top]")
	p.Write("mine/addon.yaml", "{name: mine, version: 0.1.0}")
	p.up.AddChart(chartRepo, "web", "1.2.3", upstream.Chart("web", "1.2.3", nil))
	p.pushChart(upstream.Chart("db", "2.0.0", nil))
	image, file := p.addImage("example.org/team/app:1"), p.up.AddFile(mini.RuncURL("amd64"), []byte("runc"))
	p.Build(fmt.Sprintf(`name: prod
nodes:
  - {os: debian-12, repos: [{url: %[1]s, suites: bookworm, components: stable, key: %[1]s/gpg}]}
  - {os: rocky-9, repos: [{url: %[2]s, key: %[2]s/key.asc}]}
galaxy: galaxy.yml
addons: [./mine]
extra:
  files: [%[3]s]
  images: [example.org/team/app:1]
  charts: [{repo: %[4]q, name: web, version: 1.2.3}, {repo: "oci://example.org/charts", name: db, version: 2.0.0}]
  packages: [app]
  python: [my-tool]
%[5]s  https://galaxy.ansible.com: %[6]s
%[7]s`, serveDir(t, debs).URL, serveDir(t, rpms.Dir).URL, mini.RuncURL("amd64"), chartRepo, index.Spec(), galaxy.URL, strings.TrimPrefix(p.up.Spec(), "upstreams:\n")))

	document := p.Run("inspect", "bundle.tar", "--sbom").Stdout
	assert.Equal(t, document, p.Run("inspect", "bundle.tar", "--sbom", "--pub", p.Pub).Stdout)
	components, artifacts := cyclonedx.Components(t, document), p.lock().Artifacts
	require.Len(t, components, len(artifacts)+2, "with the addon and the binary")
	for i, artifact := range artifacts {
		assert.Equal(t, artifact.Ref, cyclonedx.Property(components[i], "ref"))
		assert.Equal(t, artifact.Digest, "sha256:"+(*components[i].Hashes)[0].Value)
	}
	for _, want := range []string{
		"pkg:oci/app@" + image + "?repository_url=example.org%2Fteam%2Fapp&tag=1",
		"pkg:oci/db@" + p.locked("oci://example.org/charts db 2.0.0").Parts[0].Digest + "?repository_url=example.org%2Fcharts%2Fdb&tag=2.0.0",
		"pkg:deb/debian/app@1:2.0%2Bb1?arch=amd64&distro=debian-12",
		"pkg:rpm/rocky/app@26.1-1.el9?arch=x86_64&distro=rocky-9&epoch=3",
		"pkg:pypi/my-tool@1.0?file_name=My_Tool-1.0-py3-none-any.whl",
		"pkg:github/opencontainers/runc@v1.4.2?", strings.TrimPrefix(file, "sha256:"),
		"pkg:generic/web@1.2.3?", "pkg:generic/acme.top@1.0.0?", "pkg:generic/cpython@3.12.7?", "pkg:generic/mine@0.1.0?",
	} {
		assert.Contains(t, document, `"`+want)
	}

	page := p.Run("inspect", "bundle.tar", "--html", "--pub", p.Pub).Stdout
	assert.Contains(t, page, p.sum("bundle.tar"))
	for _, artifact := range artifacts {
		assert.Contains(t, page, artifact.Digest)
	}
	assert.Contains(t, p.Fail(2, "inspect", "bundle.tar", "--since", "spraycan.lock"), "--since goes with --html")
	p.Fail(2, "inspect", "bundle.tar", "--html", "--sbom")
	p.Fail(2, "inspect", "bundle.tar", "--html", "--pub", "")
}
