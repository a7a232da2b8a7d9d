package manifests_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
)

func parseLines(lines string) (*manifests.Spec, error) {
	return manifests.ParseSpec("spec", []byte("name: prod\n"+lines))
}

func TestOneWordIsAPathOnlyIfItCanBeNoName(t *testing.T) {
	spec, err := parseLines(`nodes: {os: rocky-9, packages: [a.rpm, /usr/bin/nc, glibc.i686]}
extra: {images: [a.tar, out/a.tar.gz, ./layout, layout/, "app:1.tar", example.org/app]}`)
	require.NoError(t, err)
	assert.Equal(t, []manifests.Package{{Path: "a.rpm"}, {Name: "/usr/bin/nc"}, {Name: "glibc.i686"}}, spec.Nodes[0].Packages)
	assert.Equal(t, []manifests.Image{
		{Archive: "a.tar"}, {Archive: "out/a.tar.gz"}, {Archive: "./layout"}, {Archive: "layout/"},
		{Name: "app:1.tar"}, {Name: "example.org/app"},
	}, spec.Extra.Images)
}

func TestMistakesAboutThisMachinesFiles(t *testing.T) {
	for lines, want := range map[string]string{
		"extra: {images: ['oci-archive:a.tar:corp/app:1']}":                     `{archive: "a.tar", name: "corp/app:1"}`,
		"extra: {images: [{archive: 'docker-archive:a.tar'}]}":                  `{archive: "a.tar"}`,
		"extra: {images: ['docker-daemon:app:1']}":                              "run `docker save -o app.tar app:1`",
		"extra: {images: [{archive: a.tar, name: 'a@sha256:" + someHex + "'}]}": "give it only a tag",
		"extra: {images: [{}]}":                                                 "needs a name or an archive",
		"extra: {charts: [{repo: ./charts, name: a, version: 1.0.0}]}":          "{path: DIRECTORY}",
		"extra: {charts: [{repo: local, name: a, version: 1.0.0}]}":             "{path: DIRECTORY}",
		"extra: {charts: [{repo: 'oci://a/b', path: a}]}":                       "either a path or a repo",
		"extra: {files: ['local:a']}":                                           "not an http or https URL",
		"nodes: [{packages: [a]}]":                                              "has packages but no os",
		"nodes: [{os: rocky-9, packages: [{name: a, path: a.rpm}]}]":            "either a name or a path",
		"nodes: [{os: rocky-9, packages: ['https://a/a.rpm']}]":                 "download it",
	} {
		_, err := parseLines(lines)
		assert.ErrorContains(t, err, want)
	}
}

func TestPastedLinesAddToTheSpec(t *testing.T) {
	spec, err := parseLines(`nodes: {os: rhel-9, repos: {url: "https://example.org"}, packages: a}
extra:
waive: {gap: a, reason: b}
extra: {images: first, python: [x]}
nodes: [{os: rhel-9, packages: [b]}, {os: rhel-9, arch: arm64}]
extra: {images: [second]}
waive: [{gap: c, reason: d}]
`)
	require.NoError(t, err)
	require.Len(t, spec.Nodes, 2)
	assert.Equal(t, []manifests.Package{{Name: "a"}, {Name: "b"}}, spec.Nodes[0].Packages)
	assert.Equal(t, "https://example.org", spec.Nodes[1].Repos[0].URL)
	assert.Equal(t, manifests.Extra{Images: []manifests.Image{{Name: "first"}, {Name: "second"}}, Python: []string{"x"}}, spec.Extra)
	assert.Len(t, spec.Waive, 2)
}
