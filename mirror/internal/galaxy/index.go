package galaxy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// Index returns the paths of the roles and collections among artifacts, and of a requirements file
// that installs a copy of them all. It is empty when there are none.
func Index(artifacts []manifests.Artifact, cache *store.Store) (map[string]manifests.Blob, error) {
	paths := map[string]manifests.Blob{}
	entries := map[string][]string{}
	for _, artifact := range artifacts {
		if artifact.Kind != manifests.KindGalaxy {
			continue
		}
		how, err := recipeOf(artifact)
		if err != nil {
			return nil, err
		}
		path := "roles/" + artifact.Name + ".tar"
		entry := fmt.Sprintf("\n  - {name: %q, src: %q}", artifact.Name, path)
		if how.Type == typeCollection {
			path = "collections/" + collectionFile(artifact, how)
			entry = fmt.Sprintf("\n  - {name: %q, type: file}", path)
		}
		paths[layout.GalaxyDir+"/"+path] = artifact.Blob
		entries[how.Type] = append(entries[how.Type], entry)
	}
	if len(paths) == 0 {
		return paths, nil
	}
	section := func(kind string) string {
		return cmp.Or(strings.Join(slices.Sorted(slices.Values(entries[kind])), ""), " []")
	}
	var err error
	list := fmt.Appendf(nil, "roles:%s\ncollections:%s\n", section(typeRole), section(typeCollection))
	paths[layout.GalaxyRequirements], err = cache.PutBytes(list)
	return paths, err
}

func collectionFile(artifact manifests.Artifact, how recipe) string {
	version := strings.Replace(artifact.Version, anyVersion, "0.0.0", 1)
	name := strings.Replace(artifact.Name, ".", "-", 1) + "-" + version + ".tar"
	if (source{from: how.From}).isArchive() {
		name += ".gz"
	}
	return name
}
