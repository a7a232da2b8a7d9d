package pypi

import (
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

const pageFormat = `<!DOCTYPE html>
<html><head><meta name="pypi:repository-version" content="1.0"><title>Wheels</title></head><body>
%s</body></html>
`

// Index returns the paths of a PEP 503 repository of the wheels among artifacts: its pages below
// pypi/simple/, and the wheels in pypi/wheels/. It is empty when there are no wheels.
func Index(artifacts []manifests.Artifact, cache *store.Store) (map[string]manifests.Blob, error) {
	paths := map[string]manifests.Blob{}
	links := map[string]map[string]bool{} // by the directory of their page
	link := func(dir, anchor string) {
		if links[dir] == nil {
			links[dir] = map[string]bool{}
		}
		links[dir][anchor+"<br>\n"] = true
	}
	for _, artifact := range artifacts {
		if artifact.Kind != manifests.KindPython || artifact.Metadata == "" {
			continue
		}
		var entry file
		err := json.Unmarshal([]byte(artifact.Metadata), &entry)
		wheel, ok := parseWheel(entry.Filename)
		if err != nil || !ok {
			return nil, fault.Usage.Errorf("the lock's metadata of %s names no wheel; run `spraycan refresh`",
				artifact.Ref)
		}
		paths[layout.PyPIWheelsDir+"/"+entry.Filename] = artifact.Blob
		link(layout.PyPIIndexDir+"/", fmt.Sprintf(`<a href="%s/">%[1]s</a>`, wheel.name))
		link(layout.PyPIIndexDir+"/"+wheel.name+"/", wheelAnchor(entry, artifact.Blob))
	}
	for dir, anchors := range links {
		blob, err := cache.PutBytes(fmt.Appendf(nil, pageFormat, strings.Join(slices.Sorted(maps.Keys(anchors)), "")))
		if err != nil {
			return nil, err
		}
		paths[dir+layout.DirectoryPage] = blob
	}
	return paths, nil
}

func wheelAnchor(entry file, blob manifests.Blob) string {
	fragment := strings.Replace(blob.Digest, ":", "=", 1)
	anchor := fmt.Sprintf(`<a href="../../wheels/%s#%s"`, url.QueryEscape(entry.Filename), fragment)
	if entry.RequiresPython != "" {
		anchor += ` data-requires-python="` + html.EscapeString(entry.RequiresPython) + `"`
	}
	return anchor + ">" + entry.Filename + "</a>"
}
