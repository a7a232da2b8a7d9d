package misses

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/manifests"
)

// Describe names what was missed, in printable ASCII whatever the client sent.
func (m Miss) Describe() string {
	if m.Platform != "" {
		return escape(m.Of) + " for " + escape(m.Platform)
	}
	return escape(m.Ref)
}

// escape writes text as it stands between double quotes. Go's escapes are all valid in YAML.
func escape(s string) string {
	quoted := fmt.Sprintf("%+.*q", maxRef, s)
	return quoted[1 : len(quoted)-1]
}

func (m Miss) history() string {
	times := "once"
	if m.Count > 1 {
		times = fmt.Sprintf("%d times", m.Count)
	}
	return fmt.Sprintf("%s, last by %s at %s", times, escape(m.Client), m.Last.UTC().Format(time.RFC3339))
}

// localFile returns the name of a file that was asked for among those from the builder's disk, or "".
func (m Miss) localFile() string {
	address, err := url.Parse(m.Ref)
	if err != nil || m.Kind != manifests.KindFile || address.Host != layout.LocalDir {
		return ""
	}
	return path.Base(address.Path) // Any client can cause a miss, so it must not name a file elsewhere.
}

// extraLists are the lists under a spec's `extra` that can add a miss, each with the format of an item.
var extraLists = []struct {
	kind      manifests.Kind
	key, item string
}{
	{manifests.KindFile, "files", `{url: "%s"}`},
	{manifests.KindImage, "images", `"%s"`},
	{manifests.KindPython, "python", `"%s"`},
}

// SpecLines returns the YAML that adds the misses to a spec with these nodes. What no line can add is a comment.
func SpecLines(misses []Miss, nodes []manifests.Node) string {
	var comments []string
	for _, miss := range misses {
		if miss.Kind == KindPath || miss.Platform != "" {
			comments = append(comments, fmt.Sprintf("# not carried: %s (%s)\n", miss.Describe(), miss.history()))
		}
	}
	lines := slices.Concat(comments, section("nodes:", nodeLines(misses, nodes)), section("extra:", extraLines(misses)))
	return strings.Join(lines, "")
}

// section puts a heading before lines, if there are any.
func section(heading string, lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	return append([]string{heading + "\n"}, lines...)
}

// nodeLines names each architecture for which an image was missed.
func nodeLines(misses []Miss, nodes []manifests.Node) (lines []string) {
	for _, arch := range platform.Architectures() {
		isOfArch := func(miss Miss) bool { return strings.HasPrefix(miss.Platform, "linux/"+arch.Name) }
		if !slices.ContainsFunc(misses, isOfArch) {
			continue
		}
		for _, item := range manifests.NodeItems(nodes, arch.Name) {
			lines = append(lines, "  - "+item+"\n")
		}
	}
	return lines
}

func extraLines(misses []Miss) (lines []string) {
	for _, list := range extraLists {
		var items []string
		for _, miss := range misses {
			if miss.Kind == list.kind && miss.Platform == "" {
				item := fmt.Sprintf(list.item, escape(miss.Ref))
				if name := miss.localFile(); name != "" {
					item = `{path: "` + escape(name) + `"}`
				}
				items = append(items, fmt.Sprintf("    - %s  # %s\n", item, miss.history()))
			}
		}
		lines = append(lines, section("  "+list.key+":", items)...)
	}
	return lines
}
