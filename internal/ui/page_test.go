package ui

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPageCarriesItsSecurityPolicyAndEscapesItsData(t *testing.T) {
	page := NewPage[string](`{{define "title"}}a{{end}}{{define "body"}}{{.}}{{end}}`)
	var out strings.Builder
	require.NoError(t, page.Write(&out, "<script>"))
	assert.Contains(t, out.String(), `<meta http-equiv="Content-Security-Policy" content="default-src`)
	assert.NotContains(t, out.String(), "<script>")
}
