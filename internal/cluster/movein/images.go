package movein

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/manifests"
)

// Pulls is what a cluster's workloads pull, beside what a site has.
type Pulls struct {
	cluster *Cluster
	policy  manifests.Policy
	// lacking has, by registry, the images that the site cannot give in its place.
	lacking map[string][]string
}

// Pulls compares the cluster's images with a site's bundles. The policy is that of the environment's bundle.
func (c *Cluster) Pulls(bundles site.Bundles, policy manifests.Policy) Pulls {
	p := Pulls{cluster: c, policy: policy, lacking: map[string][]string{}}
	var names []string
	for _, b := range bundles {
		names = slices.AppendSeq(names, maps.Keys(b.Images))
	}
	// Only containerd asks the site for what is named after a replaced mirror.
	asksSite := !slices.ContainsFunc(c.Nodes, func(node Node) bool { return node.Runtime != "containerd" })
	for _, image := range c.Images {
		name := image.Name()
		if asksSite && !slices.Contains(names, name) {
			name = cmp.Or(policy.Successor(name, names), name)
		}
		if !hasImage(bundles, name, image) {
			p.lacking[image.Registry] = append(p.lacking[image.Registry], image.String())
		}
	}
	return p
}

func hasImage(bundles site.Bundles, name string, image layout.Image) bool {
	return slices.ContainsFunc(bundles, func(b *site.Bundle) bool {
		if image.Digest != "" {
			return b.Images[name].Manifests[image.Digest] != ""
		}
		return b.Images[name].Tags[image.Tag] != ""
	})
}

// dependsOn reports whether a workload has an image that only this registry can give, or may have one.
func (p Pulls) dependsOn(registry string) bool {
	if p.cluster == nil || len(p.cluster.Images) == 0 {
		return true
	}
	return len(p.lacking[strings.TrimSuffix(registry, ":443")])+len(p.lacking[registry]) > 0
}

// Print writes a line for each registry.
func (p Pulls) Print(out io.Writer) {
	if p.cluster == nil || len(p.cluster.Images) == 0 {
		fmt.Fprintln(out, "No workload's image is known, so the nodes keep their way to every registry.")
		return
	}
	fmt.Fprintln(out, "Its workloads pull from these registries, and the nodes keep their way to each:")
	for _, registry := range p.cluster.Registries() {
		lacking := p.lacking[registry]
		state := "the site has all its images too"
		if len(lacking) > 0 {
			state = fmt.Sprintf("the site lacks %s: %s", english.Plural(len(lacking), "image", ""), someOf(lacking))
		}
		if len(lacking) > 0 && p.policy.IsReplaced(lacking[0]) {
			state = "do not stop this mirror yet, as " + state
		}
		fmt.Fprintf(out, "  %s: %s\n", registry, state)
	}
}
