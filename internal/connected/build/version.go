package build

import (
	"io/fs"

	"go.yaml.in/yaml/v3"
)

// statedVersion is the version that a kubespray tree gives itself, or "" for one that gives none.
func statedVersion(source fs.FS) string {
	var collection struct{ Version string }
	data, err := fs.ReadFile(source, "galaxy.yml")
	if err != nil || yaml.Unmarshal(data, &collection) != nil || collection.Version == "" {
		return ""
	}
	return "v" + collection.Version
}
