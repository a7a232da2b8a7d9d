package manifests_test

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/connected/setup"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
)

var (
	someHex = strings.Repeat("ab", 32)

	everyKey = `name: prod
kubespray: {version: v2.31.0, source: ./kubespray, patches: [fix.patch]}
inventories: [inventory/prod]
vars: {}
nodes:
  - os: debian-12
    arch: amd64
    repos: [{url: "https://example.org/debian", suites: [bookworm], components: [main], key: [a.gpg], client_cert: a.crt, client_key: a.key}]
    packages: [nfs-common]
site: {arch: arm64}
controller: {python: "3.12", index: "https://example.org/simple"}
galaxy: requirements.yml
survey: [east.json]
addons: [{name: nfd, version: 0.18.3, values: nfd.yaml}]
images:
  platforms: all
  signatures: false
  verify: [{ref: a, key: a.pub, identity: "", issuer: ""}]
extra:
  files: [{url: "https://example.org/a", path: a, checksum: "sha256:` + someHex + `"}]
  images: [{name: "nginx:1.27", archive: nginx.tar}]
  charts: [{repo: "oci://example.org/charts", name: a, version: 1.2.3, values: a.yaml, path: ""}]
  packages: [{name: "", path: a.rpm, key: [a.asc]}]
  python: [kubernetes]
upstreams: {}
exclude: [{ref: a, arch: arm64, reason: unused}]
external: [harbor.corp.example]
replaces: [old.corp.example]
accept: [{ref: "https://example.org/b", checksum: "sha256:` + someHex + `", reason: repacked}]
waive: [{gap: os-packages, reason: the nodes have their own mirror}]
`

	compiledSchema = sync.OnceValues(func() (*jsonschema.Schema, error) {
		document, err := jsonschema.UnmarshalJSON(bytes.NewReader(manifests.SpecSchema()))
		if err != nil {
			return nil, err
		}
		compiler := jsonschema.NewCompiler()
		if err := compiler.AddResource("urn:spec", document); err != nil {
			return nil, err
		}
		return compiler.Compile("urn:spec")
	})
)

// judge gives the verdicts of the parser, and of a validator that knows only the schema.
func judge(t *testing.T, spec string) (parser, validator error) {
	schema, err := compiledSchema()
	require.NoError(t, err)
	var value any
	require.NoError(t, yaml.Unmarshal([]byte(spec), &value), spec)
	_, parser = manifests.ParseSpec("spec", []byte(spec))
	return parser, schema.Validate(value)
}

// eachNode calls visit with each key and value of everyKey. What it changes shows in render, and is then undone.
func eachNode(t *testing.T, visit func(node *yaml.Node, isKey bool, render func() string)) {
	var document yaml.Node
	require.NoError(t, yaml.Unmarshal([]byte(everyKey), &document))
	render := func() string {
		spec, err := yaml.Marshal(&document)
		require.NoError(t, err)
		return string(spec)
	}
	var walk func(parent *yaml.Node)
	walk = func(parent *yaml.Node) {
		for i, node := range parent.Content {
			original := *node
			visit(node, parent.Kind == yaml.MappingNode && i%2 == 0, render)
			*node = original
			walk(node)
		}
	}
	walk(document.Content[0])
}

func TestTheSchemaDescribesEveryKey(t *testing.T) {
	type mapping struct {
		Properties map[string]struct{ Description string }
	}
	var root struct {
		mapping
		Definitions map[string]mapping
	}
	require.NoError(t, json.Unmarshal(manifests.SpecSchema(), &root))
	root.Definitions["spec"] = root.mapping
	var described, written []string
	for name, definition := range root.Definitions {
		for key, property := range definition.Properties {
			assert.NotEmpty(t, property.Description, "add %s.%s to specKeys", name, key)
			described = append(described, key)
		}
	}
	eachNode(t, func(node *yaml.Node, isKey bool, _ func() string) {
		if isKey {
			written = append(written, node.Value)
		}
	})
	assert.ElementsMatch(t, described, written, "everyKey has each key once")
}

func TestTheSchemaAllowsWhateverTheParserReads(t *testing.T) {
	t.Parallel()
	var spellings yaml.Node
	require.NoError(t, yaml.Unmarshal([]byte(`[~, "", a, 7, 3.10, false, No, "off", [], [~], [a, 1], {}, {a: b}, {a: {b: [c]}},
		" X86_64", linux/aarch64, AlmaLinux9, Ubuntu 24.04, debian_12.5, system-3.11, Nodes, nfd@1, "https://example.org/c",
		`+strings.ToUpper(someHex)+`, "SHA512: `+someHex+someHex+`"]`), &spellings))
	read := 0
	eachNode(t, func(node *yaml.Node, isKey bool, render func() string) {
		if isKey {
			return
		}
		candidates := slices.Clone(spellings.Content[0].Content)
		if node.Kind == yaml.SequenceNode {
			candidates = append(candidates, node.Content[0])
		}
		for _, candidate := range candidates {
			*node = *candidate
			spec := render()
			if parser, validator := judge(t, spec); parser == nil {
				read++
				assert.NoError(t, validator, spec)
			}
		}
	})
	assert.Greater(t, read, 600)
}

func TestTheSchemaRefusesTyposAsTheParserDoes(t *testing.T) {
	var typos []string
	eachNode(t, func(node *yaml.Node, isKey bool, render func() string) {
		if isKey {
			node.Value += "x"
			typos = append(typos, render())
		}
	})
	for _, line := range []string{
		"nodes: [{os: ubunto-24.04}]", "nodes: [{os: debian}]", "nodes: {arch: arm}", "nodes: [debian-12]", "site: arm64", "site: {arch: 64}",
		"kubespray: v2.31.0", "controller: 3.12", "controller: nope", "controller: {python: python3}", "vars: [a]", "galaxy: [a]",
		"images: [nginx]", "images: {platforms: arm64}", "addons: [{version: 1}]", "exclude: [{ref: a}]", "upstreams: {a: [b]}",
		"extra: {files: [{url: 'https://example.org', checksum: 'md5:ab'}]}", "extra: {charts: [{repo: 'https://example.org', name: a}]}",
	} {
		typos = append(typos, "name: prod\n"+line)
	}
	for _, spec := range append(typos, "name: Prod", "name:", "site: {}") {
		parser, validator := judge(t, spec)
		assert.Error(t, parser, spec)
		assert.Error(t, validator, spec)
	}
}

func TestTheExamplesOfTheDocsAndOfInitAreValid(t *testing.T) {
	written := filepath.Join(t.TempDir(), manifests.SpecFile)
	draft := setup.Draft{Name: "prod", Kubespray: setup.DefaultKubespray, Inventories: []string{"."}, Systems: []string{"debian-12", "rocky-9/arm64"}}
	require.NoError(t, setup.Init(written, draft, ui.NewLog(io.Discard)))
	spec, err := os.ReadFile(written)
	require.NoError(t, err)
	examples := append(specsInDocs(t), string(spec), everyKey)
	require.Greater(t, len(examples), 12)
	for _, example := range examples {
		parser, validator := judge(t, example)
		assert.NoError(t, parser, example)
		assert.NoError(t, validator, example)
	}
}

// specsInDocs returns the YAML blocks that begin with a key of the spec, and are not headed by another file's name.
func specsInDocs(t *testing.T) (specs []string) {
	pages, err := filepath.Glob("../docs/*/*.md")
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?ms)^```yaml\n((#[^\n]*\n)*(\\w+:).*?)^```")
	for _, page := range pages {
		content, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, block := range blocks.FindAllStringSubmatch(string(content), -1) {
			spec, heading, firstKey := block[1], block[2], block[3]
			if !strings.Contains("\n"+everyKey, "\n"+firstKey) || strings.HasSuffix(heading, "addon.yaml\n") {
				continue
			}
			// A fragment gets the keys that others depend on.
			for key, value := range map[string]string{"name:": " prod", "nodes:": " {os: debian-12}", "kubespray:": " {version: v2.31.0}"} {
				if !strings.Contains("\n"+spec, "\n"+key) {
					spec += key + value + "\n"
				}
			}
			specs = append(specs, strings.ReplaceAll(spec, "sha256:…", "sha256:"+someHex))
		}
	}
	return specs
}
