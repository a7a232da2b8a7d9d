package manifests

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func FuzzSpec(f *testing.F) {
	sum := strings.Repeat("a", 64)
	for _, seed := range []string{
		"name: a\nkubespray: {version: 2.31.0, patches: a.patch}\ninventories: [inv]\nvars: {a: &a [1, yes], b: *a}\nsite: {arch: x86_64}\n",
		"name: a\nnodes: [{os: Debian 12, repos: {url: 'https://a/b', suites: x, components: y, key: k}}, {<<: {os: rocky-9}, arch: arm64}]\n",
		"name: a\ncontroller: {python: 3.12, index: 'https://a/simple'}\naddons: [nfd@1, {name: ./b, values: v.yml}, {name: c, values: {a: 1}}]\n",
		"name: a\nnodes: {os: debian-12}\nextra: {files: ['https://a/b', {url: 'http://c/d', checksum: " + sum + "}], images: nginx, packages: [a], python: [b],\n" +
			"  charts: [{repo: 'oci://a/b', version: 1.0.0, values: {x: y}}]}\nupstreams: {docker.io: 'http://m/hub'}\n",
		"name: a\ncontroller: no\nexclude: {ref: 'a*', arch: arm64, reason: b}\nexternal: a\naccept: [{ref: 'https://a/b', checksum: " + sum + ", reason: c}]\n---\n",
	} {
		_, err := ParseSpec("spraycan.yaml", []byte(seed))
		require.NoError(f, err)
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		spec, err := ParseSpec("spraycan.yaml", []byte(content))
		if err != nil {
			require.True(t, strings.HasPrefix(err.Error(), "spraycan.yaml:"), "%v", err)
			return
		}
		require.NoError(t, checkName(spec.Name))
		require.NoError(t, yaml.Unmarshal([]byte(spec.Vars), new(yaml.Node)), "Ansible has to read the vars")
		for _, exclusion := range spec.Exclude {
			exclusion.Matches(Need{Kind: KindImage, Ref: "nginx"})
		}
	})
}
