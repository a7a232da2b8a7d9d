package layout

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryRegistryFitsInARepositorysName(t *testing.T) {
	for _, registry := range []string{"docker.io", "localhost:5000", "a-b.example:443", "10.0.0.5:5000", "[::1]", "[fd00::5]:5000"} {
		image, err := ParseImage("site:8443/" + Image{Registry: registry, Repository: "app"}.Path())
		assert.NoError(t, err)
		assert.Equal(t, RegistryPath(registry)+"/app", image.Repository)
		assert.Equal(t, registry, RegistryFromPath(RegistryPath(registry)))
	}
}
