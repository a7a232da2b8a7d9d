// Package cyclonedx judges an SBOM by CycloneDX's own schema, and its package URLs by their own library.
package cyclonedx

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/package-url/packageurl-go"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
)

// directory answers for the schemas' URLs, so that none is fetched.
type directory string

func (d directory) Load(url string) (any, error) {
	// The module has one of the schemas under a misspelled name.
	names, _ := filepath.Glob(filepath.Join(string(d), strings.TrimSuffix(filepath.Base(url), ".json")+"*.json"))
	if len(names) == 0 {
		return nil, os.ErrNotExist
	}
	return jsonschema.FileLoader{}.Load("file://" + names[0])
}

var schema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/CycloneDX/cyclonedx-go").Output()
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	compiler.UseLoader(directory(filepath.Join(strings.TrimSpace(string(module)), "schema")))
	return compiler.Compile("http://cyclonedx.org/schema/bom-1.6.schema.json")
})

// Validate checks a document against the schema of CycloneDX 1.6.
func Validate(t testing.TB, document string) error {
	t.Helper()
	compiled, err := schema()
	require.NoError(t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(document))
	require.NoError(t, err)
	return compiled.Validate(value)
}

// Components requires a valid document, whose references are unique and whose package URLs are canonical.
func Components(t testing.TB, document string) []cdx.Component {
	t.Helper()
	require.NoError(t, Validate(t, document))
	bom := cdx.BOM{Components: &[]cdx.Component{}}
	require.NoError(t, json.Unmarshal([]byte(document), &bom))
	seen := map[string]bool{}
	for _, component := range *bom.Components {
		parsed, err := packageurl.FromString(component.PackageURL)
		require.NoError(t, err, component.PackageURL)
		require.Equal(t, parsed.ToString(), component.PackageURL)
		require.False(t, seen[component.BOMRef], component.BOMRef)
		seen[component.BOMRef] = true
	}
	return *bom.Components
}

// Property returns the first value of one of spraycan's properties.
func Property(component cdx.Component, name string) string {
	for _, property := range *component.Properties {
		if property.Name == "spraycan:"+name {
			return property.Value
		}
	}
	return ""
}
