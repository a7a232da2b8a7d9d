package manifests

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/platform"
)

// repeatable are the keys of the lines that commands print for a spec. People paste those at its end.
var repeatable = []string{"nodes", "extra", "exclude", "accept", "waive"}

// joinRepeated joins the values of each key that a mapping has twice, if it is one of these.
func joinRepeated(mapping *yaml.Node, isRepeatable func(key string) bool) {
	if mapping.Kind != yaml.MappingNode {
		return
	}
	first := map[string]*yaml.Node{}
	var kept []*yaml.Node
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := pair[0].Value
		if first[key] == nil || !isRepeatable(key) {
			first[key] = pair[1]
			kept = append(kept, pair...)
			continue
		}
		if key == "extra" && first[key].Kind == yaml.MappingNode && pair[1].Kind == yaml.MappingNode {
			first[key].Content = append(first[key].Content, pair[1].Content...)
			joinRepeated(first[key], func(key string) bool { return key != "<<" })
			continue
		}
		joinLists(first[key], pair[1])
	}
	mapping.Content = kept
}

// joinLists adds the items of more to list. Either may be empty, or a list of one that is written as its item.
func joinLists(list, more *yaml.Node) {
	items := func(node *yaml.Node) []*yaml.Node {
		if node.Kind == yaml.SequenceNode {
			return node.Content
		}
		return []*yaml.Node{new(*node)}
	}
	switch {
	case more.Tag == "!!null":
	case list.Tag == "!!null":
		*list = *more
	default:
		*list = yaml.Node{Kind: yaml.SequenceNode, Line: list.Line, Content: slices.Concat(items(list), items(more))}
	}
}

// joinNodes adds the packages of a kind of node that is listed again to its first entry. Another architecture of
// a system with no default repositories takes those of the first.
func joinNodes(nodes []Node) (joined []Node) {
	for _, node := range nodes {
		same := slices.IndexFunc(joined, func(n Node) bool { return n.OS != "" && n.Platform() == node.Platform() })
		if same >= 0 {
			joined[same].Packages = append(joined[same].Packages, node.Packages...)
			continue
		}
		sameOS := slices.IndexFunc(joined, func(n Node) bool { return n.OS == node.OS })
		if sameOS >= 0 && len(node.Repos) == 0 && !node.System().HasDefaultRepos() {
			node.Repos = joined[sameOS].Repos
		}
		joined = append(joined, node)
	}
	return joined
}

// NodeItems returns the entries of a spec's nodes that add an architecture to each of its systems.
func NodeItems(nodes []Node, arch string) (items []string) {
	if len(nodes) == 0 { // The default has to be stated once there is another.
		nodes = []Node{{Arch: platform.DefaultArch}}
		items = []string{"{arch: " + platform.DefaultArch + "}"}
	}
	for _, node := range nodes {
		item := fmt.Sprintf("{os: %s, arch: %s}", node.OS, arch)
		if node.OS == "" {
			item = "{arch: " + arch + "}"
		}
		hasArch := slices.ContainsFunc(nodes, func(n Node) bool { return n.OS == node.OS && n.Arch == arch })
		if !hasArch && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

// PackagesItem returns the entry of a spec's nodes that asks for packages on a platform such as "debian-12/amd64".
func PackagesItem(nodePlatform string, requests []string) string {
	os, arch, _ := strings.Cut(nodePlatform, "/")
	var quoted []string
	for _, request := range requests {
		quoted = append(quoted, strconv.Quote(request))
	}
	return fmt.Sprintf("{os: %s, arch: %s, packages: [%s]}", os, arch, strings.Join(quoted, ", "))
}
