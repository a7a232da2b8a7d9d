package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyTheConnectedSideImportsMirror(t *testing.T) {
	const module = "github.com/spraycan/spraycan/"
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "../../...").Output()
	require.NoError(t, err)
	var importers []string
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "")) {
		name, deps := strings.Fields(line)[0], strings.Fields(line)[1:]
		if slices.Contains(deps, "mirror") && !strings.HasPrefix(name, "test/") {
			importers = append(importers, name)
		}
	}
	assert.ElementsMatch(t, []string{"cmd/spraycan", "internal/connected/build"}, importers)
}
