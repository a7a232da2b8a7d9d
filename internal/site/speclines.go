package site

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/manifests"
)

// Describe names what was missed, in printable ASCII whatever the client sent.
func (m Miss) Describe() string {
	if m.Platform != "" {
		return plain(m.Of) + " for " + plain(m.Platform)
	}
	return plain(m.Ref)
}

func plain(s string) string {
	quoted := fmt.Sprintf("%+.*q", maxMissRef, s)
	return quoted[1 : len(quoted)-1]
}

func (m Miss) tally() string {
	times := "once"
	if m.Count > 1 {
		times = fmt.Sprintf("%d times", m.Count)
	}
	return fmt.Sprintf("%s, last by %s at %s", times, plain(m.Client), m.Last.UTC().Format(time.RFC3339))
}

// SpecLines returns the YAML that adds the misses to a spec. What no line can add is a comment.
func SpecLines(misses []Miss) string {
	var out strings.Builder
	var extra, nodes []string
	for _, list := range []struct {
		kind      manifests.Kind
		key, item string
	}{
		{manifests.KindFile, "files", `{url: "%s"}`}, {manifests.KindImage, "images", `"%s"`}, {manifests.KindPython, "python", `"%s"`},
	} {
		key := "  " + list.key + ":"
		for _, miss := range misses {
			if miss.Kind != list.kind || miss.Platform != "" {
				continue
			}
			if !slices.Contains(extra, key) {
				extra = append(extra, key)
			}
			// Go's escapes are all valid in YAML's double quotes.
			extra = append(extra, fmt.Sprintf("    - "+list.item+"  # %s", plain(miss.Ref), miss.tally()))
		}
	}
	for _, miss := range misses {
		if miss.Kind == KindPath || miss.Platform != "" {
			fmt.Fprintf(&out, "# not carried: %s (%s)\n", miss.Describe(), miss.tally())
		}
		for _, arch := range platform.Architectures() {
			line := "  - {arch: " + arch.Name + "}"
			if strings.HasPrefix(miss.Platform, "linux/"+arch.Name) && !slices.Contains(nodes, line) {
				nodes = append(nodes, line)
			}
		}
	}
	if nodes != nil {
		fmt.Fprintf(&out, "nodes:\n%s\n", strings.Join(nodes, "\n"))
	}
	if extra != nil {
		fmt.Fprintf(&out, "extra:\n%s\n", strings.Join(extra, "\n"))
	}
	return out.String()
}
