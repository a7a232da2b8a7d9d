package manifests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/internal/fault"
)

var hex64 = strings.Repeat("ab", 32)

func load(t *testing.T, dir, content string) (*Spec, error) {
	path := filepath.Join(dir, SpecFile)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return LoadSpec(path)
}

func TestASpecAsPeopleTypeItEqualsACleanOne(t *testing.T) {
	dir := t.TempDir()
	clean := `name: prod
kubespray: {version: v2.31.0}
inventories: [inventory/prod]
nodes: [{os: alma-9, arch: amd64}, {os: debian-12, arch: arm64}]
controller: false
vars: {a: 1}
extra:
  files: [{url: "https://example.org/a"}, {url: "https://example.org/b", checksum: "sha256:` + hex64 + `"}]
`
	typed := `---
# a comment

name: "prod"
kubespray:
  version: 2.31.0
inventories: inventory/prod
nodes:
- &first {os: AlmaLinux-9, arch: x86_64}
-
- {<<: *first, os: debian12.5, arch: aarch64}
controller: No
addons:
galaxy:
vars:
  a: 1 # why
extra:
  files:
  - https://example.org/a
  - {url: "https://example.org/b", checksum: ` + strings.ToUpper(hex64) + `}
---
`
	want, err := load(t, dir, clean)
	require.NoError(t, err)
	assert.Equal(t, []Node{{OS: "alma-9", Arch: "amd64"}, {OS: "debian-12", Arch: "arm64"}}, want.Nodes)
	assert.True(t, want.Controller.Disabled)

	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for _, content := range []string{typed, "\ufeff" + strings.ReplaceAll(typed, "\n", "\r\n"), wide} {
		got, err := load(t, dir, content)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestVarsKeepTheSpellingThatAnsibleReads(t *testing.T) {
	spec, err := ParseSpec("s", []byte(`name: a
controller: {python: &python 3.10}
vars: {z: yes, quoted: "yes", v: 1.20, raw: !unsafe "{{ x }}", p: *python, j: "{{ a }}", kube_token_auth: true, db_password: "{{ vault_db }}"}`))
	require.NoError(t, err)
	assert.Equal(t, "3.10", spec.Controller.Python)
	assert.EqualValues(t, `z: yes
quoted: "yes"
v: 1.20
raw: !unsafe "{{ x }}"
p: 3.10
j: "{{ a }}"
kube_token_auth: true
db_password: "{{ vault_db }}"
`, spec.Vars)
}

func TestABadSpecNamesTheLineAndTheCause(t *testing.T) {
	bomb := "vars:\n  a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := '1'; i <= '9'; i++ {
		bomb += "  a" + string(i) + ": &a" + string(i) + " [" + strings.Repeat("*a"+string(i-1)+", ", 9) + "]\n"
	}
	for lines, want := range map[string]string{
		"inventory: [a]":                                                       `:2: unknown key "inventory" in the spec; did you mean "inventories"?`,
		"nodes:\n- os: debian-12\n  arhc: arm64":                               `:4: unknown key "arhc" in nodes[0] (arch, os, packages, repos); did you mean "arch"?`,
		"nodes: [{arch: sparc}]":                                               `:2: arch "sparc"`,
		"nodes: [{os: ubuntu-24}]":                                             "ubuntu-24.04",
		"nodes: [{os: rocky-9}, {os: Rocky9}]":                                 "listed twice",
		"kubespray: v2.31.0":                                                   "pairs for kubespray (patches, source, version)",
		"kubespray:":                                                           "needs a version or a source",
		"inventories: [a]":                                                     "need a release",
		"controller: 3.12":                                                     "either false or a mapping",
		"name: again":                                                          "already defined",
		"vars:\n  a: 1\n  a: 2":                                                "set again on line 4",
		"vars:\n  a:\n  - b: !vault x":                                         ":3: vars.a holds a vaulted value",
		"extra: {files: ['https://h/?token=hunter2']}":                         "put them in .netrc",
		"extra: {files: ['https://me:hunter2@h/']}":                            "put them in .netrc",
		"extra: {files: [ftp://h/a]}":                                          "not an http or https URL",
		"extra: {images: [Nginx]}":                                             "must be lowercase",
		"extra: {packages: [a]}":                                               "needs a node with an os",
		"accept: [{ref: 'https://h/a', reason: x}]":                            "neither sha256",
		"external: a.example,b.example":                                        "is one host",
		"nodes: [{os: debian-12/arm64}]":                                       "write {os: debian-12, arch: arm64}",
		"extra: {images: ['docker://nginx']}":                                  "with no scheme",
		"extra: {images: ['https://me:hunter2@h/a']}":                          "with no scheme",
		"exclude: [{ref: a}]":                                                  "needs a ref and a reason",
		"addons: [multus, multus@4.3.0]":                                       "listed twice",
		"addons: [{version: 1}]":                                               "needs a name",
		"addons: [{name: a@1, version: 2}]":                                    "two versions",
		"extra: {charts: [{repo: 'https://h', name: a}]}":                      "needs a repo, a name and a version",
		"extra: {charts: [{repo: 'https://h', name: a, version: ^1.2}]}":       "not one exact version",
		"extra: {charts: [{repo: 'https://h', name: ../a, version: 1}]}":       "not the name of a chart",
		"extra: {charts: [{repo: 'oci://me:hunter2@h', name: a, version: 1}]}": "with credentials",
		"extra: {charts: [{repo: bitnami, name: a, version: 1}]}":              "not an http, https or oci URL",
		"extra: {charts: [{values: [a]}]}":                                     "a mapping, or the name of a file",
		"---\nname: b":                                                         "one YAML document",
		"vars: &a {b: *a}":                                                     "past the limit",
		bomb:                                                                   "past the limit",
		"#" + strings.Repeat("x", maxSpecSize):                                 "larger than the limit of 1.0 MiB",
	} {
		_, err := load(t, t.TempDir(), "name: prod\n"+lines)
		if assert.ErrorContains(t, err, want, "%.80s", lines) {
			assert.ErrorIs(t, err, fault.Usage)
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestChartsAndAddonsInEverySpelling(t *testing.T) {
	spec, err := ParseSpec("s", []byte(`name: a
addons: [multus, nfd@v0.17.1, ./addons/me@home, {name: rook, version: 1.20, values: {a: yes}}, {name: istio, values: istio.yaml}]
extra:
  charts:
  - {repo: "https://h/charts/index.yaml", name: a, version: 1.10, values: a.yaml}
  - {repo: "oci://h:5000/charts/b/", version: v1.0.0+1, values: {password: stays-here}}
`))
	require.NoError(t, err)
	assert.Equal(t, []Addon{
		{Name: "multus"}, {Name: "nfd", Version: "v0.17.1"}, {Name: "./addons/me@home"},
		{Name: "rook", Version: "1.20", Values: "a: yes\n"}, {Name: "istio", ValuesFile: "istio.yaml"},
	}, spec.Addons)
	assert.Equal(t, []Chart{
		{Repo: "https://h/charts", Name: "a", Version: "1.10", ValuesFile: "a.yaml"},
		{Repo: "oci://h:5000/charts", Name: "b", Version: "v1.0.0+1", Values: "password: stays-here\n"},
	}, spec.Extra.Charts)
	assert.Equal(t, "h/charts/a", spec.Extra.Charts[0].Repository())
	assert.Equal(t, "h:5000/charts/b", spec.Extra.Charts[1].Repository())
}

func TestAllProblemsAreReportedTogether(t *testing.T) {
	_, err := ParseSpec("s", []byte("name: ../Prod\nsite: {arch: z80}\n"))
	assert.ErrorContains(t, err, `s:1: name "../Prod"`)
	assert.ErrorContains(t, err, `s:2: arch "z80"`)
}

func TestAnyYAMLGivesACheckedSpecOrAnError(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"name: a\n", "nodes:", "vars:", "extra:", "files:", "controller:", "upstreams:", "kubespray:", "repos:", "<<:", "arch:",
		"\n", "\n  ", "\n- ", " ", "[", "]", "{", "}", ",", "&x ", "*x", "~", "false", "a", "!vault ", "---\n", "? ",
	})
	rapid.Check(t, func(t *rapid.T) {
		spec, err := ParseSpec("s", []byte("name: a\n"+strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")))
		if err == nil {
			assert.Equal(t, "a", spec.Name)
			assert.Equal(t, "amd64", spec.Site.Arch)
		}
	})
}

func TestPolicyMatchesWholeNames(t *testing.T) {
	nginx := Need{Kind: KindImage, Ref: "nginx:1.27"}
	for pattern, want := range map[string]bool{"nginx:*": true, "docker.io/library/*": true, "nginx": false, "nginx:1.2.": false} {
		assert.Equal(t, want, Exclusion{Ref: pattern}.Matches(nginx), pattern)
	}
	policy := Policy{External: []string{"harbor.corp", "https://files.corp/k8s/"}}
	for need, want := range map[[2]string]bool{
		{"image", "harbor.corp/a:1"}: true, {"image", "harbor.corp.evil/a:1"}: false, {"image", "harbor.corp:5000/a"}: false,
		{"file", "http://files.corp/k8s/a"}: true, {"file", "https://files.corp/k8s-old/a"}: false,
	} {
		assert.Equal(t, want, policy.IsExternal(Need{Kind: Kind(need[0]), Ref: need[1]}), need)
	}
}

func TestANewerLockIsRefusedByName(t *testing.T) {
	path := filepath.Join(t.TempDir(), LockFile)
	require.NoError(t, os.WriteFile(path, []byte(`{"format": 7, "artifacts": "of another shape"}`), 0o644))
	_, err := LoadLock(path)
	assert.ErrorContains(t, err, "lock format 7 is newer")
}
