package helm

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/test/need"
)

func chartOf(t require.TestingT, name string, files map[string]string) []byte {
	members := []member{{name + "/Chart.yaml", []byte("apiVersion: v2\nversion: 1.0.0\nname: " + name + "\n" + files["about"])}}
	for file, content := range files {
		members = append(members, member{name + "/" + file, []byte(content)})
	}
	archive, err := pack(members)
	require.NoError(t, err)
	return archive
}

func render(t *testing.T, release Release, archive []byte) ([]byte, error) {
	file := filepath.Join(t.TempDir(), "chart.tgz")
	require.NoError(t, os.WriteFile(file, archive, 0o600))
	return release.Render(t.Context(), need.Tool(t, "helm"), file)
}

func TestHelmFetchesNoSchemaAndChecksTheRest(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	schema := strings.ReplaceAll("\ufeff"+`{"$schema": "URL/draft", "definitions": {"far": {"$ref": "URL/a.json"}}, "properties": {
		"replicas": {"type": "integer"}, "default": {"$ref": "URL/b.json#/c"}, "not": {"$ref": "other.json"},
		"size": {"oneOf": [{"$ref": "#/definitions/far"}, {"type": "integer"}], "not": {"$ref": "URL/c.json"}}}}`, "URL", server.URL)
	packed := chartOf(t, "db", map[string]string{schemaFile: schema})
	archive := chartOf(t, "web", map[string]string{
		schemaFile: schema, "charts/db-1.0.0.tgz": string(packed),
		"charts/cache/Chart.yaml": "{apiVersion: v2, name: cache, version: 1.0.0}", "charts/cache/" + schemaFile: schema,
	})
	_, err := render(t, Release{Values: "{size: 1, default: {}, not: 1, db: {size: 1}, cache: {size: 1}}"}, archive)
	require.NoError(t, err)
	_, err = render(t, Release{Values: "db: {replicas: many}"}, archive)
	require.ErrorContains(t, err, "replicas")
	assert.Zero(t, requests.Load())
}

func TestOnlyReferencesToOtherDocumentsChangeAChart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		target := rapid.SampledFrom([]string{"#", "#/$defs/a", "https://a.example/s.json", "file:///s.json", "s.json#/a"}).Draw(t, "target")
		var schema any = map[string]any{"$ref": target}
		for range rapid.IntRange(0, 4).Draw(t, "depth") {
			name := rapid.SampledFrom([]string{"a", "default", "properties", "$ref", "enum"}).Draw(t, "name")
			schema = rapid.SampledFrom([]any{
				map[string]any{"properties": map[string]any{name: schema}}, map[string]any{"items": schema},
				map[string]any{"allOf": []any{true, schema}, "default": map[string]any{"$ref": "data"}},
			}).Draw(t, "parent")
		}
		content, err := json.Marshal(schema)
		require.NoError(t, err)
		archive := chartOf(t, "web", map[string]string{schemaFile: string(content)})
		local, err := SelfContained(archive)
		require.NoError(t, err)
		if strings.HasPrefix(target, "#") {
			require.Equal(t, archive, local)
			return
		}
		_, err = editChart(local, func(file chartFile) []byte {
			require.NotContains(t, string(file.content), target)
			return file.content
		})
		require.NoError(t, err)
	})
}

func TestChartsInsideChartsHaveALimit(t *testing.T) {
	archive := chartOf(t, "a", nil)
	for range maxNesting + 1 {
		archive = chartOf(t, "a", map[string]string{"charts/a.tgz": string(archive)})
	}
	_, err := Inspect(archive)
	require.ErrorIs(t, err, errTooLarge)
}

func TestAChartSeesTheAPIsOfItsCluster(t *testing.T) {
	var template strings.Builder
	for _, api := range []string{"batch/v1/CronJob", "batch/v1beta1", "apps/v1", "policy/v1beta1/PodSecurityPolicy", "a.io/v1/Own", "a.io/v0"} {
		template.WriteString(`{{ if .Capabilities.APIVersions.Has "` + api + `" }}` + api + " {{ end }}")
	}
	archive := chartOf(t, "web", map[string]string{
		"templates/a.yaml": `{kind: ConfigMap, data: {has: "` + template.String() + `"}}`,
		"crds/own.yaml":    "{kind: CustomResourceDefinition, spec: {group: a.io, names: {kind: Own}, versions: [{name: v1}, {name: v0, served: false}]}}",
	})
	for version, want := range map[string]string{
		"1.34.3": `"batch/v1/CronJob apps/v1 a.io/v1/Own "`,
		"1.20.0": `"batch/v1beta1 apps/v1 policy/v1beta1/PodSecurityPolicy a.io/v1/Own "`,
	} {
		rendered, err := render(t, Release{KubeVersion: version, APIs: BuiltinAPIs(version)}, archive)
		require.NoError(t, err)
		assert.Contains(t, string(rendered), want)
	}
}

func TestAChartsOwnListAddsWhatItsValuesDoNotDecide(t *testing.T) {
	sub := chartOf(t, "db", map[string]string{"about": "annotations: {images: '[{image: a.io/db:1}]'}"})
	chart, err := Inspect(chartOf(t, "web", map[string]string{
		"about": `annotations:
  artifacthub.io/images: '[{image: a.io/operand:1}, {image: a.io/web:0}, {image: a.io/team/exporter:1}, {image: "{{ .A }}"}, 7]'
  helm.sh/images: '[{image: a.io/on:1, condition: a.enabled}, {image: a.io/off:1, condition: b.enabled}]'`,
		"values.yaml":   "{a: {enabled: false}, b: {enabled: false}, metrics: {repository: team/exporter}}",
		"charts/db.tgz": string(sub),
	}))
	require.NoError(t, err)
	found := &imagescan.Findings{Images: []imagescan.Image{{Ref: "mirror.example/web:1"}}}
	chart.AddListed(found, nil, "a: {enabled: yes}")
	refs := func(images []imagescan.Image) (refs []string) {
		for _, image := range images {
			refs = append(refs, image.Ref)
		}
		return refs
	}
	assert.ElementsMatch(t, []string{"mirror.example/web:1", "a.io/operand:1", "a.io/on:1"}, refs(found.Images))
	assert.ElementsMatch(t, []string{"a.io/web:0", "a.io/team/exporter:1", "a.io/off:1", "a.io/db:1"}, refs(found.Unused))
}
